"""Other libraries counting denials by one column, each reading only the two columns that it needs."""

import zipfile
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import pandas as pd
import polars as pl
import pyarrow.csv

Tally = dict[str, tuple[int, int]]  # Decided and denied, by group


def _tally(counts: Iterable[tuple[str, int, int]]) -> Tally:
    decided, denied = Counter(), Counter()
    for group, action, rows in counts:
        decided[group] += rows * (action <= 3)
        denied[group] += rows * (action == 3)
    return {group: (decided[group], denied[group]) for group in decided}


def tally_of(rates: pl.DataFrame) -> Tally:
    return {group: (decided, denied) for group, decided, denied, *_ in rates.rows()}


def counters(path: Path, by: str) -> dict[str, Callable[[], Tally]]:
    """One job for each peer."""
    columns, zipped = [by, "action_taken"], path.suffix == ".zip"

    def member():
        archive = zipfile.ZipFile(path)
        return archive.open(archive.namelist()[0])

    def with_pandas() -> Tally:
        table = pd.read_csv(path, usecols=columns, engine="pyarrow")
        return _tally((*key, rows) for key, rows in table.value_counts(columns).items())

    def with_polars() -> Tally:
        table = pl.scan_csv(member().read() if zipped else path, infer_schema=False).select(columns)
        counts = table.group_by(columns).len().collect(engine="streaming")
        return _tally((group, int(action), rows) for group, action, rows in counts.rows())

    def with_pyarrow() -> Tally:
        options = pyarrow.csv.ConvertOptions(include_columns=columns)
        table = pyarrow.csv.read_csv(member() if zipped else path, convert_options=options)
        return _tally(zip(*table.group_by(columns).aggregate([([], "count_all")]).to_pydict().values(), strict=True))

    def with_duckdb() -> Tally:
        with TemporaryDirectory() as folder:  # It does not read zips
            text = zipfile.ZipFile(path).extract(member().name, folder) if zipped else str(path)
            query = f'select "{by}", action_taken::int, count(*) from read_csv(?, all_varchar=true) group by all'
            return _tally(duckdb.execute(query, [text]).fetchall())

    return {"pandas": with_pandas, "Polars": with_polars, "PyArrow": with_pyarrow, "DuckDB": with_duckdb}
