"""Seeded random loans, written in each layout and container, must read back as the values that went in.

Each field is drawn from a table of what is written and what it means. The meanings are spelt out here, and none comes
from the reader or its code tables.
"""

import csv
import gzip
import random
from collections import Counter
from zipfile import ZIP_DEFLATED, ZipFile

import polars as pl
import pytest
import xlsxwriter

from tree.converting import convert
from tree.denials import denial_rates
from tree.publishing import FORMATS, publish
from tree.records import read_hmda
from tree.synthetic import draw_loans

OLD = ("labels", "codes", "ffiec", "course")
ENDINGS = (".csv", ".txt", ".zip", ".gz", ".parquet", ".xlsx")
BLACK, HISPANIC, NOT_HISPANIC = "Black or African American", "Hispanic or Latino", "Not Hispanic or Latino"
NATIVE, NO_RACE = "American Indian or Alaska Native", "Race Not Available"

# The applicant's two slots and the co-applicant's first; then the applicant's own label and the derived one.
RACES = {
    (5, None, 8): ("White", "White"),
    (5, None, 6): ("White", "White"),
    (5, None, 3): ("White", "Joint"),
    (3, None, 8): (BLACK, BLACK),
    (3, 5, 8): (BLACK, BLACK),
    (3, None, 2): (BLACK, BLACK),
    (3, None, 5): (BLACK, "Joint"),
    (2, 25, 2): ("Asian", "Asian"),
    (1, 3, 8): (NATIVE, "2 or more minority races"),
    (7, None, 5): ("Not applicable", NO_RACE),
}
ETHNICITIES = {
    (1, 11, 5): HISPANIC,
    (1, None, 2): "Joint",
    (2, None, 5): NOT_HISPANIC,
    (2, None, 3): NOT_HISPANIC,
    (3, None, 1): "Ethnicity Not Available",
}
SEXES = {(1, 5): "Male", (2, 5): "Female", (2, 2): "Female", (1, 2): "Joint", (3, 1): "Sex Not Available"}
PLACES = [("CA", "06001", "06001000100"), ("CA", "06037", "06037980031"), ("WI", "55025", "55025010902")]
PURPOSES = {  # From 2018, and before
    1: ("Home purchase", "Home purchase"),
    2: ("Home improvement", "Home improvement"),
    31: ("Refinancing", "Refinancing"),
    32: ("Cash-out refinancing", "Refinancing"),
}
LOAN_TYPES = {1: "Conventional", 2: "FHA", 3: "VA", 4: "FSA/RHS"}
DEBTS = {
    19.99: "<20%",
    20.0: "20%-<30%",
    35.9: "30%-<36%",
    36.0: "36",
    49.9: "49",
    60.9: "50%-60%",
    61.0: ">60%",
    None: None,
}
AGES = {24: "<25", 25: "25-34", 61: "55-64", 62: "55-64", 74: "65-74", 75: ">74"}
UNITS = {1: "1", 4: "4", 5: "5-24", 150: ">149"}


def random_loan(rng, layout):
    """What the lender knows, and what the canonical table should say."""
    old = layout in OLD
    races, origins, sexes, purpose, kind, debt, age, units = (
        rng.choice(list(table)) for table in (RACES, ETHNICITIES, SEXES, PURPOSES, LOAN_TYPES, DEBTS, AGES, UNITS)
    )
    state, county, tract = rng.choice(PLACES)
    action, exempt, lender = rng.randint(1, 8), rng.random() < 0.2, 1 if layout == "filing" else rng.randint(1, 3)
    income = rng.choice([None, 1111, 8888, 1, rng.randint(2, 900), *(() if old else (0, -12))])
    thousands = rng.choice([1, 1111, rng.randint(10, 3000)])
    ratio, rate = rng.choice([None, 80.0, 1111.0, 96.512]), rng.choice([None, 0.0, 6.125])
    score = rng.choice([8888, 7777, rng.randint(300, 850)])
    race, ethnicity = RACES[races][1], ETHNICITIES[origins]
    known = {
        "lei": f"SYNTHETIC{lender:011}", "agency_code": 5, "exempt": exempt, "action_taken": action,
        "state_code": state, "county_code": county, "census_tract": tract, "income": income,
        "loan_amount": 1000 * thousands, "loan_purpose": purpose, "loan_type": kind, "total_units": units,
        "construction_method": 1, "debt_to_income_ratio": debt, "combined_loan_to_value_ratio": ratio,
        "interest_rate": rate, "applicant_age": age, "applicant_credit_score": score, "co_applicant_race_2": None,
        "co_applicant_ethnicity_2": None, "applicant_sex": sexes[0], "co_applicant_sex": sexes[1],
        **dict(zip(("applicant_race_1", "applicant_race_2", "co_applicant_race_1"), races, strict=True)),
        "applicant_ethnicity_1": origins[0], "applicant_ethnicity_2": origins[1],
        "co_applicant_ethnicity_1": origins[2],
        "derived_race": race, "derived_ethnicity": ethnicity, "derived_sex": SEXES[sexes],
    }  # fmt: skip
    meant = {
        "lender": f"5-SYNTH0000{lender}" if old else known["lei"], "action": action, "state": state, "county": county,
        "tract": None if layout == "course" else tract, "income": None if income is None else 1000 * income,
        "amount": 1000 * thousands if old or layout == "filing" else 10_000 * (thousands // 10) + 5000,
        "purpose": PURPOSES[purpose][old], "loan_type": LOAN_TYPES[kind], "applicant_race": RACES[races][0],
        "dwelling": "Multifamily" if units > 4 else "Site-built", "race": race, "ethnicity": ethnicity,
        "sex": SEXES[sexes], "group": HISPANIC if ethnicity == HISPANIC else race, "co_applicant": sexes[1] != 5,
    }  # fmt: skip
    if not old:
        for name, value in {"debt_to_income": DEBTS[debt], "loan_to_value": ratio, "interest_rate": rate}.items():
            meant |= {name: None if exempt else value, f"{name}_exempt": exempt}
        meant |= {"age": AGES[age], "age_62_or_over": age >= 62, "units": UNITS[units]}
    if layout == "filing":
        meant["credit_score"] = None if exempt or score > 850 else score
    return known, meant


@pytest.fixture(scope="module")
def background():
    """Values for the fields that the test does not draw itself."""
    return next(draw_loans(120))


def write(path, background, layout, seed):
    """Write random loans, and return the rows that should be read."""
    rng, form = random.Random(f"{layout} {path.suffix} {seed}"), FORMATS[layout]
    year, rows = rng.choice(form.years[:8]), rng.randint(1, len(background))
    known, meant = zip(*(random_loan(rng, layout) for _ in range(rows)), strict=True)
    drawn = pl.DataFrame(known, schema={name: background.schema[name] for name in known[0]})
    table = publish(background.head(rows).with_columns(drawn), layout, year)
    text = table.write_csv(separator=form.separator, include_header=form.header)
    if layout == "filing":
        text = f"1|Synthetic Lender 1|{year}|4||||||||5|{rows}|00-0000000|SYNTHETIC00000000001\n{text}"
    save(path, text, form)
    return [{"year": year, **row} for row in meant]


def save(path, text, form):
    if path.suffix == ".zip":
        with ZipFile(path, "w", ZIP_DEFLATED) as archive:
            archive.writestr("loans.csv", text)
    elif path.suffix == ".gz":
        path.write_bytes(gzip.compress(text.encode()))
    elif path.suffix == ".parquet":  # With guessed types, which strip leading zeros as a user's own conversion does
        table = pl.read_csv(text.encode(), separator=form.separator, infer_schema_length=None)
        table.write_parquet(path)
    elif path.suffix == ".xlsx":  # As Excel opens it: whatever looks like a number becomes one
        with xlsxwriter.Workbook(path, {"strings_to_numbers": True}) as book:
            sheet = book.add_worksheet()
            for number, row in enumerate(csv.reader(text.splitlines(), delimiter=form.separator)):
                sheet.write_row(number, 0, row)
    else:
        path.write_text(text)


def check(source, meant):
    rows = read_hmda(source).to_dicts()
    assert [{name: row[name] for name in wanted} for row, wanted in zip(rows, meant, strict=True)] == meant
    decided = Counter(row["group"] for row in meant if row["action"] <= 3)
    denied = Counter(row["group"] for row in meant if row["action"] == 3)
    rates = denial_rates(source).filter(pl.col("applications") > 0).select("group", "applications", "denied", "rate")
    assert set(rates.rows()) == {(group, n, denied[group], denied[group] / n) for group, n in decided.items()}


def cases(endings):
    """Parquet always names its columns, so it has no headerless layouts."""
    return [(name, end) for name, form in FORMATS.items() for end in endings if form.header or end != ".parquet"]


@pytest.mark.parametrize(("layout", "ending"), cases(ENDINGS))
def test_each_layout_in_each_container(tmp_path, background, layout, ending):
    path = tmp_path / f"loans{ending}"
    check(path, write(path, background, layout, seed=0))


@pytest.mark.parametrize("layout", FORMATS)
def test_the_scanner_for_large_files(tmp_path, background, monkeypatch, layout):
    monkeypatch.setattr("tree.batches._scan_pays", lambda *_: True)
    monkeypatch.setattr("tree.batches.TextSheet.piece_size", 8192)
    path = tmp_path / "loans.zip"
    check(path, write(path, background, layout, seed=1))


@pytest.mark.parametrize("seed", range(4))
def test_a_folder_of_mixed_years_and_layouts(tmp_path, background, seed):
    (folder := tmp_path / "downloads").mkdir()
    meant = []
    for number, (layout, ending) in enumerate(random.Random(seed).sample(cases(ENDINGS), 5)):
        meant += write(folder / f"{number}{ending}", background, layout, seed)
    check(folder, meant)
    check(sorted(folder.iterdir()), meant)
    assert convert(folder, tmp_path / "all.parquet") == len(meant)
    check(tmp_path / "all.parquet", meant)
