"""Tables in sessions that start with other jars: a client of S3, or releases that Firesteel does not know."""

import json

import pytest

from spark.s3_server import KEY, s3_server
from support import plugin_jar, run_in_child, spark_line
from support.downloads import maven_jar
from support.lake import coordinates, delta_jars, iceberg_jars, lake_settings

pytestmark = [
    pytest.mark.full,
    pytest.mark.skipif(not coordinates("iceberg"), reason="Iceberg has no release for this Spark"),
]


def jars_setting(*jars):
    return {"spark.jars": ",".join(map(str, [plugin_jar(), *jars]))}


def test_s3_file_io(tmp_path):
    script = """
        properties = "'write.data.path' = 's3://bucket/data', 'write.delete.mode' = 'merge-on-read'"
        spark.sql(f"CREATE TABLE ice.db.t (id BIGINT, s STRING) USING iceberg TBLPROPERTIES ({properties})")
        spark.sql("INSERT INTO ice.db.t SELECT id, md5(string(id)) FROM range(200000)")
        spark.sql("DELETE FROM ice.db.t WHERE id % 2 = 0")
        query = "SELECT count(*), max(s) FROM ice.db.t"
        print(support.assert_parity(spark, query, native="IcebergScan", fails=False).rows[0][0])
    """
    bundle = maven_jar(f"org.apache.iceberg:iceberg-aws-bundle:{coordinates('iceberg')[0].split(':')[2]}")
    with s3_server() as (endpoint, _, requests):
        # Hadoop has no client of S3 here, and only the catalog has the key.
        client = {
            "endpoint": endpoint,
            "path-style-access": "true",
            "access-key-id": KEY,
            "secret-access-key": KEY,
        }
        catalog = {f"s3.{key}": value for key, value in client.items()}
        catalog |= {"io-impl": "org.apache.iceberg.io.ResolvingFileIO", "client.region": "us-east-1"}
        settings = lake_settings(tmp_path) | jars_setting(*delta_jars(), *iceberg_jars(), bundle)
        settings |= {f"spark.sql.catalog.ice.{key}": value for key, value in catalog.items()}
        output = run_in_child(script, settings, env={"AWS_EC2_METADATA_DISABLED": "true"}).stdout
    assert output.splitlines()[-1] == "100000"
    # Iceberg's own reader asks for open ranges.
    assert any(method == "GET" and bytes_ and not bytes_.endswith("-") for method, _, bytes_ in requests)


@pytest.mark.every_line
@pytest.mark.skipif(spark_line() != "3.5", reason="these releases are for Spark 3.5")
def test_unknown_releases_read_their_own_tables(tmp_path):
    script = """
        import json
        plans = []
        for table, kind in [("d", "delta"), ("ice.db.t", "iceberg")]:
            spark.sql(f"CREATE TABLE {table} USING {kind} AS SELECT id FROM range(10)")
            frame = spark.sql(f"SELECT id FROM {table} WHERE id > 7")
            assert sorted(row.id for row in frame.collect()) == [8, 9]
            plans.append(frame._jdf.queryExecution().executedPlan().toString())
        print(json.dumps(plans))
    """
    old = ["io.delta:delta-spark_2.12:3.1.0", "io.delta:delta-storage:3.1.0"]
    old.append("org.apache.iceberg:iceberg-spark-runtime-3.5_2.12:1.6.1")
    output = run_in_child(script, lake_settings(tmp_path) | jars_setting(*map(maven_jar, old))).stdout
    for plan, library in zip(json.loads(output.splitlines()[-1]), ["Delta Lake", "Iceberg"], strict=True):
        assert "NotAccelerated" in plan
        assert library in plan
