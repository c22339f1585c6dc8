"""Small data sets for these tests."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq


def write_files(folder, files, **options):
    """`files` maps a name, without its suffix, to the file's columns."""
    for name, columns in files.items():
        path = folder / f"{name}.parquet"
        path.parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table(columns), path, **options)
    return str(folder)


def vectors(matrix):
    rows, dim = matrix.shape
    return pa.ListArray.from_arrays(pa.array(np.arange(rows + 1, dtype=np.int32) * dim), matrix.ravel())


def floats(rows):
    return pa.array(rows, pa.list_(pa.float32()))
