"""firesteel.batches: what the arrays hold, and which rows come in which order."""

import datetime
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from pyspark.sql import functions as f

import firesteel
from firesteel._stream import Stream
from support import assert_native, conf
from training.files import floats, vectors, write_files

ROWS = 1000
MATRIX = np.random.default_rng(3).random((ROWS, 12), np.float32)
SPARKS_WRITER = {"spark.firesteel.enabled": False}


@pytest.fixture(scope="module")
def frame(spark, tmp_path_factory):
    parts = {
        f"part{start}": {"id": range(start, start + 250), "emb": vectors(MATRIX[start : start + 250])}
        for start in range(0, ROWS, 250)
    }
    return spark.read.parquet(write_files(tmp_path_factory.mktemp("batches"), parts))


def ids(frame, **options):
    """Also checks that each vector is still beside its id."""
    found = []
    for batch in firesteel.batches(frame, **options):
        np.testing.assert_array_equal(batch["emb"], MATRIX[batch["id"]])
        found += batch["id"].tolist()
    return found


def lists(spark, folder, **columns):
    return spark.read.format("firesteel").load(write_files(folder, {"a": columns}))


@pytest.mark.parametrize("settings", [{}, SPARKS_WRITER], ids=["native", "spark"])
def test_rows_come_in_the_frames_order_in_full_batches(spark, frame, settings):
    with conf(spark, settings):
        assert ids(frame) == [row.id for row in frame.select("id").collect()]
        assert ids(frame.orderBy(frame.id.desc()), batch_size=7) == list(reversed(range(ROWS)))
        batches = list(firesteel.batches(frame, batch_size=300))
    assert [batch["emb"].shape for batch in batches] == [(300, 12)] * 3 + [(100, 12)]
    assert [(array.dtype, array.flags.writeable) for array in batches[0].values()] == [
        (np.int64, True),
        (np.float32, True),
    ]


def test_the_plan_is_native_up_to_the_encoder(frame):
    stream = Stream(frame, 0, 1, False, None)
    try:
        assert_native(stream.plan())
        assert "FiresteelArrowStream" in stream.plan() and "FromRows" not in stream.plan()
    finally:
        stream.close()


def test_short_and_empty_streams(frame):
    assert len(ids(frame, batch_size=300, drop_last=True)) == 900
    assert ids(frame.limit(0)) == ids(frame.where("id * id < 0")) == []
    assert ids(frame.orderBy("id").limit(3)) == [0, 1, 2]


@pytest.mark.parametrize("settings", [{}, SPARKS_WRITER], ids=["native", "spark"])
def test_other_types_from_any_operator(spark, settings):
    query = """SELECT id = 1 flag, nullif(string(id), '1') word, DATE '2020-01-02' day, 1.50 price,
        array(id, id) pair, array('a') words, named_struct('x', id) item, NULL nothing FROM range(2)"""
    with conf(spark, settings):
        (batch,) = firesteel.batches(spark.sql(query))
    assert {name: array.tolist() for name, array in batch.items() if name != "words"} == {
        "flag": [False, True],
        "word": ["0", None],
        "day": [datetime.date(2020, 1, 2)] * 2,
        "price": [Decimal("1.50")] * 2,
        "pair": [[0, 0], [1, 1]],
        "item": [{"x": 0}, {"x": 1}],
        "nothing": [None, None],
    }
    assert [list(words) for words in batch["words"]] == [["a"], ["a"]]


def test_null_and_empty_become_the_fill(spark, tmp_path):
    gappy = floats([None, [], [1, 2], [3, None], None])
    frame = lists(spark, tmp_path, emb1=gappy, emb2=gappy, emb_name=[None, *"abcd"], label=[1, None, 3, 4, 5])
    fill = {"emb*": 0.0, "emb2": -1, "label": -1}
    # The first batch has no vector to tell the length.
    batches = list(firesteel.batches(frame, batch_size=2, fill=fill))
    assert {name: np.concatenate([it[name] for it in batches]).tolist() for name in frame.columns} == {
        "emb1": [[0, 0], [0, 0], [1, 2], [3, 0], [0, 0]],
        "emb2": [[-1, -1], [-1, -1], [1, 2], [3, -1], [-1, -1]],
        "emb_name": [None, *"abcd"],
        "label": [1, -1, 3, 4, 5],
    }
    (arrow,) = firesteel.batches(frame, fill={"emb1": 0.0, "emb_name": "?"}, format="arrow")
    assert arrow["emb1"].type == pa.list_(pa.float32(), 2)
    assert arrow.to_pylist()[0] == {"emb1": [0, 0], "emb2": None, "emb_name": "?", "label": 1}


def test_dims_gives_a_length_to_a_column_without_vectors(spark, tmp_path):
    frame = lists(spark, tmp_path, emb=floats([None, []]))
    (batch,) = firesteel.batches(frame, fill={"emb": 0.5}, dims={"emb": 3})
    assert batch["emb"].tolist() == [[0.5] * 3] * 2


@pytest.mark.parametrize(
    ("column", "options", "words"),
    [
        (floats([[1], None]), {}, "NULL or empty vector"),
        (floats([[1], []]), {}, "NULL or empty vector"),
        (floats([[1, None]]), {}, "NULL inside a vector"),
        ([1.5, None], {}, "has a NULL"),
        # As many values as three vectors of the first one's length.
        (floats([[1, 2], [3], [4, 5, 6]]), {"fill": {"x": 0}}, "length 1, where 2"),
        (floats([[1, 2], [3]]), {"batch_size": 1}, "length 1, where 2"),
        (floats([[1, 2]]), {"dims": {"x": 3}}, "length 2, where 3"),
        (floats([None]), {"fill": {"x": 0}}, "Pass dims="),
        ([1, None], {"fill": {"x": 0.5}}, "cannot fill"),
    ],
)
def test_what_would_let_rows_slip_is_an_error_that_names_the_column(spark, tmp_path, column, options, words):
    with pytest.raises(ValueError, match=f"Column 'x'.*{words}"):
        list(firesteel.batches(lists(spark, tmp_path, x=column), **options))


@pytest.mark.parametrize("buffer", [1, 8000, 1 << 20])
def test_a_seed_gives_one_order_of_all_rows(frame, buffer):
    first, again, other = (ids(frame, shuffle=True, seed=seed, shuffle_bytes=buffer) for seed in (1, 1, 2))
    assert first == again != other
    assert sorted(first) == sorted(other) == list(range(ROWS))
    assert np.mean(np.diff(first) == 1) < 0.05


@pytest.mark.parametrize("settings", [{}, SPARKS_WRITER], ids=["native", "spark"])
def test_ranks_get_even_and_disjoint_shares(spark, frame, settings):
    with conf(spark, settings | {"spark.sql.parquet.columnarReaderBatchSize": 2}):
        shares = [ids(frame, rank=rank, world_size=3, shuffle=True, seed=rank) for rank in range(3)]
    assert sorted(np.concatenate(shares)) == list(range(ROWS))
    assert max(map(len, shares)) - min(map(len, shares)) <= frame.rdd.getNumPartitions()


def test_ranks_can_take_whole_partitions(frame):
    partitions = frame.rdd.map(lambda row: row.id).glom().collect()
    assert len(partitions) == 2
    assert [ids(frame, rank=rank, world_size=2, shard="partitions") for rank in range(2)] == partitions


def test_shares_after_a_shuffle_do_not_depend_on_where_rows_land(frame):
    shares = [ids(frame.repartition(2 + rank), rank=rank, world_size=2) for rank in range(2)]
    assert sorted(shares[0] + shares[1]) == list(range(ROWS))
    assert min(map(len, shares)) > ROWS / 3


@pytest.mark.parametrize(
    "vary",
    [
        lambda frame, rank: frame.repartition(2).selectExpr("id", f"rand({rank}) + 1 noise"),
        lambda frame, rank: frame.groupBy("id").agg(f.avg(f.col("id") + rank * 1e-9).alias("mean")),
        lambda frame, rank: frame.select("id", f.lit(rank).alias("any")).dropDuplicates(["id"]),
        lambda frame, rank: frame.select("id").repartition(2 + rank).localCheckpoint(),
    ],
    ids=["random", "average", "duplicates", "checkpoint"],
)
def test_shares_do_not_depend_on_what_differs_between_runs(frame, vary):
    shares = [firesteel.batches(vary(frame, rank), rank=rank, world_size=2) for rank in range(2)]
    assert sorted(id for share in shares for batch in share for id in batch["id"]) == list(range(ROWS))


def test_fill_of_a_column_without_a_type_asks_for_dims(spark):
    with pytest.raises(ValueError, match="'emb' is NULL in every row"):
        next(firesteel.batches(spark.sql("SELECT NULL emb"), fill={"emb*": 0.0}))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"batch_size": 0}, "batch_size"),
        ({"batch_size": 1.5}, "batch_size"),
        ({"rank": 2, "world_size": 2}, "rank must be below"),
        ({"seed": -1}, "seed"),
        ({"format": "pandas"}, "format"),
        ({"shard": "files"}, "shard"),
        ({"dims": {"emb": 0}}, "dims"),
        ({"fill": 0.0}, "fill must map"),
    ],
)
def test_bad_arguments_are_refused_before_the_loop(frame, options, words):
    with pytest.raises((ValueError, TypeError), match=words):
        firesteel.batches(frame, **options)


def test_bad_frames_and_patterns_are_pointed_out(frame):
    with pytest.raises(ValueError, match="'id' occurs more than once"):
        firesteel.batches(frame.select("id", "id"))
    with pytest.raises(TypeError, match="DataFrame"):
        firesteel.batches([1])
    with pytest.warns(UserWarning, match="matches no column"):
        firesteel.batches(frame, fill={"vec*": 0})
