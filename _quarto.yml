project:
  type: website

format:
  html:
    theme: [cosmo, theme.scss]
    css: styles.css
    toc: true
    grid: { sidebar-width: 260px, body-width: 1020px, margin-width: 170px, gutter-width: 1rem } # 120 columns of code
    html-math-method: mathml # Needs no script from another site

filters: [links.lua]

website:
  page-navigation: true
  navbar:
    background: primary
    search: true
  sidebar:
    style: docked
    collapse-level: 1
    contents:
      - index.ipynb
      - section: Tutorial
        contents: [00_reader.ipynb, 01_loan_bank.ipynb, 02_predictors.ipynb, 03_build_tree.ipynb, 04_bias.ipynb]
      - section: Guides
        contents:
          - guides/student.ipynb
          - guides/analyst.ipynb
          - guides/modeller.ipynb
          - guides/parity_story.ipynb
          - guides/interval_coverage.ipynb
          - guides/other_tools.ipynb
          - guides/clusters.ipynb
          - guides/names.ipynb
          - guides/speed.ipynb
          - guides/architecture.ipynb
      - section: Commands
        contents: [99_cli.ipynb, { auto: "8*_command_*.ipynb" }]
      # Each topic lists the pages that a user calls. "How it works" holds the rest: !(a|b) means "anything but".
      - section: HMDA records
        contents:
          - 08a_download.ipynb
          - 00h_records.ipynb
          - 00da_canonical.ipynb
          - 05_denials.ipynb
          - 07_criteria.ipynb
          - 07a_populations.ipynb
          - 06_lenders.ipynb
          - 00ha_converting.ipynb
          - 00i_tables.ipynb
          - 00m_sample.ipynb
          - section: How it works
            contents: [{ auto: ["00!(0|_|da_|h_|ha_|i_|m_|[n-z]).ipynb", "0!([0-4]|5_|6_|7_|7a_|8a_).ipynb"] }]
      - section: Trees
        contents:
          - 11_split_by_hand.ipynb
          - 15_classifier.ipynb
          - 14c_tree_model.ipynb
          - 27b_evaluation.ipynb
          - 10c_predict.ipynb
          - 17a_explanation.ipynb
          - 17c_drawing.ipynb
          - 03a_storage.ipynb
          - 18_importing.ipynb
          - section: How it works
            contents: [{ auto: ["0[1-4]!(_|a_storage).ipynb", "1!(0c_|1_|4c_|5_|7a_|7c_|8_).ipynb"] }]
      - section: Fairness metrics
        contents:
          - 26_metrics.ipynb
          - 27_parity.ipynb
          - 27a_classes.ipynb
          - 28ba_text_model.ipynb
          - 28c_text.ipynb
          - 28d_text_audit.ipynb
          - section: How it works
            contents: [{ auto: "2!(6_|7_|7a_|7b_|8ba_|8c_|8d_|9).ipynb" }]
      - section: Thresholds
        contents:
          - 34_strategies.ipynb
          - 35_thresholds.ipynb
          - 36_tradeoffs.ipynb
          - 39_explorer.ipynb
          - section: How it works
            contents: [{ auto: ["29*.ipynb", "3!(4_|5_|6_|9_).ipynb"] }]
      - section: Lender audit
        contents:
          - 42_gaps.ipynb
          - 43_sensitivity.ipynb
          - 44_peers.ipynb
          - 45_scan.ipynb
          - 46_outcomes.ipynb
          - 47_redlining.ipynb
          - 48_pricing.ipynb
          - 49a_pairs.ipynb
          - section: How it works
            contents: [{ auto: "4!([2-8]_|9a_).ipynb" }]
      - section: Model audit
        contents:
          - 51_flips.ipynb
          - 50b_approvals.ipynb
          - 53_regions.ipynb
          - 54b_proxies.ipynb
          - 57_alternatives.ipynb
          - section: How it works
            contents: [{ auto: "5!(0b_|1_|3_|4b_|7_).ipynb" }]
      - section: The report
        contents:
          - 69_report.ipynb
          - section: How it works
            contents: [{ auto: "6!(9_).ipynb" }]
      - section: Foundations
        contents: [{ auto: ["000*.ipynb", "00[n-z]*.ipynb", "7*.ipynb", "8!(*_command_).ipynb"] }]

metadata-files: [nbdev.yml]
