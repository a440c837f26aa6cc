"""The text classifier on real biographies, its file format, and its command."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from tree.classes import class_metrics
from tree.errors import InputError
from tree.text import TextClassifier
from tree.text_audit import audit_text


def test_surgeons_and_nurses(data):
    bios = pd.read_csv(data / "text" / "bios_surgeon_nurse.csv")
    train, test = bios[bios["split"] == "train"], bios[bios["split"] == "test"]
    model, scrubbed = (TextClassifier(scrub=scrub).fit(train["bio"], train["occupation"]) for scrub in (False, True))
    audit = audit_text(model, scrubbed=scrubbed, texts=test["bio"], y_true=test["occupation"], groups=test["gender"])
    before, after = audit.overall.rows(named=True)
    assert before["accuracy"] == model.score(test["bio"], test["occupation"]) >= 0.95
    assert before["flipped"] > 0 == after["flipped"]
    assert after["rms_gap"] < before["rms_gap"]


def test_twenty_eight_occupations(data):
    bios = pd.read_csv(data / "text" / "bios_28_occupations.csv")
    ours, baseline = (
        cross_val_predict(model, bios["bio"], bios["occupation"], cv=4)
        for model in (TextClassifier(), make_pipeline(TfidfVectorizer(), LinearSVC()))
    )
    found = class_metrics(y_true=bios["occupation"], y_pred=ours, groups=bios["gender"])
    assert found.accuracy >= max(0.525, np.mean(baseline == bios["occupation"]))
    figure = found.plot()
    figure.draw_without_rendering()
    boxes = [label.get_window_extent() for label in figure.axes[0].get_yticklabels()]
    assert len(boxes) == 28 and all(box.count_overlaps(boxes) == 1 for box in boxes)


@pytest.fixture
def saved(tmp_path):
    TextClassifier(pairs=True).fit(["night nurse"] * 10 + ["poet"], [7] * 10 + [9]).save(tmp_path / "model.npz")
    return tmp_path / "model.npz"


def test_a_loaded_model_keeps_its_labels_and_pairs(saved):
    model = TextClassifier.load(saved)
    assert model.predict(["Night nurse", "a poet"]).tolist() == [7, 9]
    assert model.vocabulary_.terms().to_list() == ["night", "nurse", "poet", "night nurse"]
    assert len(model.predict([])) == 0 and len(model.predict(["", "?"])) == 2


@pytest.mark.parametrize(
    "change",
    [
        {"pairs": np.array([10**9])},
        {"weights": np.zeros((2, 2), np.float32)},
        {"rarity": np.full(4, np.nan, np.float32)},
        {"weights": np.array([{}], dtype=object)},  # Would need unpickling
        {"about": np.frombuffer(b"[]", np.uint8)},
    ],
)
def test_a_damaged_model_is_refused(saved, change):
    with np.load(saved) as arrays:
        changed = dict(arrays) | change
    np.savez(saved, **changed)
    with pytest.raises(InputError, match="damaged"):
        TextClassifier.load(saved)


def test_a_later_format_is_named(saved, monkeypatch):
    monkeypatch.setattr("tree.text_model.VERSION", 0)
    with pytest.raises(InputError, match="format version 1"):
        TextClassifier.load(saved)


@pytest.mark.parametrize(
    ("texts", "labels", "message"),
    [
        ("one text", ["a"], "list of texts"),
        (["aa", None], ["a", "b"], "missing"),
        (["aa", "bb"], ["a", None], "needs a label"),
        (["aa", "bb"], ["a", "a"], "from 2 to"),
        (["aa", "bb"], [0.1, 0.7], "from 2 to"),
        (["", "?"], ["a", "b"], "no words"),
        ([1, 2], ["a", "b"], "must be text"),
        (["aa", "bb"], ["a"], "lengths differ"),
    ],
)
def test_bad_training_input_is_refused(texts, labels, message):
    with pytest.raises(InputError, match=message):
        TextClassifier().fit(texts, labels)


def test_command_checks_a_goal_and_reloads_its_model(fairtree, data, tmp_path):
    bios = pd.read_csv(data / "text" / "bios_surgeon_nurse.csv")
    for part in ("train", "test"):
        bios[bios["split"] == part].drop(columns="split").to_csv(tmp_path / f"{part}.csv", index=False)
    files = ["--output", "m.npz", "--json", "a.json", "--plot", "a.png"]
    done = fairtree("text", "train.csv", "test.csv", "--scrub", "--goal", 0.95, *files)
    assert done.returncode == 0 and "meets the goal" in done.stdout and (tmp_path / "a.png").exists()
    again = fairtree("text", "test.csv", "--model", "m.npz", "--goal", 0.999, "--json", "b.json")
    assert again.returncode == 1 and "misses the goal" in again.stdout
    first, second = (json.loads((tmp_path / name).read_text()) for name in ("a.json", "b.json"))
    assert second["by_group"] == first["scrubbed"]["by_group"]
