"""Memory does not grow with the size of a row group."""

import numpy as np
import pyarrow as pa
import pytest

from spark.helpers import assert_nothing_held, write
from support import answer, assert_native, native_memory
from support.session import native_library

pytestmark = pytest.mark.full


def test_incompressible_2_gb_row_group_reads_in_256_mb(spark, tmp_path):
    rows = 2**26
    random = np.random.default_rng(2)
    columns = {name: random.integers(-(2**63), 2**63 - 1, rows) for name in "abcd"}
    expected = [int(np.bitwise_xor.reduce(values)) for values in columns.values()]
    path = write(tmp_path / "t.parquet", pa.table(columns), row_group_size=rows, use_dictionary=False)
    del columns
    assert (tmp_path / "t.parquet").stat().st_size > 2**31

    native_library(spark, "resetPeak")
    result = answer(spark, f"SELECT bit_xor(a), bit_xor(b), bit_xor(c), bit_xor(d) FROM parquet.`{path}`")
    assert_native(result.plan)
    assert result.rows == [expected]
    assert native_memory(spark).peakHeapBytes() < 256 * 2**20


def test_column_chunk_of_over_2_gb_of_strings(spark, shared):
    path = shared / "parquet-testing/over-2gb/large_string_map.brotli.parquet"
    result = answer(spark, f"SELECT octet_length(map_keys(arr)[0]) FROM parquet.`{path}`")
    assert_native(result.plan)
    if result.error:
        assert path.name in result.message
        assert "`arr" in result.message or "Raise spark.firesteel.memory" in result.message
    else:
        assert result.rows == [[2**30]] * 2
    assert_nothing_held(spark)
