"""A plain pandas and fairlearn script that seeks one fairer model: `plain_alternatives.py LOANS.zip`."""

import sys
import zipfile

import numpy as np
import pandas as pd
from fairlearn.reductions import DemographicParity, ExponentiatedGradient
from sklearn.tree import DecisionTreeClassifier

FIELDS = ["loan_amount_000s", "applicant_income_000s", "loan_purpose", "loan_type", "owner_occupancy"]


def fair_lottery(fields, good, groups, held_out, depth, reference):
    """The held-out accuracy and lowest impact ratio of ExponentiatedGradient at its defaults."""
    lottery = ExponentiatedGradient(DecisionTreeClassifier(max_depth=depth, random_state=0), DemographicParity())
    lottery.fit(fields[~held_out], good[~held_out], sensitive_features=groups[~held_out])
    chance = lottery._pmf_predict(fields[held_out])[:, 1]
    rates = pd.Series(chance).groupby(groups[held_out]).mean()
    return np.where(good[held_out], chance, 1 - chance).mean(), (rates.drop(reference) / rates[reference]).min()


if __name__ == "__main__":
    columns = [*FIELDS, "action_taken", "applicant_race_1", "applicant_ethnicity"]
    with zipfile.ZipFile(sys.argv[1]) as archive:
        loans = pd.concat(pd.read_csv(archive.open(name), usecols=columns) for name in archive.namelist())
    loans = loans[loans["action_taken"] <= 3].dropna(subset=FIELDS)
    group = loans["applicant_race_1"].where(loans["applicant_ethnicity"] != 1, 0).to_numpy()  # 0 is Hispanic, 5 White
    known = np.isin(group, [0, 2, 3, 5])
    fields, good = loans[FIELDS].to_numpy(np.float32)[known], (loans["action_taken"] != 3).to_numpy()[known]
    print(len(loans), *fair_lottery(fields, good, group[known], np.random.default_rng(0).random(len(good)) < 0.4, 5, 5))
