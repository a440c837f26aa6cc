"""The adjusted gaps as an analyst would write them with pandas and NumPy, sharing no code with the toolkit.

Neither statsmodels nor glum has Firth's penalty, or can absorb an intercept for each of thousands of strata, so the
fit is Newton's method by hand. It gives Wald intervals, and no conditional fit for small strata.
"""

from collections.abc import Iterator
from math import erfc

import numpy as np
import pandas as pd

REFERENCES = {"group": "White", "sex": "Male", "age_62_or_over": False, "age": "35-44"}
PRODUCT = ["loan_type", "purpose", "lien", "occupancy"]
CONTROLS = ["income", "amount", *PRODUCT, "debt_to_income", "loan_to_value"]
FEATURES = ["dwelling", "open_end", "reverse_mortgage", "business_purpose"]
STEPS = {
    "income": (5e3, [30e3, 50e3, 75e3, 100e3, 175e3], 2e6),
    "amount": (5e3, [50e3, 100e3, 200e3, 350e3, 650e3], 5e6),
    "loan_to_value": (10, [80, 90, 95, 97, 100], 120),
}
DEBT_BANDS = {
    str(n): f"from {max(edge for edge in (36, 40, 43, 46) if edge <= n)}" for n in range(36, 50)
}  # fmt: skip


def indicators(codes: np.ndarray) -> np.ndarray:
    return codes[:, None] == np.sort(pd.unique(codes))[1:]


def terms(loans: pd.DataFrame, name: str) -> np.ndarray:
    """One control's columns: a slope and steps for a quantity, and a level each for missing and exempt."""
    column, slope = loans[name], np.empty((len(loans), 0))
    if name in STEPS:
        (least, edges, most), values = STEPS[name], column.to_numpy(float)
        codes, clipped = np.searchsorted(edges, values), values.clip(least, most)
        if name != "loan_to_value":
            codes[values <= 0] = 9
        codes[np.isnan(values)] = -1
        slope = np.nan_to_num(clipped / 20 - 4 if name == "loan_to_value" else np.log(clipped / 1e5))[:, None]
    elif pd.api.types.is_float_dtype(column):
        codes, slope = -column.isna().to_numpy(int), np.nan_to_num(column.to_numpy() / 100)[:, None]
    else:
        codes = (
            column.map(lambda band: DEBT_BANDS.get(band, band)) if name == "debt_to_income" else column
        ).factorize()[0]
    if f"{name}_exempt" in loans:
        codes[loans[f"{name}_exempt"].to_numpy(bool)] = -2
    return np.hstack([slope, indicators(codes)], dtype=np.float32)


def design(loans: pd.DataFrame, controls: list[str]) -> np.ndarray:
    return np.hstack([np.empty((len(loans), 0), np.float32), *(terms(loans, name) for name in controls)])


def stratum_sums(strata: np.ndarray, weights: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    if not strata.any():
        return (weights @ matrix)[None]
    from scipy.sparse import csc_array

    return csc_array((weights, strata, np.arange(len(strata) + 1))) @ matrix


def expit(scores: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-scores))


def firth(outcome: np.ndarray, matrix: np.ndarray, strata: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Coefficients, errors and each row's log-odds. The ridge only makes redundant columns harmless."""
    rate = (np.bincount(strata, outcome) + 0.5) / (np.bincount(strata) + 1)
    scores, coefficients, ridge = np.log(rate / (1 - rate))[strata], 0, 1e-8 * np.eye(matrix.shape[1])
    best, step, moves, length = -np.inf, 0, 0, 0
    for _ in range(200):
        chances = expit(scores)
        weights = chances * (1 - chances)
        totals, roots = np.bincount(strata, weights), np.sqrt(weights)
        means = stratum_sums(strata, weights, matrix) / totals[:, None]
        centred = matrix - (means[strata] if len(means) > 1 else means)
        centred *= roots[:, None]
        information = centred.T @ centred + ridge
        penalty = (np.linalg.slogdet(information)[1] + np.log(totals).sum()) / 2
        if (objective := np.log(np.where(outcome, chances, 1 - chances)).sum() + penalty) < best - 1e-4:
            length /= 2
            coefficients, scores = coefficients - length * step, scores - length * moves
            continue
        best, covariance = objective, np.linalg.inv(information)
        leverages = np.einsum("ij,ij->i", centred @ covariance, centred) + weights / totals[strata]
        residuals = outcome - chances + leverages * (0.5 - chances)
        step = covariance @ (residuals / roots @ centred)
        moves = centred @ step / roots + (np.bincount(strata, residuals) / totals)[strata]
        gain = residuals @ moves
        length = min(gain / ((1 + leverages) * weights @ moves**2 + 1e-300), 5 / (abs(moves).max() + 1e-300))
        coefficients, scores = coefficients + length * step, scores + length * moves
        if gain < 1e-3:
            break
    return coefficients, np.sqrt(covariance.diagonal()), scores


def fit_groups(
    outcome: np.ndarray, group: np.ndarray, matrix: np.ndarray, strata: np.ndarray
) -> Iterator[tuple[int, int, float, float, float]]:
    """The code, size, log odds ratio, error and ratio of rates of each group that is large enough, against group 0."""
    sizes, events = np.bincount(group), np.bincount(group, outcome)
    mixed = (np.bincount(strata, outcome) % np.maximum(np.bincount(strata), 1) > 0)[strata]
    if not mixed.any():
        return
    if not mixed.all():
        outcome, group, matrix, strata = outcome[mixed], group[mixed], matrix[mixed], strata[mixed]
    size, hits = np.bincount(group), np.bincount(group, outcome)
    enough = (np.minimum(size, size[0]) >= 20) & (np.minimum(hits + hits[0], size + size[0] - hits - hits[0]) >= 5)
    if not enough[1:].any():
        return
    present = np.flatnonzero(size)[1:]
    matrix = np.hstack([group[:, None] == present, matrix[:, matrix.min(axis=0) < matrix.max(axis=0)]], dtype=float)
    coefficients, errors, scores = firth(outcome, matrix, pd.factorize(strata)[0])
    level = 0.0  # Firth's chances lean to one half, so the reference's are made to add up
    for _ in range(4):
        chances = expit(scores[group == 0] + level)
        level += (max(hits[0], 0.5) - chances.sum()) / (chances @ (1 - chances))
    for code, log_ratio, error in zip(present, coefficients, errors, strict=False):
        expected = expit(scores[group == code] + level - log_ratio).sum()
        if enough[code] and error < 1.76 and (hits[code] or expected >= 1):  # That error spans a thousandfold
            yield code, sizes[code], log_ratio, error, events[code] / (expected + events[code] - hits[code])


def group_codes(loans: pd.DataFrame, by: str) -> tuple[np.ndarray, list]:
    codes, labels = loans[by].factorize(use_na_sentinel=False)
    ordered = sorted(range(len(labels)), key=lambda code: str(labels[code]) != str(REFERENCES[by]))
    return np.argsort(ordered)[codes], [None if pd.isna(labels[code]) else labels[code] for code in ordered]


def as_table(rows: list[tuple], labels: list, *keys: str) -> pd.DataFrame:
    table = pd.DataFrame(rows, columns=[*keys, "group", "applications", "log_ratio", "log_error", "ratio"])
    log_ratio, error = table["log_ratio"].astype(float), table["log_error"].astype(float)
    return table.assign(
        group=[labels[code] for code in table["group"]],
        odds_ratio=np.exp(log_ratio),
        low=np.exp(log_ratio - 1.96 * error),
        high=np.exp(log_ratio + 1.96 * error),
        p_value=[erfc(abs(z) / 2**0.5) for z in log_ratio / error],
    )


def gaps(loans: pd.DataFrame, by: str, controls: list[str], **outcomes: pd.Series) -> pd.DataFrame:
    """Each outcome's adjusted gaps, within lenders."""
    (group, labels), matrix, lender = group_codes(loans, by), design(loans, controls), loans["lender"].factorize()[0]
    rows = [(name, *row) for name, hit in outcomes.items() for row in fit_groups(hit.to_numpy(), group, matrix, lender)]
    return as_table(rows, labels, "outcome")


def withdrawals(loans: pd.DataFrame, by: str = "group") -> pd.DataFrame:
    loans = loans[loans["action"] <= 5]
    return gaps(loans, by, CONTROLS[:6], withdrawn=loans["action"] == 4, incomplete=loans["action"] == 5)


def cfpb_tests(loans: pd.DataFrame) -> list[pd.Series]:
    flags = ["business_purpose", "reverse_mortgage", "interest_only", "negative_amortization", "balloon"]
    return [
        loans["action"] <= 3,
        loans["occupancy"] == "Principal residence",
        loans["dwelling"] == "Site-built",
        *((loans[flag] == "No") | loans[flag].isna() for flag in flags),
        (loans["lien"] == "First lien") | (loans["open_end"] == "Yes"),
    ]


def populations(loans: pd.DataFrame) -> dict[str, np.ndarray]:
    decided, purchase = loans["action"] <= 3, loans["purpose"] == "Home purchase"
    known = ["debt_to_income", "term", "property_value", "tract_minority_percent", "tract_income_percent"]
    markup = loans[known].notna().all(axis=1) & purchase & loans["action"].isin([1, 3]) & (loans["income"] > 0)
    markup &= (loans["loan_type"] == "Conventional") & (loans["lien"] == "First lien") & (loans["loan_to_value"] <= 100)
    markup &= (loans["occupancy"] == "Principal residence") & (loans["dwelling"] == "Site-built")
    kept = {
        "The CFPB's population": np.logical_and.reduce(cfpb_tests(loans)),
        "The Markup's population": markup & (loans["business_purpose"] != "Yes"),
        "Home purchases": decided & purchase,
        "Refinancings": decided & loans["purpose"].isin(["Refinancing", "Cash-out refinancing"]),
        "No control missing": decided & loans[CONTROLS].notna().all(axis=1),
        "Incomplete files counted as denials": loans["action"] > 0,
    }
    return {name: np.asarray(rows) for name, rows in kept.items() if (rows != decided).any()}


def robustness(loans: pd.DataFrame, by: str = "group") -> pd.DataFrame:
    """The gaps under each choice of controls and of population, with the unseen factor that would erase each."""
    loans = loans[loans["action"].isin([1, 2, 3, 5])]
    (group, labels), lender = group_codes(loans, by), loans["lender"].factorize()[0]
    county = loans.groupby(["lender", "county"], dropna=False, observed=True).ngroup().to_numpy()
    columns = {name: terms(loans, name) for name in CONTROLS + FEATURES}
    decided, denied = loans["action"].to_numpy() <= 3, loans["action"].to_numpy() >= 3
    steps = {
        "No controls, all pooled" if lender.any() else "No controls": ([], 0 * lender, decided),
        **({"Within each lender": ([], lender, decided)} if lender.any() else {}),
        "+ income and amount": (CONTROLS[:2], lender, decided),
        "+ product, purpose, lien, occupancy": (CONTROLS[:6], lender, decided),
        "+ debt-to-income": (CONTROLS[:7], lender, decided),
        "+ loan-to-value": (CONTROLS, lender, decided),
        "+ kind of dwelling and of loan": (CONTROLS + FEATURES, lender, decided),
        "+ within each county": (CONTROLS + FEATURES, county, decided),
        **{name: (CONTROLS, lender, kept) for name, kept in populations(loans).items()},
    }
    rows = []
    for step, (controls, strata, kept) in steps.items():
        matrix = np.hstack([np.empty((kept.sum(), 0), np.float32), *(columns[name][kept] for name in controls)])
        for code, size, *fit in fit_groups(denied[kept], group[kept], matrix, strata[kept]):
            rows.append((step, denied[kept & (group == code)].mean(), code, size, *fit))
    return unseen_factor(as_table(rows, labels, "step", "rate"))


def unseen_factor(table: pd.DataFrame) -> pd.DataFrame:
    """The E-value, and the gap in a normal score that triples the odds with each standard deviation."""
    ratio, expected = np.maximum(table["ratio"], 1 / table["ratio"]), table["rate"] / table["ratio"]
    shifts, (scores, weights) = np.linspace(-15, 15, 601), np.polynomial.hermite_e.hermegauss(40)
    rates = expit(np.log(3) * (shifts[:, None] + scores)) @ weights / weights.sum()
    raised = expit(np.log(expected / (1 - expected)) + table["log_ratio"])
    score_gap = np.interp(raised, rates, shifts) - np.interp(expected, rates, shifts)
    return table.assign(e_value=ratio + np.sqrt(ratio * (ratio - 1)), score_gap=score_gap)


def lender_gaps(loans: pd.DataFrame) -> pd.DataFrame:
    """Each lender's own fit. `share` is the group's part of the lender's decisions."""
    loans = loans[loans["action"] <= 3]
    (group, labels), matrix, denied = (
        group_codes(loans, "group"),
        design(loans, CONTROLS),
        loans["action"].to_numpy() == 3,
    )
    rows = [
        (lender, size / len(own), code, size, *fit)
        for lender, own in loans.groupby("lender", observed=True).indices.items()
        if len(own) >= 40
        for code, size, *fit in fit_groups(denied[own], group[own], matrix[own], np.zeros(len(own), int))
    ]
    return as_table(rows, labels, "lender", "share")


def scan(loans: pd.DataFrame) -> pd.DataFrame:
    """Every lender's gaps, with Benjamini and Hochberg's q-values, the surest first."""
    table = lender_gaps(loans).sort_values("p_value", ascending=False)
    table["q_value"] = (table["p_value"] * len(table) / np.arange(len(table), 0, -1)).cummin()
    table["flagged"] = (table["q_value"] <= 0.05) & (table["odds_ratio"] > 1)
    return table.sort_values(["flagged", "low"], ascending=False)


def peer_gaps(loans: pd.DataFrame, lender: str) -> pd.DataFrame:
    """A lender's gaps beside the mean of its peers', weighted by the group's applications in the shared markets."""
    rows = loans[loans["action"] <= 5]
    metro = rows["metro"].where(rows["metro"] != "99999")
    market = [rows["year"], metro, rows["county"].where(metro.isna()), rows["loan_type"], rows["purpose"]]
    market.append(rows["state"].where(metro.isna() & rows["county"].isna()))
    volumes = rows.groupby([*market, "lender"], observed=True, dropna=False).size().reset_index(name="volume")
    own = volumes[volumes["lender"] == lender].drop(columns="lender").rename(columns={"volume": "own"})
    overlap = volumes.merge(own).query("own / 2 <= volume <= 2 * own").groupby("lender", observed=True)["volume"].sum()
    fits = lender_gaps(rows[rows["lender"].isin(overlap.index)])
    others = fits[fits["lender"] != lender]
    weight = others["share"] * others["lender"].map(overlap)
    sums = pd.DataFrame({"weight": weight, "sum": weight * others["log_ratio"], "peers": 1})
    sums = sums.assign(variance=(weight * others["log_error"]) ** 2).groupby(others["group"]).sum()
    peers = sums[["peers"]].assign(peer_odds_ratio=np.exp(sums["sum"] / sums["weight"]))
    peers["peer_low"] = peers["peer_odds_ratio"] / np.exp(1.96 * np.sqrt(sums["variance"]) / sums["weight"])
    return fits[fits["lender"] == lender].join(peers, on="group")
