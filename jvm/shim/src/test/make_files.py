"""Writes the Parquet files in resources/, with pyarrow. Columns.java states the same values."""

from collections.abc import Callable
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

ROWS = 100
POINT = pa.struct([("x", pa.int32()), ("label", pa.string())])
VARIANT = pa.struct([pa.field("value", pa.binary(), False), pa.field("metadata", pa.binary(), False)])


def word(row: int) -> str:
    return ["", "spark", "fïre🔥"][row % 3]


def point(row: int) -> dict[str, object]:
    return {"x": row if row % 2 else None, "label": word(row)}


COLUMNS: dict[str, tuple[pa.DataType, Callable[[int], object]]] = {
    "nothing": (pa.null(), lambda row: None),
    "boolean": (pa.bool_(), lambda row: row % 3 == 0),
    "byte": (pa.int8(), lambda row: row - 50),
    "short": (pa.int16(), lambda row: row * -300),
    "int": (pa.int32(), lambda row: row),
    "long": (pa.int64(), lambda row: -row << 40),
    "float": (pa.float32(), lambda row: row / 4),
    "double": (pa.float64(), lambda row: row / 3),
    "narrow": (pa.decimal128(18, 2), lambda row: Decimal(f"{(row - 50) << 50}e-2")),
    "wide": (pa.decimal128(38, 2), lambda row: Decimal(f"{((row - 50) << 100) + row}e-2")),
    "string": (pa.string(), word),
    "binary": (pa.binary(), lambda row: bytes([0, 255, row])),
    "date": (pa.date32(), lambda row: row * 100),
    "timestamp": (pa.timestamp("us", "UTC"), lambda row: row << 44),
    "local": (pa.timestamp("us"), lambda row: row << 43),
    "months": (pa.int32(), lambda row: -row),
    "duration": (pa.int64(), lambda row: row << 33),
    "time": (pa.time64("us"), lambda row: row * 1000),
    "list": (pa.list_(pa.int32()), lambda row: [row, None, -row][: row % 4]),
    "map": (pa.map_(pa.string(), pa.int64()), lambda row: [("a", row), ("b", None)][: row % 3]),
    "struct": (POINT, point),
    "deep": (pa.list_(pa.list_(POINT)), lambda row: [[point(row), None], None, []][: row % 4]),
    "variant": (VARIANT, lambda row: {"value": bytes([12, row]), "metadata": bytes([1, 0, 0])}),
    "ancient_date": (pa.date32(), lambda row: -200_000 - row),
    "ancient_time": (pa.timestamp("us", "UTC"), lambda row: (-1 << 55) - row),
}

table = pa.table(
    {
        name: pa.array([None if row % 7 == 6 else value(row) for row in range(ROWS)], kind)
        for name, (kind, value) in COLUMNS.items()
    }
)
for encoding in ("dictionary", "plain"):
    path = Path(__file__).parent / f"resources/{encoding}.parquet"
    pq.write_table(
        table, path, use_dictionary=encoding == "dictionary", row_group_size=60, store_schema=False
    )
