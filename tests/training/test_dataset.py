"""firesteel.Dataset: epochs, other processes, and even shares. test_torch.py has those that need torch."""

import gc
import multiprocessing
import pickle
import threading
from itertools import islice

import pytest
from pyspark.sql import functions as f

import firesteel
from firesteel._dealer import Seat
from spark.helpers import wait_until

ROWS = 1003


@pytest.fixture(scope="module")
def frame(spark, tmp_path_factory):
    path = str(tmp_path_factory.mktemp("dataset") / "t")
    spark.range(0, ROWS, 1, 3).selectExpr("id", "id % 7 k").write.parquet(path)
    return spark.read.parquet(path)


def ids(batches):
    return [batch["id"].tolist() for batch in batches]


def flat(batches):
    return [row for batch in ids(batches) for row in batch]


def in_fork(work):
    """The result of `work` in a forked process, or the text of its exception."""
    context = multiprocessing.get_context("fork")
    results = context.SimpleQueue()

    def run():
        try:
            results.put(work())
        except Exception as error:
            results.put(f"{type(error).__name__}: {error}")

    child = context.Process(target=run)
    child.start()
    result = results.get()
    child.join()
    return result


def test_each_epoch_has_every_row_in_an_order_of_its_own(frame):
    data = firesteel.Dataset(frame, 100, shuffle=True)
    first, again = flat(data), flat(data)
    data.set_epoch(1)
    second = flat(data)
    assert first == again != second
    assert sorted(first) == sorted(second) == list(range(ROWS))
    seeded = {"shuffle": True, "seed": 5}
    assert ids(firesteel.Dataset(frame, **seeded)) == ids(firesteel.batches(frame, **seeded))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_process_reads_through_its_parent(frame):
    data = firesteel.Dataset(frame, 100, shuffle=True, even="pad")
    data.set_epoch(3)
    assert in_fork(lambda: (len(data), ids(data))) == (11, ids(data))
    assert ids(pickle.loads(pickle.dumps(data))) == ids(data)
    assert "firesteel.Dataset" in in_fork(lambda: ids(firesteel.batches(frame)))
    failing = firesteel.Dataset(frame.where("id < 900 OR raise_error('row 900 is bad') IS NULL"))
    assert "row 900 is bad" in in_fork(lambda: ids(failing))
    assert frame.count() == ROWS


def test_workers_take_turns_however_late_they_come(frame):
    # A second query would give another order.
    data = firesteel.Dataset(frame.orderBy(f.expr("reflect('java.lang.Math', 'random')")), 100)
    shares = [ids(data._remote.read(Seat("table", worker, 3))) for worker in range(3)]
    assert [len(share) for share in shares] == [4, 4, 3]
    assert sorted(row for share in shares for batch in share for row in batch) == list(range(ROWS))


@pytest.mark.parametrize("is_new_epoch", [False, True])
def test_a_worker_whose_pass_was_given_up_gets_an_error(frame, is_new_epoch):
    data = firesteel.Dataset(frame, 100)
    assert len(list(islice(data._remote.read(Seat("old", 0, 2)), 1))) == 1
    wait_until(lambda: sum("_serve" in it.name for it in threading.enumerate()) == 0)
    if is_new_epoch:
        data.set_epoch(1)
    else:
        assert len(ids(data._remote.read(Seat("new", 0, 1)))) == 11
    with pytest.raises(RuntimeError, match="another has begun"):
        ids(data._remote.read(Seat("old", 1, 2)))


def test_a_data_set_that_is_dropped_leaves_no_thread(frame):
    firesteel.Dataset(frame)
    gc.collect()
    wait_until(lambda: all(it.name != "firesteel-dealer" for it in threading.enumerate()))


SHARDINGS = {
    "rows": lambda frame: (frame, "rows"),
    "partitions": lambda frame: (
        frame.union(frame.selectExpr("id + 2000", "k").where("id < 2100")),
        "partitions",
    ),
    "values": lambda frame: (frame.repartition(3, "k"), "rows"),
    "local": lambda frame: (frame.sparkSession.sql("VALUES (1), (2), (3), (4), (5)").toDF("id"), "rows"),
}


@pytest.mark.parametrize("sharding", SHARDINGS)
@pytest.mark.parametrize(
    ("even", "drop_last"), [("drop", True), ("drop", False), ("pad", False), ("pad", True)]
)
def test_even_ranks_get_the_same_number_of_batches(frame, sharding, even, drop_last):
    source, shard = SHARDINGS[sharding](frame)
    size = 1 if sharding == "local" else 20
    ranks = [{"rank": rank, "world_size": 2, "shard": shard, "drop_last": drop_last} for rank in range(2)]
    whole = [flat(firesteel.batches(source, size, **it | {"drop_last": False})) for it in ranks]
    counts = [len(rows) // size if drop_last else -(-len(rows) // size) for rows in whole]
    for own, arguments in zip(whole, ranks, strict=True):
        data = firesteel.Dataset(source, size, even=even, **arguments)
        batches = list(data)
        assert len(data) == len(batches) == (min if even == "drop" else max)(counts)
        rows = flat(batches)
        assert len(set(rows)) == min(len(rows), len(own))
        assert set(rows) <= set(own)
        assert len(rows) in (len(own), size * len(batches))


def test_a_rank_without_rows_is_told(spark):
    last = {"df": spark.range(0, 10, 1, 1), "rank": 1, "world_size": 2, "shard": "partitions"}
    with pytest.warns(UserWarning, match="Rank 1 of 2 got no rows"):
        assert ids(firesteel.batches(**last)) == []
    with pytest.warns(UserWarning, match="Rank 1 of 2 gets no rows"):
        assert len(firesteel.Dataset(**last | {"rank": 0}, even="drop")) == 0
    with pytest.raises(ValueError, match="none to repeat"):
        len(firesteel.Dataset(**last | {"rank": 0}, even="pad"))
    with pytest.raises(TypeError, match="only with even"):
        len(firesteel.Dataset(**last))


@pytest.mark.parametrize("later", [5, 20])
def test_rows_that_change_after_they_were_counted_are_an_error(spark, tmp_path, later):
    (tmp_path / "count").write_text("10")

    def numbers(_):
        return ([row] for row in range(int((tmp_path / "count").read_text())))

    data = firesteel.Dataset(
        spark.createDataFrame(spark.sparkContext.parallelize([0], 1).flatMap(numbers), "id long"), even="pad"
    )
    assert len(data) == 1
    (tmp_path / "count").write_text(str(later))
    with pytest.raises(RuntimeError, match="had 10 rows when they were counted"):
        list(data)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_process_leaves_its_parents_loop_alone(frame):
    loop = firesteel.batches(frame, 100)
    first = ids([next(loop)])
    assert in_fork(loop.close) is None
    assert len(first[0] + flat(loop)) == frame.count()


def test_malformed_records_are_not_counted(spark, tmp_path):
    (tmp_path / "t.csv").write_text("1\n2\nx\n3\n")
    frame = spark.read.csv(str(tmp_path), "id long", mode="DROPMALFORMED")
    assert ids(firesteel.Dataset(frame, 1, even="drop")) == [[1], [2], [3]]


def test_chance_above_a_shuffle_without_input(spark):
    nothing = spark.createDataFrame(spark.sparkContext.emptyRDD(), "k long")
    frame = nothing.groupBy().agg(f.count("k").alias("id")).withColumn("r", f.rand())
    assert ids(firesteel.batches(frame)) == [[0]]
