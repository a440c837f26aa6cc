"""Seeded synthetic tables for the tree benchmarks."""

import numpy as np
import pandas as pd


def lending_like(rows: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Ten numeric columns, rounded as HMDA's are, and a noisy decision."""
    random = np.random.default_rng(0)
    income = np.exp(random.normal(4.5, 0.6, rows)).round()
    amount = (income * np.exp(random.normal(0.9, 0.5, rows)) // 10) * 10 + 5
    value = (amount / random.uniform(0.5, 1, rows) // 10) * 10 + 5
    frame = pd.DataFrame(
        {
            "amount": amount * 1000,
            "income": income * 1000,
            "property_value": value * 1000,
            "loan_to_value": (100 * amount / value).round(2),
            "debt_to_income": random.normal(38, 10, rows).round().clip(10, 65),
            "credit_score": random.normal(720, 55, rows).astype(int).clip(300, 850),
            "term": random.choice([120, 180, 240, 360], rows, p=[0.04, 0.12, 0.06, 0.78]),
            "purpose": random.choice([1, 2, 4, 31, 32], rows, p=[0.45, 0.08, 0.07, 0.25, 0.15]),
            "loan_type": random.choice([1, 2, 3, 4], rows, p=[0.75, 0.14, 0.1, 0.01]),
            "tract_income_percent": random.gamma(9, 12, rows).round(2),
        }
    )
    risk = (frame.debt_to_income - 45).clip(0) / 5 + (frame.loan_to_value - 80) / 25 + (700 - frame.credit_score) / 50
    risk += (frame.purpose == 2) * 0.8 - np.log(income / 90) / 2
    return frame, (risk.to_numpy() + random.logistic(size=rows) < 2).astype(int)


def distinct_floats(rows: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Ten columns in which no value repeats."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame({f"f{column}": random.normal(size=rows) for column in range(10)})
    return frame, ((frame.f0 + frame.f1 * frame.f2 - frame.f3.abs()).to_numpy() > random.logistic(size=rows)).astype(
        int
    )


def with_race(rows: int) -> tuple[pd.DataFrame, pd.Series, np.ndarray]:
    """Lending-like rows with dummies for race, each applicant's race, and a decision that reads race and a proxy."""
    frame, approved = lending_like(rows)
    random = np.random.default_rng(1)
    race = pd.Series(pd.Categorical(random.choice(["White", "Black", "Asian"], rows, p=[0.5, 0.3, 0.2])), name="race")
    frame["tract_income_percent"] -= 40 * (race == "Black")
    refused = (frame["tract_income_percent"] < 60) | ((race != "White") & (frame["credit_score"] < 690))
    return frame.join(pd.get_dummies(race, prefix="race")), race, approved * ~refused.to_numpy()
