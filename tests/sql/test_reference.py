"""The tables in docs/operators.md come from the code. FIRESTEEL_UPDATE_DOCS=1 rewrites them."""

import os
import re

import support

PAGE = support.ROOT / "docs" / "operators.md"
OPERATORS = support.ROOT / "jvm/spark/src/main/scala/firesteel/spark/planner/OperatorSupport.scala"


def operators():
    """From the cases of `kindOf`, which give each class the name in its setting."""
    cases = re.search(r"(?s)def kindOf\(.*?\n  }", OPERATORS.read_text())[0]
    kinds = {}
    for classes, name in re.findall(r'(?s)case (.*?)=>\s*"(\w+)"', cases):
        kinds.setdefault(name, []).extend(f"`{kind}`" for kind in re.findall(r"(\w+)Exec\b", classes))
    rows = [f"| {', '.join(classes)} | `{name}` |\n" for name, classes in kinds.items()]
    return "| Spark's operators | Name |\n|---|---|\n" + "".join(rows)


def expressions(spark):
    loader = spark._jvm.org.apache.spark.SparkEnv.get().serializer().defaultClassLoader().get()
    return loader.loadClass("firesteel.spark.expr.Reference").getMethod("markdown", None).invoke(None, None)


def test_the_tables_are_current(spark):
    tables = {"operators": operators(), "expressions": expressions(spark)}
    current, sections = re.subn(
        r"(?s)(<!-- generated: (\w+) -->\n).*?(<!-- end -->)",
        lambda section: f"{section[1]}\n{tables[section[2]]}\n{section[3]}",
        PAGE.read_text(),
    )
    assert sections == len(tables)
    if os.environ.get("FIRESTEEL_UPDATE_DOCS"):
        PAGE.write_text(current)
    assert PAGE.read_text() == current, "run this test with FIRESTEEL_UPDATE_DOCS=1"
