"""Real Spark, Dask and DuckDB, all started here and on loopback only, against the answers of one machine."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
import zipfile
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from polars.testing import assert_frame_equal

from tree import InputError, convert, denial_rates, read_hmda
from tree.classes import class_metrics
from tree.cli import main
from tree.clusters import run_tasks
from tree.engines import EngineTable, count_combinations
from tree.extras import EXTRAS
from tree.metrics import group_metrics
from tree.sample import sample_hmda, write_sample
from tree.scan import scan_lenders


def need(extra):
    if not all(map(find_spec, EXTRAS[extra])):
        pytest.skip(f'needs the {extra} extra: pip install -e ".[{extra}]"')


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    """Two executor processes. One that dies is replaced."""
    need("spark")
    if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
        pytest.skip("Spark needs Java 17 or later")
    import pyspark
    from pyspark.sql import SparkSession

    home = tmp_path_factory.mktemp("spark")  # Executors keep their logs in Spark's home, so give it a scratch one
    for folder in ("bin", "jars", "python"):
        (home / folder).symlink_to(Path(pyspark.__file__).with_name(folder))
    quick_start = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
    settings = {
        "spark.master": "local-cluster[2,1,1024]",
        "spark.locality.wait": "0",
        "spark.python.use.daemon": "false",  # So a Python function's parent is its executor
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
        "spark.sql.codegen.wholeStage": "false",  # Neither Spark's compiler nor Java's pays on tables this small
        "spark.driver.extraJavaOptions": quick_start,
        "spark.executor.extraJavaOptions": quick_start,
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("SPARK_HOME", str(home))
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        with SparkSession.builder.config(map=settings).getOrCreate() as session:
            yield session


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    """Two worker processes. One that dies is replaced."""
    need("dask")
    from distributed import Client, LocalCluster

    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},  # Its health check still listens
            local_directory=tmp_path_factory.mktemp("workers"),
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(params=["duckdb", "dask", "spark"])
def load(request, tmp_path_factory):
    """Put a Polars frame into an engine, in three parts."""

    def parts(frame):
        folder, size = tmp_path_factory.mktemp("parts"), len(frame) // 3 + 1
        for part in range(3):
            frame.slice(part * size, size).write_parquet(folder / f"{part}.parquet")
        return str(folder)

    if request.param == "duckdb":
        import duckdb

        yield lambda frame: duckdb.read_parquet(f"{parts(frame)}/*.parquet")
    elif request.param == "spark":
        session = request.getfixturevalue("spark")
        yield lambda frame: session.read.parquet(parts(frame))
    else:
        cluster = request.getfixturevalue("client")
        import dask.dataframe

        with cluster.as_current():
            yield lambda frame: dask.dataframe.read_parquet(parts(frame), dtype_backend="numpy_nullable")


@pytest.fixture(scope="module")
def book():
    """Scored applicants, with nulls in every column that may have them, and NaN beside them in the floats."""
    rng, size = np.random.default_rng(0), 3000

    def draw(values, dtype=None):
        return pl.Series(values, dtype=dtype).gather(rng.integers(len(values), size=size))

    return pl.DataFrame(
        {
            "applicant.race": draw(["Asian", "Black", "White", "Whíte", "", None]),
            "age band": draw([1.0, 2.0, np.nan, None]),
            "repaid": draw([True, True, False, None]),
            "approved": draw([1.0, 1.0, 0.0, np.nan, None]),
            "score": draw([0.0, 0.1, 0.3, 0.7, 0.9, 1.0, np.nan, None], pl.Float32),
            "rows": rng.integers(4, size=size),
            "weight": rng.random(size),
            "grade": draw(["a", "b", "c", None]),
            "guess": draw(["a", "b", "d", None]),
        }
    )


def assert_same(found, expected, *tables):
    for table in tables:
        assert_frame_equal(getattr(found, table), getattr(expected, table), rel_tol=1e-9, abs_tol=1e-10)


@pytest.mark.parametrize(
    "roles",
    [
        {"groups": ["applicant.race", "age band"], "y_pred": "approved"},
        {"groups": "applicant.race", "score": "score", "cutoff": 0.7},
        {"groups": "applicant.race", "score": "score", "weights": "weight"},
        {"groups": "age band", "y_pred": "approved", "score": "score", "weights": "rows"},
    ],
    ids=["intersections", "scores", "sampling weights", "frequency weights"],
)
def test_group_metrics(load, book, roles):
    found, expected = (group_metrics(table, y_true="repaid", **roles) for table in (load(book), book))
    assert_same(found, expected, "by_group", "gaps", "overall")


def test_groups_that_differ_only_in_case_are_not_merged_unseen(load):
    rows = pl.DataFrame({"race": ["White", "white"], "approved": [1, 0]})
    with pytest.raises(InputError, match="differ only in case"):
        group_metrics(load(rows), groups="race", y_pred="approved")


def test_class_metrics(load, book):
    roles = {"y_true": "grade", "y_pred": "guess", "groups": "applicant.race", "weights": "weight"}
    assert_same(class_metrics(load(book), **roles), class_metrics(book, **roles), "by_class", "by_group", "overall")


def test_only_counts_come_back(load, book):
    table = EngineTable(load(book))
    sums = count_combinations(table, ["repaid", "grade"], "weight", limit=12).sums
    assert (len(sums), sums["rows"].sum()) == (3 * 4, len(book))
    with pytest.raises(InputError, match="over 12 distinct"):
        count_combinations(table, ["weight"], limit=12)


def test_refusals_are_those_of_one_machine(load, book):
    last = pl.int_range(pl.len()) == len(book) - 1
    odd = {"negative": -0.001, "nan": np.nan, "null": None, "huge": 1e200}
    book = book.with_columns(pl.when(last).then(value).otherwise("weight").alias(name) for name, value in odd.items())
    book = book.with_columns(text=pl.lit("heavy"))
    frame, usual = load(book), {"groups": "applicant.race", "y_pred": "approved"}
    cases = [(frame, book, {"weights": name}) for name in (*odd, "text")]
    cases += [(frame, book, {"y_pred": "score"}), (frame, book, {"groups": "Grade"})]
    for remote, local, change in [*cases, (load(book.clear()), book.clear(), {})]:
        with pytest.raises(InputError) as expected:
            group_metrics(local, **usual | change)
        with pytest.raises(InputError) as found:
            group_metrics(remote, **usual | change)
        assert str(found.value) == str(expected.value)


@pytest.mark.parametrize("engine", ["duckdb", "dask"])
def test_declared_categories_keep_their_order_and_their_empty_groups(engine, book):
    need(engine)
    table = book.select("grade", "approved").to_pandas()
    table["grade"] = pd.Categorical(table["grade"], categories=["c", "unused", "b", "a"])
    if engine == "duckdb":
        frame = pytest.importorskip("duckdb").from_df(table)
    else:
        frame = pytest.importorskip("dask.dataframe").from_pandas(table, npartitions=3)
    found, expected = (group_metrics(data, groups="grade", y_pred="approved") for data in (frame, table))
    assert found.by_group["group"].to_list() == ["c", "unused", "b", "a", None]
    assert_same(found, expected, "by_group")


def test_denial_rates_of_canonical_columns(load):
    loans = sample_hmda(3000).select("group", "county", "action", pl.col("income").fill_null(np.nan) // 100_000)
    loans = loans.with_columns(pl.col("group").cast(pl.String))
    by = ["group", "county", "income"]
    assert_frame_equal(denial_rates(load(loans), by), denial_rates(loans, by))
    with pytest.raises(InputError, match="column action: None is not a known code"):
        denial_rates(load(loans.with_columns(pl.col("action").replace(4, None))))


@pytest.mark.parametrize(("layout", "typed"), [("browser", True), ("codes", False)])
def test_denial_rates_of_published_columns(load, tmp_path, layout, typed):
    path = write_sample(tmp_path / "synthetic.csv", 2000, layout=layout)
    raw, by = pl.read_csv(path, infer_schema_length=None if typed else 0), ["year", "group", "county"]
    assert_frame_equal(denial_rates(load(raw), by), denial_rates(path, by))


def test_a_bad_published_code_is_refused(load):
    with pytest.raises(InputError, match="column action_taken: '9' is not a known code"):
        denial_rates(load(pl.DataFrame({"action_taken": [1, 3, 9], "derived_sex": ["Male"] * 3})), "sex")


def test_other_functions_do_not_fetch_an_engines_rows(load, book):
    with pytest.raises(InputError, match="only denial_rates, group_metrics and class_metrics count inside"):
        scan_lenders(load(book))


def test_a_public_file_as_duckdb_reads_it(data):
    import duckdb

    path, by = data / "hmda" / "browser_2024_cook_county.csv", ["group", "age", "tract"]
    assert_frame_equal(denial_rates(duckdb.read_csv(str(path), sample_size=-1), by), denial_rates(path, by))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Both eras, as text, in a zip, converted and in a workbook, beside files that hold no loans."""
    folder, apart = tmp_path_factory.mktemp("years"), tmp_path_factory.mktemp("apart")
    for seed, layout in enumerate(["browser", "snapshot-pipe", "modified-lar-headerless", "labels", "ffiec"]):
        write_sample(folder / f"{layout}.csv", 1500, layout=layout, seed=seed)
    with zipfile.ZipFile(folder / "two.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for seed in (5, 6):
            archive.write(write_sample(apart / f"{seed}.csv", 1500, seed=seed), f"inner/{seed}.csv")
    convert(write_sample(apart / "7.csv", 1500, seed=7), folder / "converted.parquet")
    pl.read_csv(write_sample(apart / "8.csv", 50, seed=8), infer_schema=False).write_excel(folder / "book.xlsx")
    (folder / "lenders.csv").write_text("lei,respondent_name\nSYNTHETIC00000000001,Synthetic Bank\n")
    (folder / "README.txt").write_text("These records are synthetic.\n")
    return folder


@contextmanager
def a_worker_killed(client, note):
    """One worker is killed outright as it finishes its next task, before it can hand over the answer."""

    def arm(dask_worker):
        class Killer:
            def transition(self, key, start, finish, **_):
                if (start, finish) == ("executing", "memory"):
                    Path(note).touch()
                    os.kill(os.getpid(), signal.SIGKILL)

        dask_worker.plugins["killer"] = Killer()

    client.wait_for_workers(2, timeout=60)
    client.run(arm, workers=[min(client.nthreads())])
    yield
    assert note.exists(), "the job never reached the worker"


def test_files_on_a_cluster_with_a_worker_killed(client, folder, tmp_path, monkeypatch):
    monkeypatch.chdir(folder.parent)  # The workers are elsewhere, and must still find a relative path
    by = ["year", "group", "age"]
    with a_worker_killed(client, tmp_path / "killed"):
        found = denial_rates(folder.name, by, client=client)
    assert found["applications"].sum() + found["undecided"].sum() == 8 * 1500 + 50
    assert_frame_equal(found, denial_rates(folder, by))


def test_a_dask_frame_with_a_worker_killed(client, tmp_path):
    import dask.dataframe

    loans = sample_hmda(3000).select("group", "action")
    frame = dask.dataframe.from_pandas(loans.to_pandas(), npartitions=12)
    with a_worker_killed(client, tmp_path / "killed"):
        assert_frame_equal(denial_rates(frame, client=client), denial_rates(loans))


def test_a_spark_frame_with_an_executor_killed(spark, book, tmp_path):
    """The executor dies in the last of six parts, and takes with it the counts of those that it had finished."""
    import psutil
    from pyspark.sql.functions import spark_partition_id, udf

    book.write_parquet(tmp_path / "book.parquet")
    frame = spark.read.parquet(str(tmp_path / "book.parquet")).repartition(6)
    driver, note = spark.sparkContext._gateway.proc.pid, tmp_path / "killed"

    @udf("boolean", useArrow=False)
    def kill_once(part):
        executor = psutil.Process().parent()
        if part == 5 and not note.exists() and executor.ppid() == driver:  # A process that this test started
            note.write_text(" ".join([str(executor.pid), *executor.cmdline()]))
            executor.kill()
        return True

    roles = {"groups": "applicant.race", "y_true": "repaid", "score": "score", "weights": "weight"}
    found = group_metrics(frame.where(kill_once(spark_partition_id())), **roles)
    killed, command = note.read_text().split(" ", 1)
    assert "ExecutorBackend" in command and not psutil.pid_exists(int(killed))
    assert_same(found, group_metrics(book, **roles), "by_group", "gaps", "overall")


def test_a_scan_on_a_cluster_with_a_worker_killed(client, tmp_path, monkeypatch):
    monkeypatch.setattr("tree.lender_gaps._ROWS_PER_TASK", 1)  # A task for each lender: more than are sent at once
    loans = sample_hmda(30_000, lenders=60)
    expected = scan_lenders(loans)
    with a_worker_killed(client, tmp_path / "killed"):
        found = scan_lenders(loans, client=client)
    assert found["odds_ratio"].count() > 20
    assert_frame_equal(found, expected, rel_tol=1e-9)


@pytest.mark.parametrize(
    "arguments",
    [
        ["rates", "--by", "year"],
        ["rates", "--population", "cfpb", "--state", "WI,AK", "--year", "2018,2019,2020,2021,2022,2023,2024"],
        ["scan", "--controls", "income"],
    ],
    ids=["rates", "rates with filters", "scan"],
)
def test_commands_take_a_scheduler(client, folder, tmp_path, capsys, arguments):
    def run(*more):
        main([*arguments, str(folder), "--json", str(tmp_path / "numbers.json"), *more])
        return capsys.readouterr().out, json.loads((tmp_path / "numbers.json").read_text(), parse_float=rounded)

    def rounded(text):
        return f"{float(text):.7g}"

    def tasks_run():
        return client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)

    before = tasks_run()
    assert run("--scheduler", client.scheduler.address) == run()
    assert tasks_run() > before


def test_a_bad_row_on_a_worker_is_named_as_on_one_machine(client, tmp_path):
    (tmp_path / "good.csv").write_text("action_taken,derived_sex\n1,Male\n")
    (tmp_path / "bad.csv").write_text("action_taken,derived_sex\n1,Male\n9,Male\n")
    with pytest.raises(InputError, match="bad.csv, row 3, column action_taken: '9' is not a known code"):
        denial_rates(tmp_path, "sex", client=client)


def test_a_cluster_is_refused_what_it_cannot_do(client, folder, monkeypatch):
    import duckdb

    for table in (read_hmda(folder / "browser.csv"), duckdb.from_arrow(pa.table({"action": [1]}))):
        with pytest.raises(InputError, match="leave out the client"):
            denial_rates(table, [], client=client)
    with pytest.raises(InputError, match="expected a Dask client"):
        denial_rates(folder, client=4)
    asker = os.getpid()
    monkeypatch.setattr("importlib.metadata.version", lambda name: "2.0" if os.getpid() == asker else "1.0")
    with pytest.raises(InputError, match="has fairtree 1.0. Install fairtree 2.0"):
        list(run_tasks(abs, [-1], client))


@pytest.mark.parametrize("address", ["tcp://127.0.0.1:{}", "tcp://127.0.0.1:x{}", "typo://127.0.0.1:{}"])
def test_a_scheduler_that_cannot_be_reached(fairtree, folder, monkeypatch, address):
    need("dask")
    monkeypatch.setenv("DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT", "0.2s")
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # Held, so that nothing else can be listening there
        done = fairtree("rates", folder, "--scheduler", address.format(ours.getsockname()[1]))
    assert (done.returncode, "cannot reach a Dask scheduler" in done.stderr) == (2, True)


def test_a_job_that_is_cancelled_says_so(client):
    def tasks():
        yield 0.5
        client.cancel([import_module("distributed").Future(key, client) for key in list(client.futures)])

    with pytest.raises(ConnectionError, match="cancelled the job"):
        list(run_tasks(time.sleep, tasks(), client))


def test_rates_import_no_engine_and_no_frame_library_until_used():
    heavy = "{'polars', 'narwhals', 'dask', 'distributed', 'pyspark', 'duckdb'}"
    subprocess.run(
        [sys.executable, "-c", f"import sys, tree.denials; assert not {heavy} & set(sys.modules)"], check=True
    )


def test_dask_partitions_that_are_many_empty_or_differently_coded(book):
    need("dask")
    import dask.dataframe

    table = book.select("grade", "approved", "weight").drop_nulls("grade").sort("grade").to_pandas()
    frame = dask.dataframe.from_pandas(table, npartitions=20).astype({"grade": "category"})
    roles = {"groups": "grade", "y_pred": "approved", "weights": "weight"}
    found, expected = (group_metrics(rows[rows["grade"] != "b"], **roles) for rows in (frame, table))
    assert_frame_equal(found.by_group.filter(pl.col("rows") > 0), expected.by_group, rel_tol=1e-9)
    with pytest.raises(InputError, match="over 1,000 distinct"):
        count_combinations(EngineTable(frame), ["weight"], limit=1000)
