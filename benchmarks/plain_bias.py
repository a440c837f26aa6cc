"""The bias test as a plain script with only the standard library: `plain_bias.py LOANS.zip TREES.zip`."""

import csv
import io
import sys
import zipfile


def rows(path, name=None):
    with zipfile.ZipFile(path) as archive:
        for member in [name] if name else sorted(archive.namelist()):
            yield from csv.DictReader(io.TextIOWrapper(archive.open(member), newline=""))


def flip_share(loans, trees):
    nodes = [
        (row["field"], float(row["threshold"]), int(row["left"]), int(row["right"]))
        for row in rows(trees, "race_biased.csv")
    ]

    def predict(loan):
        field, threshold, left, right = nodes[0]
        while field != "class":
            value = loan[field] if field in loan else field in loan.values()
            field, threshold, left, right = nodes[left if value <= threshold else right]
        return threshold == 1

    flips = total = 0
    for row in rows(loans):
        loan = {
            "amount": int(float(row["loan_amount_000s"] or 0)),
            "purpose": row["loan_purpose_name"],
            "race": row["applicant_race_name_1"],
            "sex": row["applicant_sex_name"],
            "income": int(float(row["applicant_income_000s"] or 0)),
        }
        before = predict(loan)
        loan["race"] = "Black or African American"
        flips += before != predict(loan)
        total += 1
    return flips / total


if __name__ == "__main__":
    print(flip_share(*sys.argv[1:]))
