"""Other libraries counting denials by one column, each reading only the two columns that it needs.

Each imports its own library when it is called, so that it can be timed as a whole process too.
"""

import csv
import io
import zipfile
from collections import Counter
from collections.abc import Iterable
from operator import itemgetter
from tempfile import TemporaryDirectory

Tally = dict[str, tuple[int, int]]  # Decided and denied, by group


def _tally(counts: Iterable[tuple[str, int | str, int]]) -> Tally:
    decided, denied = Counter(), Counter()
    for group, action, rows in counts:
        decided[group] += rows * (int(action) <= 3)
        denied[group] += rows * (int(action) == 3)
    return {group: (decided[group], denied[group]) for group in decided}


def _member(path: str):
    archive = zipfile.ZipFile(path)
    return archive.open(archive.namelist()[0])


def with_csv(path: str, by: str) -> Tally:
    rows = csv.reader(io.TextIOWrapper(_member(path), newline=""))
    header = next(rows)
    counts = Counter(map(itemgetter(header.index(by), header.index("action_taken")), rows))
    return _tally((*key, count) for key, count in counts.items())


def with_pandas(path: str, by: str) -> Tally:
    import pandas as pd

    table = pd.read_csv(path, usecols=[by, "action_taken"], engine="pyarrow")
    return _tally((*key, rows) for key, rows in table.value_counts([by, "action_taken"]).items())


def with_polars(path: str, by: str) -> Tally:
    import polars as pl

    if path.endswith(".parquet"):
        counts = pl.scan_parquet(path).group_by(by, "action")
    else:
        text = _member(path).read() if path.endswith(".zip") else path
        counts = pl.scan_csv(text, infer_schema=False).group_by(by, "action_taken")
    return _tally(counts.len().collect(engine="streaming").rows())


def _arrow_counts(table) -> Iterable[tuple[str, int, int]]:
    counts = table.group_by(table.column_names).aggregate([([], "count_all")])
    return zip(*counts.to_pydict().values(), strict=True)


def with_pyarrow(path: str, by: str) -> Tally:
    import pyarrow.csv

    options = pyarrow.csv.ConvertOptions(include_columns=[by, "action_taken"])
    table = pyarrow.csv.read_csv(_member(path) if path.endswith(".zip") else path, convert_options=options)
    return _tally(_arrow_counts(table))


def with_pyarrow_batches(path: str, by: str) -> Tally:
    """For a zip that does not fit in memory."""
    import pyarrow.csv

    options = pyarrow.csv.ConvertOptions(include_columns=[by, "action_taken"])
    batches = pyarrow.csv.open_csv(_member(path), pyarrow.csv.ReadOptions(block_size=8 << 20), convert_options=options)
    return _tally(row for batch in batches for row in _arrow_counts(pyarrow.table(batch)))


def with_duckdb(path: str, by: str) -> Tally:
    import duckdb

    if path.endswith(".parquet"):
        return _tally(
            duckdb.execute(f'select "{by}", action, count(*) from read_parquet(?) group by all', [path]).fetchall()
        )
    with TemporaryDirectory() as folder:  # It does not read zips
        text = zipfile.ZipFile(path).extract(_member(path).name, folder) if path.endswith(".zip") else path
        query = f'select "{by}", action_taken::int, count(*) from read_csv(?, all_varchar=true) group by all'
        return _tally(duckdb.execute(query, [text]).fetchall())


LIBRARIES = {"pandas": with_pandas, "Polars": with_polars, "PyArrow": with_pyarrow, "DuckDB": with_duckdb}


def polars_convert(zipped: str, parquet: str) -> int:
    """Save the raw codes as Parquet, and count the rows."""
    import polars as pl

    pl.scan_csv(_member(zipped).read(), infer_schema=False).sink_parquet(parquet, compression_level=1)
    return pl.scan_parquet(parquet).select(pl.len()).collect().item()
