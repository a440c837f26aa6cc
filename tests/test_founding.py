"""The founding interface on the public course data."""

import csv
import io
import subprocess
import sys
import zipfile
from collections import Counter

import pytest

from tree import Bank, InputError, ZippedCSVReader, bias_test, build_tree, denial_rates, get_bank_names

BLACK = "Black or African American"


@pytest.fixture
def course(data):
    return {name: ZippedCSVReader(data / "course" / f"{name}.zip") for name in ("mini", "loans", "trees")}


def test_rows_are_what_the_csv_module_reads(course):
    with zipfile.ZipFile(course["loans"].path) as archive:
        texts = [archive.read(name).decode() for name in ("il.csv", "la.csv", "wi.csv")]
    assert list(course["loans"].rows()) == [row for text in texts for row in csv.DictReader(io.StringIO(text))]


def test_known_counts(course):
    assert course["mini"].paths == ["il.csv", "la.csv", "wi.csv"]
    assert [len(list(Bank(name, course["mini"]).loans())) for name in (None, "NCUA")] == [60, 7]
    assert get_bank_names(course["loans"]) == ["CFPB", "FDIC", "FRS", "HUD", "NCUA", "OCC"]
    assert build_tree(list(course["trees"].rows("good.csv"))).node_count() == 61


def test_known_bias(course):
    bank = Bank(None, course["loans"])
    good, biased = (build_tree(list(course["trees"].rows(name))) for name in ("good.csv", "race_biased.csv"))
    share = bias_test(bank, biased, "race", BLACK)
    assert (type(share), share) == (float, 9697 / 23580)
    assert bias_test(bank, good, "race", BLACK) == 0


@pytest.mark.parametrize(("name", "field", "value"), [("race_biased", "race", "Asian"), ("sex_biased", "sex", "Male")])
def test_the_columnar_path_equals_the_loop(course, name, field, value):
    class Wrapped:
        def predict(self, loan):
            return by_row.predict(loan)

    by_column, by_row = (build_tree(list(course["trees"].rows(f"{name}.csv"))) for _ in range(2))
    bank = Bank("HUD", course["loans"])
    assert bias_test(bank, by_column, field, value) == bias_test(bank, Wrapped(), field, value) > 0
    assert (by_column.get_approved(), by_column.get_denied()) == (by_row.get_approved(), by_row.get_denied())


def test_known_denial_rates(course):
    rates = denial_rates(course["loans"].path, by="applicant_race")
    counts = {race: (denied, decided) for race, decided, denied, *_ in rates.rows()}
    assert (counts[BLACK], counts["White"]) == ((387, 1983), (1504, 14597))
    assert rates["applications"].sum() + rates["undecided"].sum() == 23580


def test_the_two_ratios_that_the_tutorial_quotes(course):
    loans = Counter((loan.race, loan.decision) for loan in Bank(None, course["loans"]).loans())
    black, white = (loans[race, "deny"] / (loans[race, "deny"] + loans[race, "approve"]) for race in (BLACK, "White"))
    assert (round(black / white, 2), round((387 / 1983) / (1504 / 14597), 2)) == (1.28, 1.89)


def test_banks_of_a_newer_file_are_leis(data):
    reader = ZippedCSVReader(data / "hmda" / "browser_2021_ca_ny.zip")
    rows = list(reader.rows())
    assert get_bank_names(reader) == sorted({row["lei"] for row in rows})
    own = [row for row in rows if row["lei"] == rows[0]["lei"]]
    loans = list(Bank(rows[0]["lei"], reader).loans())
    assert [loan.amount for loan in loans] == [float(row["loan_amount"]) / 1000 for row in own]
    assert [loan.purpose == "Refinancing" for loan in loans] == [row["loan_purpose"] in ("31", "32") for row in own]


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_a_wrong_checksum_is_refused(tmp_path, method):
    path = tmp_path / "loans.zip"
    with zipfile.ZipFile(path, "w", method) as archive:
        archive.writestr("a.csv", "action_taken,applicant_sex\n" + "1,2\n3,1\n" * 50_000)
        archive.getinfo("a.csv").CRC ^= 1
    for read in (lambda: list(ZippedCSVReader(path).rows()), lambda: denial_rates(path, by="applicant_sex")):
        with pytest.raises(InputError, match=r"loans.zip/a.csv is truncated or corrupt"):
            read()


def test_a_small_job_loads_no_heavy_library(data):
    script = """if True:
        import sys
        from tree import *
        tree = build_tree(list(ZippedCSVReader("trees.zip").rows("good.csv")))
        bias_test(Bank(None, ZippedCSVReader("loans.zip")), tree, "sex", "Male")
        print(sorted({"polars", "numba", "scipy", "matplotlib", "sklearn"} & set(sys.modules)))
    """
    assert subprocess.check_output([sys.executable, "-c", script], cwd=data / "course", text=True) == "[]\n"
