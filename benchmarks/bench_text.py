"""Text fit plus predict, on synthetic biographies: Zipf-distributed words, a few of which lean towards the class."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from benchmarks.harness import DATA, Process, Result, compare, fairtree
from tree import TextClassifier, audit_text, text_flip_test
from tree.gendered import GENDERED_WORDS, swap_gender

# The command's job as an analyst would write it: fit, test, find each class's gap, and swap the pronouns.
SCRIPT = r"""
import re, sys, pandas
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
bios = pandas.read_parquet(sys.argv[1])
train, test = bios[bios["split"] == "train"], bios[bios["split"] == "test"]
model = make_pipeline(TfidfVectorizer(sublinear_tf=True), LinearSVC(C=0.5, tol=0.1, dual=True))
guess = model.fit(train["bio"], train["occupation"]).predict(test["bio"])
right = test["occupation"] == guess
opposite = {"she": "he", "he": "she", "her": "his", "his": "her", "him": "her"}
words = re.compile(rf"\b(?:{'|'.join(opposite)})\b", re.IGNORECASE)
swapped = [words.sub(lambda word: opposite[word[0].lower()], bio) for bio in test["bio"]]
print(right.mean(), (model.predict(swapped) != guess).sum())
print(right.groupby([test["occupation"], test["gender"]]).mean().unstack().diff(axis=1))
"""


def corpus(size: int, classes: int) -> pd.DataFrame:
    path = DATA / f"bios_{size}_{classes}.parquet"
    if not path.exists():
        random = np.random.default_rng(0)
        letters = np.array(list("etaoinshrdlcumwfgypbvk"))
        words = ["".join(random.choice(letters, 2 + int(np.log2(rank + 1) / 2))) for rank in range(100_000)]
        words = np.array(["she", "her", *words], dtype=object)
        shares = 1 / np.arange(1, classes + 1)
        labels = random.choice(classes, size, p=shares / shares.sum())
        lengths = random.integers(30, 95, size)
        ranks = np.exp(random.uniform(0, np.log(100_000), lengths.sum())).astype(int) - 1
        topical = random.random(len(ranks)) < 0.05
        vocabularies = random.integers(100, 5000, (classes, 300))
        picks = np.exp(random.uniform(0, np.log(300), topical.sum())).astype(int)
        ranks[topical] = vocabularies[labels.repeat(lengths)[topical], picks]
        tokens = words[ranks]
        tokens[::9] += ","
        texts = [" ".join(text).capitalize() + "." for text in np.split(tokens, lengths.cumsum()[:-1])]
        genders = random.choice(["F", "M"], size)
        pd.DataFrame({"bio": texts, "occupation": [f"job {n}" for n in labels], "gender": genders}).to_parquet(path)
    return pd.read_parquet(path)


def accuracy(make_model, bios: pd.DataFrame) -> float:
    train, test = bios[: len(bios) * 4 // 5], bios[len(bios) * 4 // 5 :]
    return make_model().fit(train["bio"], train["occupation"]).score(test["bio"], test["occupation"])


def scikit_learn():
    # A loose tolerance and a smaller C make it faster than its defaults, and no less accurate.
    return make_pipeline(TfidfVectorizer(sublinear_tf=True), LinearSVC(C=0.5, tol=0.1, dual=True))


def no_less_accurate(ours: str, theirs: str) -> bool:
    return float(re.findall(r"of which ([\d.]+)%", ours)[0]) / 100 >= float(theirs.split()[0]) - 0.005


def audits(bios: pd.DataFrame) -> Iterator[Result]:
    """Both sides audit the same scikit-learn model, so its `predict` is in both times."""
    train, test = bios[: len(bios) * 4 // 5], bios[len(bios) * 4 // 5 :]
    model = scikit_learn().fit(train["bio"], train["occupation"])
    opposite = {word: swap_gender(f"{word} work").split()[0] for word in GENDERED_WORDS}  # Both swap the same words
    words = re.compile(rf"\b(?:{'|'.join(sorted(opposite))})\b", re.IGNORECASE)

    def by_hand(with_gaps: bool) -> list[float]:
        guess = model.predict(test["bio"])
        swapped = [words.sub(lambda word: opposite[word[0].lower()], bio) for bio in test["bio"]]
        flips = [(model.predict(swapped) != guess).sum()]
        if not with_gaps:
            return flips
        return [*flips, *(test["occupation"] == guess).groupby([test["occupation"], test["gender"]]).sum()]

    def audited() -> list[float]:
        found = audit_text(model, texts=test["bio"], y_true=test["occupation"], groups=test["gender"])
        return [found.flips.changed, *found.metrics.by_group.filter(pl.col("n") > 0)["tp"]]

    size, peer = f"{len(test):,} texts", "pandas and re"
    yield compare(
        f"text_flip_test, {size}", lambda: [text_flip_test(model, test["bio"]).changed], {peer: partial(by_hand, False)}
    )
    yield compare(f"audit_text, {size}", audited, {peer: partial(by_hand, True)})


def run() -> Iterator[Result]:
    for size in (1_000, 100_000):
        yield from audits(corpus(size, 28)[:50_000])
    for size, classes in [(100_000, 28), (100_000, 2), (1_000, 28)]:
        bios, accuracies = corpus(size, classes), []

        def agree(ours: float, theirs: float, accuracies: list[float] = accuracies) -> bool:
            accuracies += [ours, theirs]
            return ours >= theirs - 0.005

        result = compare(
            f"TextClassifier fit and predict, {size:,} texts, {classes} classes",
            partial(accuracy, TextClassifier, bios),
            {"TfidfVectorizer and LinearSVC": partial(accuracy, scikit_learn, bios)},
            agree=agree,
            repeats=2 if size > 1000 else 10,
        )
        yield replace(result, note="Held-out accuracy {:.4f}, against {:.4f}.".format(*accuracies))
    for size in (1_000, 100_000):
        path = DATA / f"bios_{size}_split.parquet"
        corpus(size, 28).assign(split=np.where(np.arange(size) % 4, "train", "test")).to_parquet(path)
        yield compare(
            f"fairtree text as a whole process, {size:,} texts, 28 classes",
            fairtree("text", path),
            {"pandas and scikit-learn": Process(SCRIPT, path)},
            agree=no_less_accurate,
            repeats=2 if size == 1000 else 1,
        )
