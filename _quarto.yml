project:
  type: website

format:
  html:
    theme: cosmo
    css: styles.css
    toc: true
    grid: { body-width: 960px }
    html-math-method: mathml # Needs no script from another site

filters: [links.lua]

website:
  page-navigation: true
  navbar:
    background: primary
    search: true
  sidebar:
    style: floating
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
      - section: HMDA records
        contents: [{ auto: "00[a-z]*.ipynb" }, { auto: "0[5-9]*.ipynb" }]
      - section: Trees
        contents: [{ auto: "0[1-4][a-z]*.ipynb" }, { auto: "1*.ipynb" }]
      - section: Fairness metrics
        contents: "2*.ipynb"
      - section: Thresholds
        contents: "3*.ipynb"
      - section: Lender audit
        contents: "4*.ipynb"
      - section: Model audit
        contents: "5*.ipynb"
      - section: The report
        contents: "6*.ipynb"
      - section: Commands
        contents: "[89]*.ipynb"
      - section: Foundations
        contents: "000*.ipynb"

metadata-files: [nbdev.yml]
