"""Seeded patterns, texts and JSON documents give Spark's results, and kernels compute most of them."""

import random
import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support import conf, random_text
from support.expressions import compare
from support.seeds import chosen_seeds

ROWS = 400
SEEDS = chosen_seeds() or [
    pytest.param(0, marks=pytest.mark.every_line),
    1,
    *(pytest.param(seed, marks=pytest.mark.full) for seed in range(2, 30)),
]

REGEX_CALLS = [
    "{} RLIKE {}",
    "regexp_instr({}, {})",
    "regexp_extract({}, {}, 1)",
    "regexp_extract_all({}, {}, 0)",
    "regexp_extract_all({}, {}, 1)",
    "regexp_replace({}, {}, '<$0>')",
    "regexp_replace({}, {}, '$1\\\\$$11')",
    "split({}, {})",
    "split({}, {}, 3)",
]
REPEATED_GROUP = re.compile(r"\)([*+]|\{1,\})")
PATHS = [
    "$",
    "$.c0",
    "$.c1",
    "$.c4",
    "$.last",
    "$.last.a",
    "$.last[0]",
    "$.last[1].b",
    "$.last[*]",
    "$.last[*].a",
    "$.last[*][0]",
    "$.xs",
    "$.xs[1]",
    "$.xs[*].b",
    "$.xs[*].z.a",
    "$.m.k",
    "$['m']['k']",
    "$.s",
    "$[0].c1",
    "$[*].c1",
    "$.missing",
]


def use_texts(spark, path, texts):
    # As bytes, since some are not valid UTF-8.
    pq.write_table(pa.table({"id": range(len(texts)), "s": pa.array(texts, pa.binary())}), path)
    spark.read.schema("id BIGINT, s STRING").parquet(str(path)).createOrReplaceTempView("texts")


def literal(text):
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"


def regex_call(rng):
    call, pattern = rng.choice(REGEX_CALLS), random_text.pattern(rng)
    # Java's matcher may need time exponential in the text's length to repeat a group: hours for 30 letters.
    text = "substr(s, 1, 12)" if REPEATED_GROUP.search(pattern) else "s"
    return call.format(text, literal(pattern))


def assert_mostly_native(spark, columns, least_share, source="texts"):
    with conf(spark, {"spark.sql.variable.substitute": False}):
        outcome = compare(spark, f"SELECT id, hex(s), {', '.join(columns)} FROM {source}")
    assert outcome.answer.error is None, outcome.answer.message
    assert outcome.is_all_native, outcome.answer.plan
    assert outcome.deferred_rows <= (1 - least_share) * ROWS * len(columns)


@pytest.mark.parametrize("seed", SEEDS)
def test_regular_expressions(spark, tmp_path, seed):
    rng = random.Random(seed)
    texts = [random_text.subject(rng).encode() for _ in range(ROWS - 2)]
    use_texts(spark, tmp_path / "t.parquet", [*texts, b"a\xffb", None])
    for _ in range(3):
        columns = [regex_call(rng) for _ in range(80)]
        assert_mostly_native(spark, columns, 0.7)


@pytest.mark.parametrize("seed", SEEDS)
def test_json(spark, tmp_path, seed):
    rng = random.Random(seed)
    use_texts(spark, tmp_path / "t.parquet", [*(random_text.document(rng) for _ in range(ROWS - 1)), None])
    assert_mostly_native(spark, [f"hex(get_json_object(s, {literal(path)}))" for path in PATHS], 0.7)
    tuples = "texts LATERAL VIEW json_tuple(s, 'c0', 'c4', 'last', 'c0') AS a, b, c, d"
    assert_mostly_native(spark, ["hex(a || b || c || d)"], 0.6, tuples)
    schemas = [
        random_text.JSON_SCHEMA,
        "c1 INT, _corrupt_record STRING, c4 STRING",
        "MAP<STRING, STRING>",
        "xs ARRAY<MAP<STRING, STRING>>",
    ]
    values = [f"from_json(s, '{schema}')" for schema in schemas]
    # With Spark 3.5's default policy, one damaged time fails the query.
    settings = {
        "spark.sql.session.timeZone": "America/New_York",
        "spark.sql.legacy.timeParserPolicy": "CORRECTED",
    }
    with conf(spark, settings):
        assert_mostly_native(spark, [f"hex(to_json({value}))" for value in values], 0.5)
        assert_mostly_native(spark, [f"xxhash64({values[1]})", f"hex(string({values[0]}))"], 0.5)


@pytest.mark.every_line
@pytest.mark.parametrize("uses_icu", [True, pytest.param(False, marks=pytest.mark.full)])
def test_case_of_every_character(spark, tmp_path, uses_icu):
    """Each stands at the start of a word, within one and at its end. Few beyond 16 bits have case."""
    codes = [*range(0xD800), *range(0xE000, 0x10000), *range(0x1F000, 0x1FB00), *range(0x10000, 0x41000, 97)]
    use_texts(spark, tmp_path / "t.parquet", [f"{c}a{c}I é{c}".encode() for c in map(chr, codes)])
    with conf(spark, {"spark.sql.icu.caseMappings.enabled": uses_icu}):
        outcome = compare(spark, "SELECT upper(s) || lower(s) || initcap(s) FROM texts")
    assert outcome.is_all_native
    assert 0 < outcome.deferred_rows < len(codes)
