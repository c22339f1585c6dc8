"""Reports call each function that Spark evaluates by a name that SQL knows."""

import pytest
from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException

from support.examples import documented, function_names


@pytest.mark.full
def test_every_function_has_its_sql_name(spark):
    jvm, functions = spark._jvm, set(function_names(spark))
    replace = jvm.org.apache.spark.sql.catalyst.optimizer.ReplaceExpressions.apply
    causes = getattr(getattr(jvm.firesteel.spark.expr, "Cause$"), "MODULE$").within
    named = {}
    for function in functions:
        for example in list(documented(spark, function))[:1]:
            try:
                plan = replace(spark.sql(example.sql)._jdf.queryExecution().analyzed())
            except (PySparkException, Py4JJavaError):
                continue
            if plan.nodeName() == "Project" and plan.child().nodeName() == "OneRowRelation":
                found = causes(plan.projectList())
                found = [found.apply(at) for at in range(found.size())]
                named[function] = {it.name() for it in found if "as a whole" not in it.reason()}
    assert len(named) > 300
    # A later rule of Spark's optimizer removes these.
    known = functions | {"with", "commonexpressiondef", "commonexpressionref"}
    assert {function: names - known for function, names in named.items() if names - known} == {}
