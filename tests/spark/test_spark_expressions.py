"""Spark evaluates what has no kernel, inside native operators. Users' functions run as often as in Spark."""

import pytest
from pyspark.sql import functions as f

from spark.helpers import AQE, either_way, needs_spark_4, reader, save, write
from support import STOCK, answer, assert_parity, conf, run_in_child

ROWS = 300
SHUFFLED = {"spark.sql.autoBroadcastJoinThreshold": -1}


@pytest.fixture(scope="module", autouse=True)
def functions(spark, tmp_path_factory):
    folder = tmp_path_factory.mktemp("expressions")
    for part in range(2):
        ids = range(part * ROWS // 2, (part + 1) * ROWS // 2)
        columns = {
            "id": ids,
            "k": [None if row % 11 == 0 else row % 7 for row in ids],
            "s": [None if row % 13 == 0 else f"word {row % 5}" for row in ids],
            "xs": [[row, None, row % 3][: row % 4] for row in ids],
        }
        write(folder / "t" / f"{part}.parquet", columns, row_group_size=40)
    spark.read.parquet(str(folder / "t")).createOrReplaceTempView("t")
    spark.read.parquet(
        write(folder / "d.parquet", {"dk": [0, 1, 1, 2, 5], "n": range(5)})
    ).createOrReplaceTempView("d")
    users = spark._jvm.firesteel.testing.UsersFunctions
    users.register(spark._jsparkSession)
    return users


@pytest.mark.every_line
@pytest.mark.parametrize(
    ("query", "native"),
    [
        (
            "SELECT id + 1, soundex(s), transform(xs, x -> soundex(s || x)), to_json(struct(xs, s)) FROM t",
            "Project",
        ),
        (
            "SELECT id FROM t WHERE k > 1 AND s RLIKE '[13](?!x)' "
            "OR exists(xs, x -> soundex(string(x)) IS NULL)",
            "Filter",
        ),
        (
            "SELECT soundex(s), sum(find_in_set(s, 'word 1')), max(mask(s)) FILTER (WHERE k > 2) "
            "FROM t GROUP BY 1",
            "Aggregate",
        ),
        (
            "SELECT id, n FROM t JOIN d ON find_in_set(s, 'word 1,word 2') = find_in_set(string(dk), '5,1')",
            "Join",
        ),
        ("SELECT id, n FROM t LEFT JOIN d ON k = dk AND find_in_set(s, 'word 1,word 2') < n", "Join"),
        ("SELECT id FROM t SORT BY mask(s)", "Sort"),
        ("SELECT id FROM t ORDER BY soundex(array_join(xs, 'x', 'none')), id", ("Sort", "Shuffle")),
        ("SELECT /*+ REPARTITION(3, s) */ id, soundex(s) FROM t", "Shuffle"),
        ("SELECT id, format_number(id, 2), (SELECT max(md5(s)) FROM t) RLIKE s FROM t", "Project"),
        (f"SELECT {'abs(' * 70}id{')' * 70} FROM t", "Project"),
    ],
)
def test_expression_without_a_kernel(spark, query, native):
    assert_parity(spark, query, native=native, fails=False)


@pytest.mark.parametrize(
    "calls",
    [
        """count(*) FILTER (WHERE k <> 0 AND 10 div k > 1 AND s RLIKE '1'),
           count(*) FILTER (WHERE k <> 0 AND 10 div k > 2 AND s RLIKE '2')""",
        "sum(id) FILTER (WHERE k <> 0 AND crc32(string(10 div k)) > 1 AND crc32(string(10 div k)) < 3e9)",
    ],
)
def test_filter_of_an_aggregate_keeps_its_guard(spark, calls):
    assert_parity(spark, f"SELECT {calls} FROM t", native="Aggregate", fails=False)


@pytest.mark.parametrize("value", ["rand(1)", "monotonically_increasing_id()", "spark_partition_id()"])
def test_seeded_value_in_a_lambda(spark, value):
    assert_parity(spark, f"SELECT id, transform(xs, x -> x + {value}) FROM t", native="Project", fails=False)


@either_way
@pytest.mark.parametrize("value", ["rand(1)", "monotonically_increasing_id()"])
def test_seeded_value_in_the_result_of_an_aggregate(spark, value):
    query = f"SELECT s, max(s), {value} AS r FROM t GROUP BY s ORDER BY r"
    assert "its seeded random value or row id depends on" in assert_parity(spark, query, ordered=True).plan


@pytest.mark.parametrize(
    ("query", "fails"),
    [
        ("SELECT CASE WHEN id < 0 THEN raise_error(s) ELSE id END FROM t", False),
        ("SELECT id FROM t WHERE id >= 0 OR assert_true(id < 0) IS NULL", False),
        ("SELECT regexp_replace(nullif(s, s), string(1 div (id - id)), '') FROM t", False),
        ("SELECT assert_true(id % 150 < 20) FROM t LIMIT 3", False),
        ("SELECT assert_true(id <> 170) FROM t", True),
    ],
)
def test_only_the_rows_that_reach_it_can_fail(spark, query, fails):
    with conf(spark, {"spark.sql.ansi.enabled": True, "spark.sql.files.minPartitionNum": 1}):
        assert_parity(spark, query, native="Filter" if "WHERE" in query else "Project", fails=fails)


def test_column_that_can_fail_is_not_computed_for_an_expression_that_skips_it(spark):
    def query():
        risky = spark.table("t").selectExpr("k", "s", "string(1 div (id % 13)) AS pattern")
        joined = risky.join(f.broadcast(spark.table("d")), f.col("k") == f.col("dk"))
        return joined.selectExpr("regexp_replace(s, pattern, '')")

    with conf(spark, {"spark.sql.ansi.enabled": True}):
        assert "column pattern can fail" in assert_parity(spark, query, fails=False).plan


def calls_of(spark, functions, query, settings):
    functions.takeCalls()
    with conf(spark, settings):
        answer(spark, query)
    return functions.takeCalls()


@pytest.mark.every_line
@pytest.mark.parametrize("generated", [True, pytest.param(False, marks=pytest.mark.full)])
@pytest.mark.parametrize(
    ("query", "native"),
    [
        ("SELECT counted(k), counted(k) + 1, counted(7L), volatile(k), volatile(k) FROM t", "Project"),
        (
            "SELECT if(k > 3, counted(id), 0), if(k > 5, counted(id), 1), counted(bigint(length(s))) FROM t",
            "Project",
        ),
        (
            "SELECT id FROM t WHERE id % 2 = 0 AND counted(k) > 1 AND id % 3 = 0 AND volatile(id) > 9",
            "Filter",
        ),
        ("SELECT transform(xs, x -> counted(x)) a, exists(xs, x -> volatile(id) > x) b FROM t", "Project"),
        ("SELECT id FROM t WHERE counted(k) > 1 AND counted(k) < 5", "Scan"),
        (
            "SELECT counted(k), sum(counted(id)), avg(counted(id)), count(counted(k)) FROM t GROUP BY 1",
            "Aggregate",
        ),
        ("SELECT k, counted(count(*)), counted(count(*)) + 1 FROM t GROUP BY 1", "Aggregate"),
        (
            "SELECT k, collect_list(counted(id)), median(counted(k)), sum(counted(7L)) FROM t GROUP BY 1",
            "Aggregate",
        ),
        ("SELECT k, collect_list(counted(id)), median(counted(id)) FROM t GROUP BY 1", "Scan"),
        ("SELECT stddev(counted(id)), sum(counted(id)) FILTER (WHERE k > 1) FROM t", "Scan"),
        ("SELECT id, n FROM t JOIN d ON k = dk AND counted(id + n) % 2 = 0", "Join"),
        ("SELECT /*+ MERGE(d) */ id, n FROM t FULL JOIN d ON k = dk AND counted(id + n) % 2 = 0", "Join"),
        ("SELECT /*+ BROADCAST(d) */ id, n FROM t LEFT JOIN d ON counted(k) = dk", "Join"),
        ("SELECT id, n FROM t LEFT JOIN d ON int(k) = int(dk) AND int(counted(id)) = int(n)", "Scan"),
        ("SELECT /*+ MERGE(d) */ id, n FROM t JOIN d ON counted(k) = dk", "Scan"),
        ("SELECT id FROM t SEMI JOIN d ON k = dk AND counted(id + n) % 2 = 0", "Scan"),
        ("SELECT id FROM t ORDER BY counted(id) LIMIT 3", "Scan"),
        ("SELECT counted(k) FROM (SELECT * FROM t ORDER BY id LIMIT 30)", "TopK"),
        ("SELECT count(*), max(c) FROM (SELECT counted(id) c FROM t LIMIT 3)", "Scan"),
        ("SELECT c FROM (SELECT counted(id) c FROM t) TABLESAMPLE (20 PERCENT) REPEATABLE (1)", "Scan"),
        ("SELECT counted(id), 10 div (id - 200) FROM t WHERE id <> 200", "Project"),
    ],
)
def test_function_runs_as_often_as_in_spark(spark, functions, query, native, generated):
    with conf(spark, {"spark.sql.codegen.wholeStage": generated}):
        want = calls_of(spark, functions, query, STOCK)
        assert_parity(spark, query, native=native, fails=False)
        assert functions.takeCalls() == 2 * want > 0


def test_function_is_not_run_ahead_of_a_reader_that_stops(spark, functions):
    frame = spark.sql("SELECT counted(id) FROM t")
    functions.takeCalls()
    frame._jdf.rdd().first()
    assert functions.takeCalls() == 1


def test_exception_arrives_unchanged_and_nothing_runs_twice(spark, functions):
    query = "SELECT refusing(id) FROM t WHERE id < 100"
    got = assert_parity(spark, query, native="Project", fails=True)
    assert "caused by java.lang.IllegalStateException: not thirteen" in got.message
    assert calls_of(spark, functions, query, {}) == 14


def test_large_results_come_a_few_rows_at_a_time(spark, functions):
    query = """SELECT sum(length(text)), max(id)
        FROM (SELECT id, padded(volatile(600000L)) text FROM t WHERE id < 60)"""
    assert assert_parity(spark, query, native=("Project", "Aggregate")).rows == [[36_000_000, 59]]


@either_way
@pytest.mark.every_line
def test_values_that_depend_on_the_place_of_a_row(spark):
    query = """SELECT id, rand(3), rand(3) * 2 < rand(4), randn(5), if(k > 2, rand(6), 0), k + rand(7),
        monotonically_increasing_id(), spark_partition_id(), shuffle(array(1)), input_file_name(),
        input_file_block_length() FROM t WHERE id % 5 > 0 AND rand(8) < 0.9"""
    with conf(spark, {"spark.sql.parquet.columnarReaderBatchSize": 7}):
        assert_parity(spark, query, native=("Scan", "Filter", "Project"), fails=False)
        united = lambda: spark.sql(query).union(spark.sql(query.replace("0.9", "0.5"))).coalesce(1)  # noqa: E731
        assert_parity(spark, united, native=("Project", "Union"), fails=False)


@pytest.mark.every_line
def test_samples_pick_sparks_rows(spark):
    table = spark.table("t")
    assert_parity(
        spark, lambda: table.sample(fraction=0.3, seed=-5).where("k > 0"), native="Sample", ordered=True
    )
    assert_parity(spark, lambda: table.randomSplit([1.0, 2.0], 9)[1], native="Scan", ordered=True)
    got = assert_parity(spark, lambda: table.sample(True, 1.5, 1), native="Scan", ordered=True)
    assert "a sample with replacement is not supported" in got.plan


def passes_through(spark, value, text):
    """`value` goes through a join, a sort and a shuffle, in a struct and an array too."""
    query = f"""
        SELECT id, {text.format("v")}, {text.format("w.a[0]")} FROM (
          SELECT /*+ REPARTITION(2, id) */ * FROM (
            SELECT id, k, v, named_struct('a', array(v)) w FROM (SELECT *, {value} v FROM t))
          JOIN d ON k = dk SORT BY n)"""
    with conf(spark, SHUFFLED | {AQE: False}):
        assert_parity(spark, query, native=("Project", "Join", "Shuffle"), fails=False)


@pytest.mark.every_line
def test_calendar_intervals_pass_through(spark):
    passes_through(spark, "make_interval(k, 1, 0, int(id), 0, 0, 1.5)", "string({})")


@needs_spark_4
@pytest.mark.every_line
def test_variants_and_collated_strings_pass_through(spark):
    passes_through(spark, "parse_json(if(id % 9 = 0, NULL, to_json(struct(k, xs))))", "to_json({})")
    passes_through(spark, "s COLLATE UTF8_LCASE", "{} = 'WORD 1'")
    keyed = "SELECT count(*) FROM t GROUP BY if(id % 2 = 0, upper(s), s) COLLATE UTF8_LCASE"
    assert "a key holds the type" in assert_parity(spark, keyed, native="Scan").plan


def test_ml_vectors_pass_through(spark, tmp_path):
    from pyspark.ml.functions import array_to_vector, vector_to_array

    vectors = spark.table("t").select("id", "k", array_to_vector(f.array(f.col("id") / 2)).alias("v"))
    read = reader(spark, save(vectors, tmp_path / "vectors"))

    def query():
        moved = read().repartition(2, "k").sortWithinPartitions("id")
        return moved.select(
            "id", "v", vector_to_array(f.when(f.col("k") > 2, f.col("v")).otherwise(f.col("v")))
        )

    assert_parity(spark, query, native=("Scan", "Project", "Shuffle", "Sort"), fails=False)


def test_costly_column_is_computed_once_for_several_grouping_keys(spark):
    """Stock Spark 4.1 parses once or three times, by the ids that its columns happen to get."""
    query = """SELECT p.a, p.b, max(p.c)
        FROM (SELECT from_json(s, 'a INT, b INT, c INT') p FROM t) GROUP BY 1, 2"""
    plans = [spark.sql(query)._jdf.queryExecution().optimizedPlan().toString() for _ in range(30)]
    assert {plan.count("from_json") for plan in plans} == {1}
    assert_parity(spark, query, native="Project", fails=False)


def test_setting_leaves_the_whole_operator_to_spark(spark):
    with conf(spark, {"spark.firesteel.sparkExpressions": False}):
        got = assert_parity(spark, "SELECT soundex(s) FROM t", native="Scan")
    assert "the expression soundex is not supported" in got.plan


@pytest.mark.full
def test_hive_functions():
    script = """
        spark.range(0, 50, 1, 2).selectExpr("id", "concat('a b', id) s").write.parquet("t")
        for name, kind in {"code": "UDFAscii", "capital": "generic.GenericUDFInitCap"}.items():
            spark.sql(f"CREATE TEMPORARY FUNCTION {name} AS 'org.apache.hadoop.hive.ql.udf.{kind}'")
        query = "SELECT id, capital(s), code(s) FROM parquet.t WHERE capital(s) <> 'A B7'"
        support.assert_parity(spark, query, native=("Filter", "Project"), fails=False)
    """
    run_in_child(script, {"spark.sql.catalogImplementation": "hive"})
