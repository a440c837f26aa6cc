"""A scan and an audit as an analyst would script them, from a Data Browser file to a CSV or a page."""

from base64 import b64encode
from io import BytesIO

import numpy as np
import pandas as pd

from benchmarks import plain_gaps as plain

BLACK = "Black or African American"
FLAG = {1: "Yes", 2: "No", 1111: "Exempt"}
CODED = {
    "loan_type": ("loan_type", {1: "Conventional", 2: "FHA", 3: "VA", 4: "FSA/RHS"}),
    "purpose": (
        "loan_purpose",
        {1: "Home purchase", 2: "Improvement", 31: "Refinancing", 32: "Cash-out refinancing", 4: "Other", 5: "None"},
    ),
    "lien": ("lien_status", {1: "First lien", 2: "Subordinate lien"}),
    "occupancy": ("occupancy_type", {1: "Principal residence", 2: "Second residence", 3: "Investment property"}),
    "open_end": ("open-end_line_of_credit", FLAG),
    "reverse_mortgage": ("reverse_mortgage", FLAG),
    "business_purpose": ("business_or_commercial_purpose", FLAG),
    "interest_only": ("interest_only_payment", FLAG),
    "negative_amortization": ("negative_amortization", FLAG),
    "balloon": ("balloon_payment", FLAG),
}
NUMBERS = {
    "action": "action_taken", "amount": "loan_amount", "income": "income", "loan_to_value": "loan_to_value_ratio",
    "term": "loan_term", "intro_period": "intro_rate_period", "property_value": "property_value",
    "tract_minority_percent": "tract_minority_population_percent",
    "tract_income_percent": "tract_to_msa_income_percentage", "rate_spread": "rate_spread",
    "interest_rate": "interest_rate", "loan_costs": "total_loan_costs", "origination_charges": "origination_charges",
    "discount_points": "discount_points", "lender_credits": "lender_credits",
    **{f"reason_{slot}": f"denial_reason-{slot}" for slot in (1, 2, 3, 4)},
}  # fmt: skip
LABELS = {
    "lender": "lei", "county": "county_code", "group": "derived_race", "ethnicity": "derived_ethnicity",
    "sex": "derived_sex", "age": "applicant_age", "age_62_or_over": "applicant_age_above_62",
    "debt_to_income": "debt_to_income_ratio", "dwelling": "derived_dwelling_category",
}  # fmt: skip
PRICES = ["rate_spread", "interest_rate", "loan_costs", "origination_charges", "discount_points", "lender_credits"]
CLASSES = ["group", "sex", "age_62_or_over"]


def read(path: str, wanted: list[str] | None = None) -> pd.DataFrame:
    fields = {**{name: field for name, (field, _) in CODED.items()}, **NUMBERS, **LABELS}
    fields = {field: name for name, field in fields.items() if wanted is None or name in wanted}
    loans = pd.read_csv(path, usecols=list(fields), engine="pyarrow").rename(columns=fields)
    for name in list(loans):
        if name in CODED:
            loans[name] = pd.Categorical(loans[name], list(CODED[name][1])).rename_categories(CODED[name][1])
        elif name in ("debt_to_income", "loan_to_value", "term", "intro_period"):
            loans[f"{name}_exempt"] = loans[name].isin(["Exempt"])
        if name in (*NUMBERS, "debt_to_income") and not pd.api.types.is_numeric_dtype(loans[name]):
            loans[name] = loans[name].mask(loans[name] == "Exempt").astype(float if name in NUMBERS else "category")
    loans["income"] *= 1000
    loans["group"] = loans["group"].mask(loans["ethnicity"] == "Hispanic or Latino", "Hispanic or Latino")
    if wanted is None:
        kind = loans["dwelling"].mask(loans["dwelling"].str.startswith("Multifamily"), "Multifamily")
        loans["dwelling"] = kind.mask(kind.str.endswith("Site-Built"), "Site-built").astype("category")
        loans["age_62_or_over"] = loans["age_62_or_over"].map({"Yes": True, "No": False})
        loans["age"] = loans["age"].mask(loans["age"] == "8888")
        loans["tract_minority_percent"] = loans["tract_minority_percent"].mask(loans["tract_income_percent"] == 0)
    return loans


def scan(path: str, output: str) -> None:
    loans = read(path, ["lender", "action", "group", "ethnicity", *plain.CONTROLS])
    plain.scan(loans).to_csv(output, index=False)


def rates(loans: pd.DataFrame, by: str) -> pd.DataFrame:
    table = (loans["action"] == 3).groupby(loans[by], dropna=False).agg(denied="sum", applications="size")
    hits, size, z = table["denied"], table["applications"], 1.959964
    centre, reach = (
        (hits + z**2 / 2) / (size + z**2),
        z * np.sqrt(hits * (size - hits) / size + z**2 / 4) / (size + z**2),
    )
    return table.assign(rate=hits / size, low=centre - reach, high=centre + reach).reset_index(names="group")


def prices(loans: pd.DataFrame, by: str) -> pd.DataFrame:
    """Least squares within lenders, with HC1 errors."""
    loans, rows = loans[loans["action"] == 1], []
    (group, labels), lender = plain.group_codes(loans, by), loans["lender"].to_numpy()
    controls = plain.design(loans, [*plain.CONTROLS, "term", "intro_period", "open_end", "dwelling"])
    for name in PRICES:
        price = loans[name].fillna(loans["loan_costs"] * 0) if name in PRICES[4:] else loans[name]
        limits = {"rate_spread": (-15, 40), "interest_rate": (0, 40)}.get(name, (0, loans["amount"]))
        if (known := price.between(*limits).to_numpy()).any():
            strata = pd.factorize(lender[known])[0]
            matrix = np.column_stack([price[known], group[known, None] == np.arange(1, len(labels)), controls[known]])
            matrix -= (plain.stratum_sums(strata, np.ones(len(strata)), matrix) / np.bincount(strata)[:, None])[strata]
            y, x = matrix[:, 0], matrix[:, 1:]
            inverse = np.linalg.pinv(x.T @ x, 1e-12, hermitian=True)
            gap = inverse @ (y @ x)
            errors = np.sqrt((y - x @ gap) ** 2 @ (x @ inverse[:, : len(labels) - 1]) ** 2)
            sizes = np.bincount(group[known], minlength=len(labels))[1:]
            rows += [(name, *row) for row in zip(labels[1:], sizes, gap, errors, strict=False) if row[1] >= 20]
    table = pd.DataFrame(rows, columns=["measure", "group", "loans", "gap", "error"])
    return table.assign(low=table["gap"] - 1.96 * table["error"], high=table["gap"] + 1.96 * table["error"])


def reasons(loans: pd.DataFrame, by: str) -> pd.DataFrame:
    denied = loans[loans["action"] == 3]
    slots = denied.filter(like="reason_").to_numpy()
    cites = pd.DataFrame({code: (slots == code).any(axis=1) for code in range(1, 10)}, denied.index)
    return cites.groupby(denied[by]).mean().reset_index()


def funnel(table: pd.DataFrame, group: str):
    from matplotlib.figure import Figure

    rows = table[table["group"] == group].dropna(subset="odds_ratio")
    x, y, figure = 1 / rows["log_error"], rows["odds_ratio"].clip(1 / 20, 20), Figure((7.5, 4.2))
    axes, grid = figure.subplots(), np.geomspace(x.min() / 1.2, x.max() * 1.2, 200)
    axes.fill_between(
        grid, np.exp(-1.96 / grid), np.exp(1.96 / grid), color="0.9", label="95% of lenders, if none had a gap"
    )
    axes.plot(grid, np.exp(np.outer(1 / grid, [-3.09, 3.09])), "--", color="grey", label=["99.8%", None])
    axes.axhline(1, color="grey")
    for flagged, marker, label in ((False, "o", "Not flagged"), (True, "^", "Flagged")):
        axes.scatter(x[rows["flagged"] == flagged], y[rows["flagged"] == flagged], 12, marker=marker, label=label)
    for row in rows.index[rows["flagged"]][:3]:
        axes.annotate(rows["lender"][row], (x[row], y[row]), size=8)
    axes.set(xscale="log", yscale="log", title=group)
    axes.set(xlabel="Precision (1 / standard error)", ylabel="Adjusted odds ratio of denial")
    for axis, ticks in ((axes.xaxis, [0.5, 1, 2, 5, 10, 20]), (axes.yaxis, [0.1, 0.2, 0.5, 1, 2, 5, 10, 20])):
        axis.set_ticks(ticks, map(str, ticks))  # Plain numbers are also quicker to draw than powers of ten
    axes.minorticks_off()
    axes.set(xlim=grid[[0, -1]], ylim=(y.min() / 1.3, y.max() * 1.3))
    figure.legend(loc="lower center", ncols=4)
    figure.subplots_adjust(bottom=0.22)  # Quicker than an automatic layout
    return figure


def forest(table: pd.DataFrame, labels: pd.Series):
    from matplotlib.figure import Figure

    figure, rows = Figure((8, 1 + 0.25 * len(table)), layout="constrained"), -np.arange(len(table))
    axes = figure.subplots()
    axes.hlines(rows, table["low"], table["high"])
    axes.plot(table["odds_ratio"], rows, "o")
    axes.axvline(1, color="grey")
    axes.set(yticks=rows, yticklabels=labels, xlabel="Odds ratio of denial")
    return figure


def image(figure) -> str:
    figure.savefig(png := BytesIO(), format="png", dpi=170)
    return f'<img src="data:image/png;base64,{b64encode(png.getvalue()).decode()}">'


def audit(path: str, page: str, numbers: str) -> None:
    """Write the page, and the tables' numbers as JSON."""
    loans = read(path)
    decided = loans[loans["action"] <= 3]

    def each(screen, rows: pd.DataFrame, traits: list[str]) -> pd.DataFrame:
        return pd.concat([screen(rows, by).assign(by=by) for by in traits], ignore_index=True)

    tables = {
        "rates": each(rates, decided, [*CLASSES, "age"]),
        "gaps": each(
            lambda rows, by: plain.gaps(rows, by, plain.CONTROLS, denied=rows["action"] == 3),
            decided,
            [*CLASSES, "age"],
        ),
        "robustness": each(plain.robustness, loans, CLASSES),
        "pricing": each(prices, loans, CLASSES),
        "withdrawals": each(plain.withdrawals, loans, CLASSES),
        "reasons": each(reasons, loans, CLASSES),
    }
    gaps = tables["gaps"]
    steps = tables["robustness"].merge(gaps.loc[[gaps["low"].idxmax()], ["by", "group"]])
    figures = [forest(gaps, gaps["by"] + ": " + gaps["group"].astype(str)), forest(steps, steps["step"])]
    if loans["lender"].nunique() > 1:
        tables["lenders"] = plain.scan(loans)
        figures.append(funnel(tables["lenders"], BLACK))
    shown = (f"<h2>{name}</h2>{table.to_html(float_format='{:.3g}'.format)}" for name, table in tables.items())
    with open(page, "w") as html, open(numbers, "w") as json:
        html.write("".join(["<!doctype html><title>Audit</title>", *map(image, figures), *shown]))
        json.write(
            "{" + ",".join(f'"{name}":{table.to_json(orient="records")}' for name, table in tables.items()) + "}"
        )
