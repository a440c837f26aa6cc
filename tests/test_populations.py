"""Populations, lenders' names and the generator, against the public files."""

import gzip
from zipfile import ZipFile

import pandas as pd
import pytest

from tree.criteria import Selection
from tree.errors import InputError
from tree.lenders import find_lender, read_lender_list
from tree.populations import select
from tree.sample import write_sample


def test_named_populations_agree_with_pandas_on_the_raw_codes(data):
    path = data / "hmda" / "browser_2021_ca_ny.zip"
    raw = pd.read_csv(path, dtype=str, keep_default_na=False)
    number = pd.read_csv(path, na_values=["Exempt", "5-24", "25-49", "50-99", "100-149", ">149"], low_memory=False)
    home = (number.occupancy_type == 1) & (number.construction_method == 1) & (number.total_units <= 4)
    flags = ["business_or_commercial_purpose", "reverse_mortgage", "interest_only_payment"]
    flags += ["negative_amortization", "balloon_payment"]
    lien = (number.lien_status == 1) | (number["open-end_line_of_credit"] == 1)
    expected = {
        "decisions": number.action_taken <= 3,
        "cfpb": (number.action_taken <= 3) & home & (number[flags] == 2).all(axis=1) & lien,
        "markup": number.action_taken.isin([1, 3])
        & home
        & (number[["loan_type", "loan_purpose", "lien_status"]] == 1).all(axis=1)
        & (number.business_or_commercial_purpose != 1)
        & (number[["income", "tract_to_msa_income_percentage", "tract_population"]] > 0).all(axis=1)
        & (number.loan_to_value_ratio <= 100)
        & ~raw[["debt_to_income_ratio", "loan_term", "property_value"]].isin(["NA", "Exempt"]).any(axis=1),
    }
    for population, kept in expected.items():
        chosen = select(path, Selection(population=population), ["row"], by="race")
        assert chosen.rows["row"].to_list() == list(raw.index[kept] + 1)
        removed = chosen.removed_by_group.drop("step").group_by("race").sum()
        assert dict(removed.rows()) == raw.derived_race[~kept].value_counts().to_dict()


def test_a_lender_by_name(data):
    sheet = data / "hmda" / "lenders" / "transmittal_2020.csv"
    names = read_lender_list(sheet)
    assert (len(names), len(read_lender_list(sheet.with_name("filers_il_2024.csv")))) == (4475, 1157)
    assert names[find_lender("bank of america", names)] == "Bank of America NA"
    with pytest.raises(InputError, match=r"'Citizens Bank' fits \d+ lenders"):
        find_lender("Citizens Bank", names)
    chosen = select(
        data / "hmda" / "browser_2024_one_lender.csv", Selection(lenders="travis credit union", names=sheet)
    )
    assert chosen.steps.row(1)[:3] == ("Lender: Travis Credit Union (549300GAX7IKJUKCJE72)", 0, 1442)


def test_samples_look_like_real_files(data, tmp_path):
    def sample(layout):
        return write_sample(tmp_path / "sample.csv", 3000, layout=layout).read_bytes()

    official = {"browser": "data_browser.csv", "snapshot-pipe": "snapshot_lar_pipe.txt"}
    official["modified-lar"] = "modified_lar_pipe.txt"
    for layout, name in official.items():
        assert sample(layout).splitlines()[0] == (data / "hmda" / "headers" / name).read_bytes().strip()
    with ZipFile(data / "course" / "loans.zip") as course:
        assert sample("course").splitlines()[0] == course.read("wi.csv").splitlines()[0]
    real, synthetic = (
        (data / "hmda" / "browser_2024_cook_county.csv").read_bytes(),
        sample("browser"),
    )  # 3,000 rows each
    assert len(synthetic) == pytest.approx(len(real), rel=0.1)
    assert len(gzip.compress(synthetic)) == pytest.approx(len(gzip.compress(real)), rel=0.2)
