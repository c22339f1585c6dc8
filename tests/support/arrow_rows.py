"""pyarrow's reading of a file, in the form of `support.plain`: a second opinion where Spark has none."""

import json
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from support.answers import plain

_NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}


def arrow_rows(path: Path) -> list[Any]:
    table = pq.ParquetFile(path, coerce_int96_timestamp_unit="us").read()
    return [list(row) for row in zip(*([_value(cell) for cell in column] for column in table), strict=True)]


def _value(cell: pa.Scalar) -> Any:
    kind = cell.type
    if not cell.is_valid:
        return None
    if pa.types.is_map(kind):
        return sorted((_value(entry) for entry in cell.values), key=json.dumps)
    if pa.types.is_struct(kind):
        return [_value(cell[index]) for index in range(kind.num_fields)]
    if pa.types.is_nested(kind):
        return [_value(item) for item in cell.values]
    if pa.types.is_timestamp(kind):
        return cell.value * _NANOSECONDS[kind.unit] // 1000
    if pa.types.is_date32(kind):
        return cell.value
    if pa.types.is_uint64(kind):
        return str(cell.as_py())  # Spark reads it as a decimal
    return plain(cell.as_py())
