"""Runs each `sh`, `python` and `sql` block of the manual, and follows its links.

A `text` block right after an example is its output: each of its lines must be printed, with any
times, ratios and shares.
"""

import re
import sys
from dataclasses import dataclass

import pytest

from support import ROOT
from support.user import IS_NATIVE

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLE = re.compile(r"(?ms)^```(sh|python|sql)\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?")
IN_SQL = """
import firesteel, sys
from pyspark.sql import SparkSession
spark = firesteel.enable(SparkSession.builder).getOrCreate()
for statement in filter(str.strip, sys.argv[1].split(";")):
    spark.sql(statement).show(truncate=False)
"""


@dataclass
class Example:
    name: str
    language: str
    code: str
    output: str


EXAMPLES = [
    Example(f"{page.name}-{number}", *parts)
    for page in PAGES
    for number, parts in enumerate(EXAMPLE.findall(page.read_text()))
]


def without_timings(text):
    return re.sub(r" *[\d.]+(%|x\b| s\b)", r" N\1", text)


def test_there_are_examples_in_each_language():
    assert {example.language for example in EXAMPLES} == {"sh", "python", "sql"}


# Each starts a Spark of its own, so only the README's first is quick.
@pytest.mark.parametrize(
    "example",
    [EXAMPLES[0], *(pytest.param(example, marks=pytest.mark.full) for example in EXAMPLES[1:])],
    ids=lambda example: example.name,
)
def test_example(request, user, spark_line, example):
    if example.language == "sh" and spark_line != "4.1":
        pytest.skip("the commands name the jar for Spark 4.1")
    (user.folder / "dist").symlink_to(ROOT / "dist")
    needs_torch = "torch" in example.code
    python, path = request.getfixturevalue("with_torch") if needs_torch else (sys.executable, ROOT / "python")
    command = {
        "sh": ["bash", "-euc", example.code],
        "python": [python, "-c", example.code],
        "sql": [sys.executable, "-c", IN_SQL, example.code],
    }[example.language]
    printed = user.run(command, f"{IS_NATIVE};\n", PYTHONPATH=str(path)).stdout
    if example.code.startswith("spark-sql"):
        assert "native=true" in printed
    expected = without_timings(example.output).splitlines()
    assert [line for line in expected if line not in without_timings(printed)] == [], printed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r'\]\((?!https?:|")([^)#]*)#?([^)]*)\)', page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)$", target.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", it.lower()).replace(" ", "-") for it in headings]
