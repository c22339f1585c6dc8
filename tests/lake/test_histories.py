"""Tables with random histories give, at every version, the rows of their library's own reader."""

import random

import pytest

from lake.tables import MERGE_ON_READ, SMALL_DELTA_SPLITS, SMALL_ICEBERG_SPLITS, check, create
from support import conf
from support.seeds import seeds

VALUES = {
    "INT": "int(nullif(hash(id, {salt}) % 50, 7))",
    "BIGINT": "hash(id, {salt}) * 1000L",
    "STRING": "if(id % 5 = 0, NULL, md5(string(id % 200 + {salt})))",
    "DOUBLE": "if(id % 41 = 0, double('NaN'), id / 7D)",
    "DECIMAL(9, 2)": "CAST(hash(id, {salt}) % 10000 / 100 AS DECIMAL(9, 2))",
    "TIMESTAMP": "timestamp_seconds(1700000000 + id * 600)",
    "ARRAY<STRING>": "if(id % 9 = 0, NULL, array_repeat(string(id), int(id % 3)))",
    "STRUCT<x: INT, y: STRING>": "if(id % 6 = 0, NULL, named_struct('x', int(id), 'y', 'why'))",
}


class History:
    """A table with the columns `id` and `p`, and others that come and go."""

    def __init__(self, spark, table, seed):
        self.spark, self.table, self.random = spark, table, random.Random(seed)
        self.is_delta = table.startswith("delta.")
        self.columns = {f"c{index}": self.random.choice(list(VALUES)) for index in range(3)}
        self.next_id, self.names, self.transforms = 0, 3, ["bucket(3, id)", "truncate(1000, id)"]
        columns = ", ".join(f"{name} {kind}" for name, kind in self.columns.items())
        create(spark, table, f"id BIGINT, p INT, {columns}", self.properties(), self.random.choice(["", "p"]))
        self.append()

    def properties(self):
        choice = self.random.choice
        if self.is_delta:
            mapping = {"delta.columnMapping.mode": choice(["name", "id"]), "delta.checkpointInterval": 3}
            return mapping | {"delta.enableDeletionVectors": choice(["true", "true", "false"])}
        version = choice([1, 2, 2, 3, 3])
        modes = choice([MERGE_ON_READ, MERGE_ON_READ, {}]) if version > 1 else {}
        return SMALL_ICEBERG_SPLITS | modes | {"format-version": version}

    def step(self):
        changes = [self.append, self.delete, self.delete, self.update, self.merge, self.compact]
        changes += [self.add_column, self.change_column, *([] if self.is_delta else [self.repartition])]
        self.random.choice(changes)()

    def rows(self, start, end):
        salt = self.random.randrange(100)
        values = [f"{VALUES[kind].format(salt=salt)} {name}" for name, kind in self.columns.items()]
        return f"SELECT id, int(nullif(id % 3, 2)) p, {', '.join(values)} FROM range({start}, {end}, 1, 1)"

    def condition(self):
        start = self.random.randrange(self.next_id)
        one_in = self.random.choice([2, 17, 300])
        return self.random.choice(
            [f"id % {one_in} = 1", f"id BETWEEN {start} AND {start + 400}", f"p = 1 AND id > {start}"]
        )

    def append(self):
        start, self.next_id = self.next_id, self.next_id + self.random.choice([3, 1500])
        self.spark.sql(f"INSERT INTO {self.table} {self.rows(start, self.next_id)}")

    def delete(self):
        self.spark.sql(f"DELETE FROM {self.table} WHERE {self.condition()}")

    def update(self):
        name, kind = self.random.choice(list(self.columns.items()))
        self.spark.sql(
            f"UPDATE {self.table} SET {name} = {VALUES[kind].format(salt=1)} WHERE {self.condition()}"
        )

    def merge(self):
        start, self.next_id = self.random.randrange(self.next_id), self.next_id + 50
        changes = f"{self.rows(start, self.next_id)} WHERE id % 4 = 0"
        self.spark.sql(
            f"""MERGE INTO {self.table} t USING ({changes}) c ON t.id = c.id
            WHEN MATCHED AND t.id % 3 = 0 THEN DELETE
            WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"""
        )

    def compact(self):
        arguments = f"table => '{self.table}', options => map('rewrite-all', 'true')"
        rewrite = f"CALL ice.system.rewrite_data_files({arguments})"
        self.spark.sql(f"OPTIMIZE {self.table}" if self.is_delta else rewrite)

    def new_name(self):
        """Often one that an earlier column had."""
        self.names += 1
        return self.random.choice([f"c{it}" for it in range(self.names) if f"c{it}" not in self.columns])

    def add_column(self):
        name, kind = self.new_name(), self.random.choice(list(VALUES))
        self.spark.sql(f"ALTER TABLE {self.table} ADD COLUMN {name} {kind}")
        self.columns[name] = kind

    def change_column(self):
        name = self.random.choice(list(self.columns))
        if self.columns[name] == "INT" and not self.is_delta:
            change, self.columns[name] = f"ALTER COLUMN {name} TYPE BIGINT", "BIGINT"
        elif len(self.columns) > 1 and self.random.random() < 0.5:
            change = f"DROP COLUMN {name}"
            del self.columns[name]
        else:
            new = self.new_name()
            change = f"RENAME COLUMN {name} TO {new}"
            self.columns = {new if old == name else old: kind for old, kind in self.columns.items()}
        self.spark.sql(f"ALTER TABLE {self.table} {change}")

    def repartition(self):
        if self.transforms:
            self.spark.sql(f"ALTER TABLE {self.table} ADD PARTITION FIELD {self.transforms.pop()}")

    def versions(self):
        if self.is_delta:
            return [row.version for row in self.spark.sql(f"DESCRIBE HISTORY {self.table}").collect()]
        return [row.snapshot_id for row in self.spark.table(f"{self.table}.snapshots").collect()]


@pytest.mark.parametrize("seed", seeds(quick=1, full=6))
@pytest.mark.parametrize("kind", ["delta", "iceberg"])
def test_every_version(spark, request, kind, seed):
    table = request.getfixturevalue(kind)
    with conf(spark, SMALL_DELTA_SPLITS):
        history = History(spark, table, seed)
        for _ in range(6):
            history.step()
        check(
            spark,
            table,
            "SELECT * FROM {}",
            f"SELECT * FROM {{}} WHERE {next(iter(history.columns))} IS NULL",
        )
        for version in history.versions():
            # Delta's first version has no file, and Spark drops its scan.
            if version != 0:
                past = f"SELECT * FROM {{}} VERSION AS OF {version}"
                check(spark, table, past, f"{past} WHERE {history.condition()}")
