"""Running `plain_gaps` as a peer, and judging whether its gaps agree with ours."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd
import polars as pl
from threadpoolctl import ThreadpoolController

FIT_NOTE = "The peer is Firth's fit by hand, with Wald intervals and no conditional fit for small lenders."


def one_thread(peer: Callable[..., object], *arguments: object) -> Callable[[], object]:
    """A peer with one BLAS thread, since more slow small fits down."""
    return ThreadpoolController().wrap(limits=1, user_api="blas")(lambda: peer(*arguments))


def paired(ours: pl.DataFrame, theirs: pd.DataFrame, keys: Sequence[str], value: str) -> pd.DataFrame:
    """The rows that have a value on both sides. The sides may differ over the few that are barely estimable."""
    mine, theirs = ours.drop_nulls(value).to_pandas(), theirs.dropna(subset=value)
    mine, theirs = (
        table.assign(**{key: [str(label).lower() if pd.notna(label) else "" for label in table[key]] for key in keys})
        for table in (mine, theirs)
    )
    both = mine.merge(theirs, on=keys, suffixes=("", "_peer"), validate="1:1")
    if not len(both) >= 0.9 * max(len(mine), len(theirs)) > 0:
        raise AssertionError(f"we give {len(mine)} of {value} and the peer {len(theirs)}, with {len(both)} in common")
    return both


def same_gaps(
    ours: pl.DataFrame, theirs: pd.DataFrame, keys: Sequence[str] = (), also: Mapping[str, float] | None = None
) -> bool:
    """Most estimates match to a thirtieth of an error. A conditional fit may move one by a third, or its error by 10%.

    `also` gives other columns, and how far they may differ where the gap is well measured.
    """
    both = paired(ours, theirs, [*keys, "group"], "odds_ratio")
    shifts = abs(np.log(both["odds_ratio"] / both["odds_ratio_peer"])) / both["log_error"]
    measured = both[both["log_error"] < 0.3]
    return (
        (both["applications"] == both["applications_peer"]).all()
        and shifts.median() < 1 / 30
        and shifts.max() < 1 / 3
        and np.allclose(both["log_error"], both["log_error_peer"], rtol=0.1)
        and all(abs(measured[name] - measured[f"{name}_peer"]).max() < most for name, most in (also or {}).items())
    )
