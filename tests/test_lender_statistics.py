"""The lender statistics on public HMDA records, where each trap was first measured."""

import json

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from pytest import approx

from tree import audit, denial_rates
from tree.controls import control_terms, default_controls, missing_controls
from tree.errors import InputError
from tree.gaps import adjusted_gaps, mantel_haenszel, outcome_gaps
from tree.hmda import AFTER_DECISION_COLUMNS
from tree.records import available_columns, read_hmda
from tree.sample import write_sample
from tree.scan import scan_lenders
from tree.sensitivity import robustness
from tree.simulations import BLACK, shuffled_scans

LARGEST = "QOT5WN9RBKQTFRVKEV31"
DECIDED = pl.col("action") <= 3


@pytest.fixture(scope="module")
def course(data):
    return read_hmda(data / "course" / "loans.zip")


@pytest.fixture(scope="module")
def year_2021(data):
    return read_hmda(data / "hmda" / "browser_2021_ca_ny.zip")


def black(table):
    return table.row(by_predicate=pl.nth(0) == BLACK, named=True)


def test_the_denominator_is_decided_applications(course):
    gaps = adjusted_gaps(course, "applicant_race")
    assert gaps["denied"].sum() == 2245
    assert black(gaps)["raw_ratio"] == approx(1.89, abs=0.005)
    not_originated = outcome_gaps(course, pl.col("action") != 1, "applicant_race")
    assert not_originated["denied"].sum() == 7044
    assert black(not_originated)["raw_ratio"] == approx(1.28, abs=0.005)


def test_pooling_hides_a_gap_within_lenders(year_2021):
    within = black(mantel_haenszel(year_2021, "race"))
    assert [within["odds_ratio"], within["low"], within["high"]] == approx([1.58, 1.33, 1.87], abs=0.005)
    gap = black(adjusted_gaps(year_2021, "race", controls=[]))
    assert [gap["rate"], gap["reference_rate"]] == approx([0.174, 0.174], abs=0.0005)
    assert gap["raw_odds_ratio_low"] < 1 < gap["low"]
    assert gap["odds_ratio"] == approx(1.58, abs=0.05)


def test_a_bare_ratio_would_flag_lenders_that_the_scan_does_not(course):
    rates = denial_rates(course, ["lender", "applicant_race"]).filter(pl.col("applications") >= 5)
    both = rates.filter(applicant_race=BLACK).join(rates.filter(applicant_race="White"), "lender", suffix="_white")
    twice = both.filter(pl.col("rate_white") > 0, pl.col("rate") >= 2 * pl.col("rate_white"))
    assert (twice.height, both.height) == (20, 92)
    assert not scan_lenders(course, "applicant_race")["flagged"].any()


def test_small_lenders_are_not_flagged_by_chance(course):
    decisions = course.filter(DECIDED)
    shuffled = scan_lenders(decisions.with_columns(pl.col("group").shuffle(0).over("lender")))
    assert shuffled.filter(pl.col("raw_ratio") >= 2, group=BLACK).height >= 10  # What a rule of thumb would flag
    assert shuffled_scans(decisions, 10) <= 2  # More would be significantly above 5%


def test_fields_filled_in_after_the_decision_are_never_controls(year_2021):
    assert not set(default_controls(year_2021.columns)) & set(AFTER_DECISION_COLUMNS)
    for name in ("interest_rate", "rate_spread", "purchaser", "denial_reason_1", "loan_costs"):
        for function in (adjusted_gaps, scan_lenders, robustness):
            with pytest.raises(InputError, match="after the decision"):
                function(year_2021, controls=["income", name])
    with pytest.raises(InputError, match="after the decision"):
        adjusted_gaps(year_2021, within="purchaser")


def test_a_control_missing_on_denials_is_counted_and_survived(year_2021):
    largest = year_2021.filter(lender=LARGEST)
    counts = missing_controls(largest).filter(control="loan_to_value").drop("control", "group").sum().row(0)
    assert counts == (5192, 2477, 10258, 9)
    separated = largest.filter(pl.col("loan_to_value").is_not_null() | (pl.col("action") == 3))
    for rows in (largest, separated):
        gaps = adjusted_gaps(rows)
        assert gaps["denied"].sum() == 5192
        assert 1.3 < black(gaps)["low"] < black(gaps)["high"] < 3.6


def test_debt_to_income_keeps_its_bands(year_2021):
    decisions = year_2021.filter(DECIDED)
    levels = decisions.with_columns(level=control_terms(decisions, ["debt_to_income"])[1][:, 0])
    known = levels.drop_nulls("debt_to_income").sort("debt_to_income")["level"]
    assert known.is_sorted() and known.n_unique() == 9
    assert not set(known) & set(levels.filter(pl.col("debt_to_income").is_null())["level"])


def test_a_rule_blind_to_race_still_shows_its_gap(course):
    denied = (pl.col("tract_minority_percent") > 50).fill_null(False)
    gap = black(outcome_gaps(course, denied, "applicant_race"))
    assert [1 - gap["rate"], 1 - gap["reference_rate"]] == approx([0.44, 0.875], abs=0.005)
    assert gap["low"] > 3  # No default control describes the neighbourhood, so none can excuse it


def test_the_reference_leaves_out_hispanic_applicants(year_2021):
    by_group, by_race = adjusted_gaps(year_2021), adjusted_gaps(year_2021, "race")
    assert by_group.select("group", "status").row(0) == ("White", "reference")
    assert 1 - by_group["applications"][0] / by_race["applications"][0] == approx(0.26, abs=0.005)
    assert by_group["applications"].sum() == year_2021.filter(DECIDED).height
    assert by_group.filter(group="Race Not Available")["status"].item() == "estimated"


def test_every_lender_has_an_estimate_or_a_reason(year_2021):
    scan = scan_lenders(year_2021)
    assert set(scan["lender"]) == set(year_2021["lender"]) and scan["lender"].n_unique() == 40
    estimated, others = scan.filter(status="estimated"), scan.filter(pl.col("status") != "estimated")
    assert estimated.select(pl.col("odds_ratio").is_between("low", "high", "none").all(ignore_nulls=False)).item()
    assert estimated["high"].is_finite().all()
    assert others["odds_ratio"].count() == 0 and not others["flagged"].any()
    assert "the fit did not settle" not in others["status"]
    assert scan.filter(lender=LARGEST, group="Hispanic or Latino")["flagged"].item()


def test_statsmodels_agrees_where_it_converges(year_2021):
    rows = year_2021.filter(DECIDED, pl.col("group").is_in(["White", "Asian"]), lender=LARGEST)
    controls = ["amount", "debt_to_income", "occupancy"]
    numbers, codes = control_terms(rows, controls)
    indicators = [levels == level for levels in codes.T for level in np.unique(levels)[1:]]
    matrix = np.column_stack([rows["group"] == "Asian", np.ones(len(rows)), numbers, *indicators])
    theirs = sm.Logit((rows["action"] == 3).to_numpy(), matrix).fit(disp=False)
    assert theirs.mle_retvals["converged"]
    ours = adjusted_gaps(rows, controls=controls).select("odds_ratio", "low", "high").row(1)
    assert ours == approx(np.exp([theirs.params[0], *theirs.conf_int()[0]]), rel=0.005)


@pytest.mark.parametrize(("layout", "controls"), [("modified-lar-headerless", 8), ("filing", 10), ("ffiec", 6)])
def test_the_planted_gap_is_found_in_other_layouts(tmp_path, layout, controls):
    path = write_sample(tmp_path / "sample.txt", 12_000, layout=layout, odds_ratio=3, lenders=3)
    assert len(default_controls(available_columns(path))) == controls
    gap = black(adjusted_gaps(path))
    assert 1.8 < gap["low"] < 3.3 and gap["high"] > 2.7


def test_a_filing_with_more_terms_than_distinct_rows(data):
    scan = scan_lenders(data / "hmda" / "filings" / "clean_2020.txt", "sex")
    assert set(scan["status"]) == {"no comparable reference applicants"}


def test_the_command_saves_its_ranking(fairtree, data, tmp_path):
    names = tmp_path / "names.csv"
    names.write_text(f"lei,name\n{LARGEST},=1+1 $x^$ Bank\n")
    saves = ["-o", "scan.csv", "--json", "scan.json", "--plot", "scan.svg"]
    done = fairtree("scan", data / "hmda" / "browser_2021_ca_ny.zip", "--names", names, *saves)
    assert done.returncode == 0 and "Lenders: 40." in done.stdout and "=1+1 $x^$ Bank" in done.stdout
    saved, sheet = json.loads((tmp_path / "scan.json").read_text())["lenders"], pl.read_csv(tmp_path / "scan.csv")
    assert [row["odds_ratio"] for row in saved] == approx(sheet["odds_ratio"].to_list())
    assert not sheet["name"].str.starts_with("=").any()
    assert "<svg" in (tmp_path / "scan.svg").read_text()


def test_the_command_explains_a_file_with_no_denials(fairtree, data):
    done = fairtree("scan", data / "hmda" / "browser_2024_cook_county.csv")
    assert done.returncode == 0 and "With an estimate: 0" in done.stdout and "no denials" in done.stdout


def test_a_ratio_over_no_denials_is_undefined():
    groups = ["Black or African American"] * 40 + ["White"] * 40
    book = pl.DataFrame({"lender": "A", "group": groups, "action": [3] * 10 + [1] * 70})
    gap = adjusted_gaps(book).row(1, named=True)
    assert (gap["status"], gap["ratio"], gap["ratio_low"] > 1) == ("estimated", None, True)
    assert "were denied more often than" in " ".join(audit(book).summary())
