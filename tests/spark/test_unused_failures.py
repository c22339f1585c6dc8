"""A value that would fail raises no error where Spark never computes it."""

import pytest

from spark.helpers import AQE, either_way, reader, write
from support import assert_parity, conf


@pytest.fixture(autouse=True)
def _ansi(spark):
    with conf(spark, {"spark.sql.ansi.enabled": True}):
        yield


@either_way
def test_ratio_guarded_by_a_later_case(spark, tmp_path):
    path = write(tmp_path / "t.parquet", {"k": [0, 1, 2] * 2, "a": range(6), "b": [0, 1, 2] * 2})
    query = f"""SELECT k, CASE WHEN sb <> 0 THEN ratio END, sb
        FROM (SELECT k, sum(a) / sum(b) AS ratio, sum(b) AS sb FROM parquet.`{path}` GROUP BY k)"""
    got = assert_parity(spark, query, native=("Aggregate", "Project"), fails=False)
    assert sorted(got.rows) == [[0, None, 0], [1, "2.5", 2], [2, "1.75", 4]]


def test_row_beyond_a_limit_above_a_coalesce(spark, tmp_path):
    read = reader(spark, write(tmp_path / "t.parquet", {"id": range(100)}))

    def query():
        return read().where("100 div (90 - id) >= 0").coalesce(1).limit(3)

    got = assert_parity(spark, query, native=("Filter", "Coalesce"), ordered=True, fails=False)
    assert got.rows == [[0], [1], [2]]


def test_null_guard_in_a_table_too_wide_for_generated_code(spark, tmp_path):
    """Outside whole-stage code, Spark's filter runs its conditions as they are written."""
    padding = {f"c{number}": range(4) for number in range(110)}
    columns = {"checked": [0, 1, None, 3], "age": ["0", "1", "n/a", "3"]}
    read = reader(spark, write(tmp_path / "t.parquet", columns | padding))
    condition = "checked IS NOT NULL AND cast(age AS INT) > 0"
    got = assert_parity(spark, lambda: read().where(condition), native="Filter", fails=False)
    assert sorted(row[1] for row in got.rows) == ["1", "3"]


@pytest.fixture
def one_bad_number(tmp_path):
    path = write(tmp_path / "t.parquet", {"id": range(6), "s": ["0", "1", "2", "3", "n/a", "5"]})
    return f"parquet.`{path}`"


@pytest.mark.parametrize(("clause", "rows"), [("ORDER BY id, int(s) LIMIT 3", 3), ("SORT BY id, int(s)", 6)])
def test_second_sort_key_behind_a_unique_one(spark, one_bad_number, clause, rows):
    got = assert_parity(spark, f"SELECT * FROM {one_bad_number} {clause}", ordered=True, fails=False)
    assert [row[0] for row in got.rows] == list(range(rows))
    assert "Spark computes it only for rows that tie" in got.plan


def test_second_sort_key_that_breaks_a_tie_raises(spark, one_bad_number):
    query = f"SELECT * FROM {one_bad_number} SORT BY id div 2, int(s)"
    assert assert_parity(spark, query, fails=True).error == "CAST_INVALID_INPUT"


def test_second_sort_key_that_range_partitioning_computes_is_native(spark, one_bad_number):
    query = f"SELECT * FROM {one_bad_number} ORDER BY id div 2, id * -2"
    assert_parity(spark, query, native="Sort", ordered=True, fails=False)


@pytest.mark.parametrize(("rows", "fails"), [("id = 4", False), ("id > 3", True)])
def test_key_of_a_top_row_is_computed_only_to_compare_it(spark, one_bad_number, rows, fails):
    query = f"SELECT * FROM {one_bad_number} WHERE {rows} ORDER BY int(s) LIMIT 3"
    assert_parity(spark, query, native="TopK", fails=fails)


def test_side_of_a_merge_join_that_spark_never_starts(spark, one_bad_number):
    ratios = f"SELECT id, count(*) FROM {one_bad_number} GROUP BY id HAVING 10 div (sum(id) - 4) > 0"
    none = f"SELECT id, s, upper(s) FROM {one_bad_number} WHERE length(s) > 9"
    query = f"SELECT /*+ MERGE(r) */ * FROM ({none} UNION ALL {none}) LEFT JOIN ({ratios}) r USING (id)"
    with conf(spark, {AQE: False}):
        assert "BuildRight" in assert_parity(spark, query, native="Join", fails=False).plan


def test_limit_above_the_order_of_a_merge_join(spark, one_bad_number):
    """Spark needs no sort, and so computes just the first rows."""
    joined = f"SELECT /*+ MERGE(r) */ id, int(l.s) FROM {one_bad_number} l JOIN {one_bad_number} r USING (id)"
    with conf(spark, {"spark.sql.shuffle.partitions": 1}):
        got = assert_parity(spark, f"{joined} ORDER BY id LIMIT 2", ordered=True, fails=False)
    assert got.rows == [[0, 0], [1, 1]]


def test_column_below_a_sample_that_drops_its_row(spark, one_bad_number):
    def query():
        return spark.sql(f"SELECT int(s) FROM {one_bad_number}").sample(fraction=0.5, seed=1)

    assert assert_parity(spark, query, native="Scan", fails=False).rows


@pytest.mark.parametrize("unit", ["row_group_size", "max_rows_per_page"])
def test_bad_value_in_data_that_spark_skips_by_a_later_condition(spark, tmp_path, unit):
    columns = {"day": [0, 0, 1, 1], "s": ["n/a", "1", "2", "3"]}
    path = write(tmp_path / "t.parquet", columns, write_page_index=True, use_dictionary=False, **{unit: 2})
    query = f"SELECT s FROM parquet.`{path}` WHERE cast(s AS INT) > 0 AND day = 1"
    assert assert_parity(spark, query, native=("Scan", "Filter"), pushdown=True).rows == [["2"], ["3"]]


@pytest.mark.parametrize(
    "test", ["WHERE 10 div id NOT IN {none}", "ANTI JOIN {none} b ON 10 div a.id = b.id"]
)
def test_key_of_an_anti_join_with_nothing_to_match(spark, tmp_path, test):
    table = f"parquet.`{write(tmp_path / 't.parquet', {'id': range(3)})}`"
    none = f"(SELECT id FROM {table} WHERE id * id = 7)"
    query = f"SELECT id FROM {table} a {test.format(none=none)}"
    with conf(spark, {AQE: False}):
        assert assert_parity(spark, query, native="Join", fails=False).rows == [[0], [1], [2]]


@pytest.mark.parametrize(
    "ordered",
    [
        "SELECT x.id FROM {t} x JOIN {t} y ON x.id = y.id AND 10 div (x.id + y.id - 60) < 100",
        """SELECT id FROM (SELECT id, row_number() OVER (PARTITION BY id ORDER BY id) r FROM {t})
            WHERE 10 div (id + r - 31) < 100""",
        "SELECT id, 10 div (id + row_number() OVER (PARTITION BY id ORDER BY id) - 31) FROM {t}",
    ],
    ids=["join", "filter", "column"],
)
@either_way
def test_condition_beyond_the_end_of_a_merge_join(spark, tmp_path, ordered):
    long = f"parquet.`{write(tmp_path / 'long.parquet', {'id': range(40)})}`"
    short = f"parquet.`{write(tmp_path / 'short.parquet', {'id': range(10)})}`"
    settings = {"spark.sql.autoBroadcastJoinThreshold": -1, "spark.sql.constraintPropagation.enabled": False}
    with conf(spark, settings):
        got = assert_parity(spark, f"SELECT * FROM ({ordered.format(t=long)}) JOIN {short} USING (id)")
    assert sorted(row[0] for row in got.rows) == list(range(10))


@pytest.mark.parametrize("least", [0, 1])
def test_later_sort_key_that_the_input_has_computed(spark, tmp_path, least):
    path = write(tmp_path / "t.parquet", {"k": range(9), "b": [least, 1, 2] * 3})
    query = f"SELECT 6 div b AS r FROM parquet.`{path}` ORDER BY r, k, 6 div b LIMIT 4"
    assert_parity(spark, query, native="TopK", fails=least == 0)
