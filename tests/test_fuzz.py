"""Damaged files, read in a process with a cap on memory and time, give a result or an InputError and nothing else.

For a longer run: `python tests/test_fuzz.py FOLDER ROUNDS SEED`.
"""

import random
import resource
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import polars as pl
from polars.testing import assert_frame_equal

from tree import InputError, TreeClassifier, build_tree, denial_rates, load_tree, read_hmda, save_tree, write_sample

SPLICES = [
    b'"',
    b",",
    b"|",
    b"\n",
    b"\r",
    b"\0",
    b"-1",
    b"1e999",
    b"9" * 5000,
    b"[" * 5000,
    b"null",
    b"{}",
    b"\xff\xfe",
]


def damaged(content, chance):
    content = bytearray(content)
    for _ in range(chance.choice([1, 1, 2, 5])):
        start = chance.randrange(len(content) + 1)
        end = start + chance.choice([0, 1, 1, 3, 40, 10**6])
        content[start:end] = chance.choice([b"", chance.choice(SPLICES), chance.randbytes(1), content[start:end] * 2])
    return bytes(content)


def use_tree(path):
    root = load_tree(path)
    assert root.node_count() >= 1
    save_tree(root, path.with_name("again.json"))
    assert load_tree(path.with_name("again.json")) == root


def outcome(path, *, compiled):
    with patch("tree.batches._scan_pays", return_value=compiled):
        try:
            return read_hmda(path)
        except InputError as error:
            return str(error)


def use_loans(path):
    loans, scanned = outcome(path, compiled=False), outcome(path, compiled=True)
    if isinstance(loans, str):
        assert isinstance(scanned, str)
        assert scanned == loans
        raise InputError(loans)
    assert_frame_equal(scanned, loans, check_exact=True)
    rates = denial_rates(path, by=[])
    assert rates["applications"].sum() + rates["undecided"].sum() == loans.height


def fuzz(folder, rounds, seed=0):
    rows = [["income", "50.5", "1", "2"], ["class", "0", "-1", "-1"], ["class", "1", "-1", "-1"]]
    save_tree(
        build_tree([dict(zip(["field", "threshold", "left", "right"], row, strict=True)) for row in rows]),
        folder / "t.csv",
    )
    table = pl.DataFrame({"x": [1.0, 2.0, None, 4.0, 5.0, 6.0], "c": list("abcabc")})
    save_tree(TreeClassifier(favourable=1).fit(table, [0, 1, 1, 0, 0, 1]).root_, folder / "t.json")
    originals = {folder / "t.csv": use_tree, folder / "t.json": use_tree}
    for name in ("browser.zip", "labels.csv", "ffiec.csv.gz", "filing.txt", "modified-lar-headerless.txt"):
        originals[write_sample(folder / name, 6, layout=name.split(".")[0], lenders=2)] = use_loans
    chance, refused = random.Random(seed), 0
    for path, use in originals.items():
        whole = path.read_bytes()
        for _ in range(rounds * (5 if use is use_tree else 1)):
            path.write_bytes(damaged(whole, chance))
            try:
                use(path)
            except InputError:
                refused += 1
    return refused / (15 * rounds)


def test_damaged_trees_and_loans(tmp_path):
    done = subprocess.run(
        [sys.executable, __file__, tmp_path, "60"], capture_output=True, text=True, timeout=240, check=False
    )
    assert done.returncode == 0, done.stderr
    assert 0.3 < float(done.stdout) < 1  # Both outcomes were met


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_DATA, (8 << 30, 8 << 30))
    print(fuzz(Path(sys.argv[1]), *map(int, sys.argv[2:])))
