"""CSV, JSON Lines and text files give stock Spark's rows or error, from a native scan."""

import bz2
import gzip
import random
import zlib

import pytest
from pyspark.sql import functions as f

from spark.helpers import AQE, metrics_of, needs_spark_4, nodes
from support import answer, assert_parity, conf, random_text
from support.expressions import deferred_rows
from support.seeds import chosen_seeds

LINES = 600
SEEDS = chosen_seeds() or [
    pytest.param(0, marks=pytest.mark.every_line),
    *range(1, 4),
    *(pytest.param(seed, marks=pytest.mark.full) for seed in range(4, 60)),
]
CSV_OPTIONS = {
    "sep": [";", "\t", " "],
    "escape": ['"', '"', ""],
    "quote": ["'", ""],
    "header": [True],
    "comment": ["#"],
    "nullValue": ["NA", "0"],
    "emptyValue": ["none"],
    "nanValue": ["3"],
    "ignoreLeadingWhiteSpace": [True],
    "ignoreTrailingWhiteSpace": [True],
    "unescapedQuoteHandling": ["STOP_AT_CLOSING_QUOTE", "SKIP_VALUE"],
    "columnPruning": [False],
}
JSON_OPTIONS = {"allowSingleQuotes": [False], "allowNumericLeadingZeros": [True], "encoding": ["UTF-8"]}
COMMON_OPTIONS = {"mode": ["DROPMALFORMED"], "timeZone": ["America/New_York"], "dateFormat": ["yyyy-M-d"]}

PEOPLE = "name STRING, born DATE, height DOUBLE"
SAVED = 'name,born,height\nZoë,1990-02-03,1.7\n"Li, Wei",2001-12-31,1.82\n,,\n'


def reader(spark, path, kind, schema=None, **options):
    """A function that makes a new DataFrame of the files."""
    return lambda: (spark.read.schema(schema) if schema else spark.read).load(str(path), kind, **options)


def saved(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data.encode() if isinstance(data, str) else data)
    return path


def as_bytes(frame):
    """Python would replace invalid UTF-8."""
    return frame.select([f.col(name).cast("string").cast("binary") for name in frame.columns])


def lines_left_to_spark(spark, query):
    with conf(spark, {AQE: False}):
        frame = as_bytes(query())
        frame.collect()
    return deferred_rows(frame)


@pytest.fixture
def _lenient_times(spark):
    """With Spark 3.5's default policy, one damaged time fails the query."""
    with conf(spark, {"spark.sql.legacy.timeParserPolicy": "CORRECTED"}):
        yield


@pytest.mark.usefixtures("_lenient_times")
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", ["csv", "json"])
def test_generated_and_damaged_file(spark, tmp_path, kind, seed):
    rng = random.Random(seed)
    choices = (CSV_OPTIONS if kind == "csv" else JSON_OPTIONS) | COMMON_OPTIONS
    options = {name: rng.choice(values) for name, values in choices.items() if seed and rng.random() < 0.3}
    schema = random_text.CSV_SCHEMA if kind == "csv" else random_text.JSON_SCHEMA
    lines = [
        random_text.csv_line(rng, options) if kind == "csv" else random_text.document(rng)
        for _ in range(LINES)
    ]
    data = rng.choice([b"", b"\xef\xbb\xbf"]) + rng.choice([b"\n", b"\r\n", b"\r"]).join(lines)
    read = reader(spark, saved(tmp_path / "file", data), kind, f"{schema}, _corrupt_record STRING", **options)
    names = read().columns
    # Spark's tokenizer then fails on a line whose first field is blank.
    fails = None if options.get("ignoreTrailingWhiteSpace") else False
    with conf(spark, {"spark.sql.files.maxPartitionBytes": rng.randrange(len(data) // 4, len(data) + 2)}):
        for columns in [names, ["c0", "_corrupt_record"], ["last"], rng.sample(names[:-1], 3)]:
            assert_parity(
                spark,
                lambda kept=columns: as_bytes(read().select(kept)),
                native="TextScan",
                ordered=True,
                fails=fails,
            )
        assert_parity(spark, lambda: read().groupBy().count(), native="TextScan", fails=fails)
        assert_parity(spark, lambda: as_bytes(read().where("c1 > 0")), native="TextScan", fails=fails)
    # Without a quote or an escape, the lines that have them are odd.
    if "" not in options.values() and fails is not None:
        assert 0 < lines_left_to_spark(spark, lambda: read().select("c0", "c1", "c4", "c10")) < LINES / 2


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (SAVED, {}),
        ("\ufeff" + SAVED.replace("\n", "\r\n"), {}),
        (SAVED.replace(",", ";"), {"sep": ";"}),
        ("\n\n" + SAVED.replace("\n", "\n \n") + "\n", {}),
        ("People, 2024\n\n" + SAVED, {}),
        ("# exported\n" + SAVED, {"comment": "#"}),
        (SAVED.replace("Li, Wei", "Li,\nWei"), {}),
        (SAVED.replace("1990-02-03", "2/3/1990"), {"dateFormat": "M/d/yyyy"}),
        (SAVED.encode("cp1252"), {}),
        (SAVED.encode("utf-16"), {}),
        (SAVED.replace("\n", "|"), {"lineSep": "|"}),
        ("", {}),
        ("\ufeff", {}),
    ],
    ids=range(13),
)
def test_csv_as_people_save_it(spark, tmp_path, data, options):
    read = reader(spark, saved(tmp_path / "people.csv", data), "csv", PEOPLE, header=True, **options)
    assert_parity(spark, lambda: as_bytes(read()), native="TextScan", ordered=True, fails=False)


def test_only_the_header_of_a_sound_file_goes_to_spark(spark, tmp_path):
    read = reader(spark, saved(tmp_path / "people.csv", SAVED), "csv", header=True, inferSchema=True)
    assert len(assert_parity(spark, read, native="TextScan").rows) == 3
    assert lines_left_to_spark(spark, read) == 1


@pytest.mark.every_line
@pytest.mark.parametrize(
    ("name", "pack"),
    [("a.txt", bytes), ("a.gz", gzip.compress), ("a.bz2", bz2.compress), ("a.deflate", zlib.compress)],
)
def test_compressed_files_partition_columns_and_metadata(spark, tmp_path, name, pack):
    for day in range(2):
        lines = b"\xef\xbb\xbf" + b"".join(b"%d,%d\r\n" % (day, row) for row in range(20_000))
        saved(tmp_path / f"day={day}" / name, pack(lines))
    digest = "hash(*, _metadata.file_name, _metadata.file_block_start, input_file_name()) AS digest"
    with conf(spark, {"spark.sql.files.maxPartitionBytes": 30_000}):
        for read in [reader(spark, tmp_path, "text"), reader(spark, tmp_path, "csv", "a INT, b INT")]:
            assert_parity(
                spark,
                lambda read=read: read().selectExpr(digest).groupBy().sum(),
                native="TextScan",
                fails=False,
            )


@pytest.mark.every_line
@pytest.mark.parametrize("bad_row", [0, 9000])
@pytest.mark.parametrize(("kind", "line"), [("csv", "{0},{0}"), ("json", '{{"a":{0},"b":{0}}}')])
def test_failfast_raises_where_spark_does(spark, tmp_path, kind, line, bad_row):
    bad = {"csv": "-1,x", "json": '{"a":-1,"b":"x"}'}[kind]
    path = saved(
        tmp_path / "file", "\n".join(bad if row == bad_row else line.format(row) for row in range(9009))
    )
    read = reader(spark, path, kind, "a INT, b INT", mode="FAILFAST")
    assert_parity(spark, read, native="TextScan", fails=True)
    assert_parity(spark, lambda: read().limit(8999), native="TextScan", fails=bad_row == 0)
    assert_parity(spark, lambda: read().where("a = 5"), native="TextScan", fails=False)
    assert_parity(spark, lambda: read().selectExpr("sum(a)"), native="TextScan", fails=False)


def test_a_row_that_the_reader_drops_raises_no_error_in_the_filter(spark, tmp_path):
    read = reader(spark, saved(tmp_path / "t.csv", "0,1.5\n2,2.5\n"), "csv", "a INT, b DECIMAL(9, 2)")
    with conf(spark, {"spark.sql.ansi.enabled": True}):
        result = assert_parity(
            spark, lambda: read().where("4 div a = 2 AND b > 2"), native="TextScan", fails=False
        )
    assert result.rows == [[2, "2.50"]]


@pytest.mark.every_line
def test_sparks_own_checks_apply(spark, spark_line, tmp_path):
    path = saved(tmp_path / "people.csv", SAVED)
    misnamed = reader(spark, path, "csv", PEOPLE.replace("born", "died"), header=True, enforceSchema=False)
    assert_parity(spark, misnamed, native="TextScan", fails=True)
    corrupt = reader(spark, path, "csv", f"{PEOPLE}, _corrupt_record STRING")
    is_refused = spark_line != "3.5"
    assert_parity(spark, lambda: corrupt().select("_corrupt_record"), native="TextScan", fails=is_refused)


@pytest.mark.parametrize("ignores", [True, False])
def test_truncated_gzip_file(spark, tmp_path, ignores):
    packed = gzip.compress(b"".join(b"%d\n" % row for row in range(100_000)))
    read = reader(
        spark, saved(tmp_path / "a.gz", packed[:100_000]), "csv", "a INT", ignoreCorruptFiles=ignores
    )
    assert_parity(spark, lambda: read().selectExpr("count(a)"), native="TextScan", fails=not ignores)


def test_file_on_a_remote_store(spark, tmp_path, slow_store):
    saved(tmp_path / "t.json", "".join(f'{{"a":{row},"b":"{"x" * 200}"}}\n' for row in range(60_000)))
    read = reader(spark, f"slow://{tmp_path}", "json", "a BIGINT")
    assert assert_parity(spark, lambda: read().selectExpr("sum(a)"), native="TextScan").rows == [[1799970000]]


@pytest.mark.parametrize(
    ("options", "schema", "reason"),
    [
        ({"multiLine": True}, PEOPLE, "the option multiLine is not supported"),
        ({"encoding": "ISO-8859-1"}, PEOPLE, "the encoding ISO-8859-1 is not supported"),
        ({"sep": "||"}, PEOPLE, "are not single, distinct ASCII characters"),
        ({"dateFormat": "d MMM yyyy"}, PEOPLE, "its dateFormat, or the legacy time parser, is not supported"),
        ({"locale": "de-DE"}, PEOPLE, "its locale is not en-US"),
        pytest.param({}, "name BINARY", "it has values of the type binary", marks=needs_spark_4),
    ],
)
def test_what_is_not_supported_stays_with_spark_and_says_why(spark, tmp_path, options, schema, reason):
    read = reader(spark, saved(tmp_path / "people.csv", SAVED), "csv", schema, **options)
    assert reason in assert_parity(spark, read, native=False, fails=False).plan


def test_json_nested_100_000_deep(spark, tmp_path):
    deep = '{"a":' + "[" * 100_000 + "]" * 100_000 + ',"b":1}'
    path = saved(tmp_path / "t.json", f'{{"b":2}}\n{deep}\n')
    assert_parity(spark, reader(spark, path, "json", "b INT"), native="TextScan", fails=False)
    values = ["get_json_object(value, '$.b')", "from_json(value, 'b INT')"]
    assert_parity(spark, lambda: reader(spark, path, "text")().selectExpr(values), native="TextScan")


@pytest.mark.full
@pytest.mark.parametrize(
    ("kind", "line"), [("text", "{}"), ("csv", "{},1"), ("json", '{{"value":"{}","n":1}}')]
)
def test_line_of_100_mb(spark, tmp_path, kind, line):
    path = saved(tmp_path / "file", "\n".join(line.format(value) for value in ["a", "x" * (100 << 20), "bc"]))
    read = reader(spark, path, kind, None if kind == "text" else "value STRING, n INT")
    with conf(spark, {"spark.sql.files.maxPartitionBytes": "16m"}):
        assert_parity(spark, lambda: read().selectExpr("length(value)"), native="TextScan")


def test_lines_of_many_rows_come_a_part_at_a_time(spark, tmp_path):
    path = saved(tmp_path / "arrays.json", ("[" + ",".join(['{"c1":1}'] * 100) + ']\n{"c1":2}\n') * 1000)
    columns = [f"c{index}" for index in range(100)]
    rows = reader(spark, path, "json", ", ".join(f"{name} DECIMAL(38, 0)" for name in columns))
    frame = rows().select(f.sum(f.coalesce(*columns)))
    assert frame.collect()[0][0] == 102_000
    (scan,) = nodes(frame, "FiresteelScanExec")
    # All of them at once take 160 MB.
    assert metrics_of(scan)["peakMemory"] < 32 << 20


@pytest.mark.every_line
def test_half_a_surrogate_pair_in_a_key_that_is_skipped(spark, tmp_path):
    path = saved(tmp_path / "keys.json", '{"a":1,"z":{"\\ude00":2}}\n{"a":2,"z":{"\\ud83d\\ude00":2}}\n')
    assert_parity(spark, reader(spark, path, "json", "a INT"), native="TextScan", fails=False)


@pytest.mark.parametrize(
    "options", [{"maxColumns": 0}, {"maxCharsPerColumn": -2}, {"unescapedQuoteHandling": "BACK_TO_DELIMITER"}]
)
def test_odd_csv_options_are_left_to_spark(spark, tmp_path, options):
    rows = reader(spark, saved(tmp_path / "odd.csv", 'a,b\n"x,y"z,2\n4,5\n'), "csv", "a STRING", **options)
    assert_parity(spark, rows, native=False)


def test_to_json_checks_a_pattern_that_no_value_needs(spark):
    query = "SELECT to_json(struct(id), map('timestampFormat', 'YYYY-MM-dd')) FROM range(3)"
    with conf(spark, {"spark.sql.legacy.timeParserPolicy": "EXCEPTION"}):
        assert answer(spark, query).error is not None
