"""Tables in the docs that come from the code. FIRESTEEL_UPDATE_DOCS=1 rewrites them."""

import os
import re

import pytest

import support


@pytest.mark.skipif(support.spark_line() == "3.5", reason="the manual names the operators of Spark 4")
@pytest.mark.parametrize(("name", "tables"), [("operators.md", 2), ("configuration.md", 1)])
def test_the_tables_are_current(spark, name, tables):
    page = support.ROOT / "docs" / name
    reference = spark._jvm.firesteel.spark.report.Reference
    current, sections = re.subn(
        r"(?s)(<!-- generated: (\w+) -->\n).*?(<!-- end -->)",
        lambda section: f"{section[1]}\n{getattr(reference, section[2])()}\n{section[3]}",
        page.read_text(),
    )
    assert sections == tables
    if os.environ.get("FIRESTEEL_UPDATE_DOCS"):
        page.write_text(current)
    assert page.read_text() == current, "run this test with FIRESTEEL_UPDATE_DOCS=1"
