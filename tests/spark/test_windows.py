"""Native windows and group limits give Spark's rows and errors."""

import pytest

from spark.helpers import assert_nothing_held, either_way
from support import assert_parity, conf
from support.expressions import create_table
from support.plans import count_native, count_stock

ANSI = "spark.sql.ansi.enabled"
NATIVE = ("Sort", "Window")
LONG_MAX = 2**63 - 1

ROW_FRAMES = [
    "UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING",
    "UNBOUNDED PRECEDING AND CURRENT ROW",
    "UNBOUNDED PRECEDING AND 2 PRECEDING",
    "3 PRECEDING AND 1 FOLLOWING",
    "2 FOLLOWING AND 60 FOLLOWING",
    "CURRENT ROW AND UNBOUNDED FOLLOWING",
]
AGGREGATES = [
    *(
        "count(*)",
        "count(s)",
        "sum(v)",
        "try_sum(big)",
        "avg(v)",
        "sum(m)",
        "avg(m)",
        "sum(wide)",
        "avg(wide)",
    ),
    *("sum(x)", "avg(x)", "stddev(v)", "min(x)", "max(s)", "first(s)", "last(s, true)", "first(day, true)"),
]


@pytest.fixture(scope="module", autouse=True)
def table(spark, tmp_path_factory):
    """The view `t`: partitions `g` of 1 to 200 rows, in which `o` has ties and NULLs."""
    query = f"""SELECT id, nullif(int(sqrt(id) / 3), 2) g, nullif(pmod(hash(id), 40), 7) o,
        if(id % 5 = 0, NULL, pmod(hash(id, 1), 1000) - 500) v,
        if(id % 3 = 0, NULL, concat('s', hash(id, 2))) s,
        CAST(pmod(hash(id, 3), 10000) / 100 AS DECIMAL(7, 2)) m, CAST(hash(id, 4) / 7 AS DECIMAL(30, 8)) wide,
        CASE id % 97 WHEN 1 THEN double('NaN') WHEN 2 THEN -0.0D WHEN 3 THEN 0D WHEN 4 THEN 1e20D
            ELSE pmod(hash(id, 5), 100) / 7D END x,
        if(id % 23 = 0, if(id % 2 = 0, 1, -1) * {LONG_MAX}, id) big,
        if(id % 7 = 0, NULL, date_add(DATE '2024-01-29', pmod(hash(id, 6), 70))) day,
        timestamp_seconds(1711800000 + pmod(hash(id, 7), 200000)) ts,
        if(id % 4 = 0, NULL, named_struct('a', array(id % 3, NULL), 'b', string(id % 2))) nested
        FROM range(1200)"""
    create_table(spark, "t", query, tmp_path_factory.mktemp("windows"))
    yield
    spark.catalog.dropTempView("t")
    assert_nothing_held(spark)


def over(functions, window):
    calls = ", ".join(f"{function} OVER w" for function in functions)
    return f"SELECT id, {calls} FROM t WINDOW w AS ({window})"


def check(spark, query, native=NATIVE, fails=False):
    return assert_parity(spark, query, native=native, fails=fails)


@pytest.mark.every_line
@pytest.mark.parametrize(
    "window", ["PARTITION BY g ORDER BY o DESC", "PARTITION BY x, s ORDER BY nested", "ORDER BY x"]
)
def test_ranks(spark, window):
    check(spark, over(["rank()", "dense_rank()", "percent_rank()", "cume_dist()", "count(v)"], window))


@pytest.mark.every_line
def test_numbers_and_neighbours(spark):
    functions = ["row_number()", "ntile(7)", "ntile(500)", "lag(nested)", "lead(v, 0)", "lag(v, -2, id)"]
    functions += ["lead(s, 3, 'none')", "lag(day, 150)", "lead(NULL)", "lag(7, 2)", "lag(nested, 2, nested)"]
    skipping = ["lag(s)", "lead(s, 2)", "lag(v, 3, 0)", "lead(v, 0, 1)", "lead(nested, 100)"]
    check(spark, over(functions + [f"{it} IGNORE NULLS" for it in skipping], "PARTITION BY g ORDER BY o, id"))


@pytest.mark.parametrize("frame", ROW_FRAMES)
def test_aggregates_over_rows_have_sparks_bits(spark, frame):
    picks = ["nth_value(s, 2)", "nth_value(nested, 3) IGNORE NULLS"]
    check(spark, over(AGGREGATES + picks, f"PARTITION BY g ORDER BY o, id ROWS BETWEEN {frame}"))


def test_moments_of_a_constant_over_wide_frames(spark):
    functions = ["stddev(0.9D + 0 * id)", "skewness(0.9D + 0 * id)", "var_pop(1e200D + 0 * id)"]
    functions += ["covar_pop(0.9D + 0 * id, id)", "kurtosis(0.1D + 0 * id)"]
    check(spark, over(functions, "ORDER BY int(id / 7) RANGE BETWEEN 50 PRECEDING AND 50 FOLLOWING"))


@pytest.mark.every_line
@pytest.mark.parametrize("window", ["ORDER BY id", "PARTITION BY g ORDER BY int(id / 9)"])
def test_running_sets_keep_the_order_of_sparks_table(spark, window):
    functions = ["mode(id * 3 % 40)", "mode(s)", "collect_set(v % 90)", "collect_set(string(id % 70))"]
    check(spark, over(functions, window))


@pytest.mark.parametrize("ansi", ["true", "false"])
def test_decimal_sum_comes_back_from_beyond_128_bits(spark, ansi):
    value = "CAST(if(id < 2, '9e37', '-9e37') AS DECIMAL(38, 0))"
    rows = f"(SELECT id, {value} big FROM range(0, 4, 1, 1))"
    with conf(spark, {ANSI: ansi}):
        check(spark, f"SELECT sum(big) OVER (), try_sum(big) OVER () FROM {rows}", native="Window")
        check(spark, f"SELECT sum(big) FROM {rows}", native="Aggregate")


def test_wide_frames(spark):
    functions = [
        "count(s)",
        "sum(v)",
        "try_sum(big)",
        "avg(m)",
        "sum(wide)",
        "min(x)",
        "max(s)",
        "last(s, true)",
    ]
    check(spark, over(functions, "ORDER BY id ROWS BETWEEN 700 PRECEDING AND 5 FOLLOWING"))


@pytest.mark.every_line
@pytest.mark.parametrize(
    ("order", "start", "end"),
    [
        ("o", "3 PRECEDING", "2 FOLLOWING"),
        ("o DESC NULLS FIRST", "CURRENT ROW", "5 FOLLOWING"),
        ("m DESC", "UNBOUNDED PRECEDING", "2.5 PRECEDING"),
        ("x", "0.5 PRECEDING", "1 FOLLOWING"),
        ("day NULLS LAST", "INTERVAL 1 MONTH PRECEDING", "3 FOLLOWING"),
        ("ts DESC", "INTERVAL 1440 MINUTES PRECEDING", "INTERVAL 90 MINUTES FOLLOWING"),
        ("big", "2 PRECEDING", "3 FOLLOWING"),
    ],
)
def test_ranges(spark, order, start, end):
    ends = [(start, "CURRENT ROW"), ("CURRENT ROW", end)] if "MONTH" in start else [(start, end)]
    with conf(spark, {ANSI: False, "spark.sql.session.timeZone": "Europe/Vienna"}):
        for frame in ends:
            window = f"PARTITION BY g ORDER BY {order} RANGE BETWEEN {frame[0]} AND {frame[1]}"
            check(spark, over(["count(*)", "sum(id)", "max(s)"], window))


def test_a_bound_fails_only_where_spark_compares_a_row_with_it(spark):
    def query(frame):
        rows = f"SELECT {LONG_MAX} - id AS n FROM t WHERE id < 2"
        return f"SELECT count(*) OVER (ORDER BY n RANGE BETWEEN CURRENT ROW AND {frame}) FROM ({rows})"

    with conf(spark, {ANSI: True}):
        check(spark, query("1 FOLLOWING"))
        check(spark, query("2 FOLLOWING"), native="Scan", fails=True)


@pytest.mark.parametrize("start", ["UNBOUNDED PRECEDING", "2 PRECEDING", "100 PRECEDING"])
def test_a_sum_overflows_where_sparks_does(spark, start):
    rows = f"SELECT id, if(id < 500, id, {LONG_MAX // 2}) n FROM t"
    query = f"SELECT sum(n) OVER (ORDER BY id ROWS BETWEEN {start} AND CURRENT ROW) FROM ({rows})"
    with conf(spark, {ANSI: True, "spark.sql.adaptive.enabled": False}):
        check(spark, query, fails=True)
        check(spark, f"{query} LIMIT 400")
    with conf(spark, {ANSI: False}):
        check(spark, query)


def test_several_windows_and_none(spark):
    query = """SELECT id, sum(v) OVER (), count(*) OVER (PARTITION BY s IS NULL),
        sum(is_new) OVER (PARTITION BY g ORDER BY id) FROM (
            SELECT *, if(v > lag(v) OVER (PARTITION BY g ORDER BY id), 1, 0) is_new FROM t)"""
    check(spark, query)
    with conf(spark, {"spark.sql.adaptive.enabled": False}):
        check(spark, "SELECT max(v) OVER () FROM t WHERE id * 2 = 1", native="Window")


@either_way
@pytest.mark.parametrize(
    ("function", "window"),
    [
        ("row_number", "PARTITION BY g, x ORDER BY o DESC, id"),
        ("rank", "PARTITION BY s IS NULL, nested ORDER BY o NULLS LAST"),
        ("dense_rank", "ORDER BY x DESC"),
    ],
)
def test_first_rows_of_each_key_are_chosen_before_the_sort(spark, function, window):
    running_sum = f"sum(o) OVER ({window} ROWS UNBOUNDED PRECEDING)" if function == "row_number" else "0"
    ranked = f"SELECT *, {function}() OVER ({window}) AS n, {running_sum} FROM t"
    plan = check(spark, f"SELECT * FROM ({ranked}) WHERE n <= 3", native=("Window", "GroupLimit")).plan
    assert count_native(plan, "Sort") == 1
    assert plan.index("FiresteelSort") < plan.index("unsorted")


@pytest.mark.parametrize("switch", ["window", "groupLimit", "sort", "shuffle"])
def test_group_limit_beside_sparks_operators(spark, switch):
    query = "SELECT * FROM (SELECT id, rank() OVER (PARTITION BY g ORDER BY o) n FROM t) WHERE n < 3"
    with conf(spark, {f"spark.firesteel.operator.{switch}": False}):
        plan = check(spark, query, native="Scan").plan
    assert count_stock(plan, switch[0].upper() + switch[1:])


def test_a_bound_of_38_digits_stays_with_spark(spark):
    query = over(["count(*)"], "ORDER BY CAST(id AS DECIMAL(38, 0)) RANGE 2 PRECEDING")
    assert "is not supported" in check(spark, query, native="Sort").plan
