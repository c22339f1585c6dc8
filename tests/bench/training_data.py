"""The data sets of `scripts/bench training`, written once into the cache folder."""

import shutil
import sys
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from bench import datasets
from support import cache_folder

TALL_DIM = 768


def folder_of(name: str, scale: float) -> str:
    """The scale multiplies the number of rows, or for `many` that of the files."""
    if name == "embeddings":
        return datasets.training_set(name, scale)
    folder = cache_folder() / "data" / f"{name}-{scale:g}"
    if not (folder / "_SUCCESS").exists():
        print(f"Writing {folder}", file=sys.stderr)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        for index, table in enumerate({"tall": _tall, "many": _many}[name](np.random.default_rng(1), scale)):
            path = folder / f"part-{index:05}.parquet"
            pq.write_table(table, path, compression="snappy", row_group_size=len(table), use_dictionary=False)
        (folder / "_SUCCESS").touch()
    return str(folder)


def _tall(random: np.random.Generator, scale: float) -> Iterator[pa.Table]:
    """Four files of 125,000 vectors, of which 5% are NULL: about 1.5 GB."""
    rows = max(1, round(125_000 * scale))
    for file in range(4):
        is_null = random.random(rows) < 0.05
        matrix = random.random((rows - int(is_null.sum()), TALL_DIM), np.float32)
        keys = {"id": np.arange(rows) + file * rows, "label": random.integers(0, 10, rows, np.int32)}
        yield pa.table(keys | {"emb": _lists(matrix, is_null)})


def _many(random: np.random.Generator, scale: float) -> Iterator[pa.Table]:
    """1,113 files of two rows and 400 columns. `score` is null-typed in every tenth, and else 1."""
    for file in range(max(2, round(1113 * scale))):
        score = pa.nulls(2) if file % 10 == 0 else np.ones(2)
        columns = {
            "id": np.arange(2) + file * 2,
            "label": random.integers(0, 10, 2, np.int32),
            "score": score,
        }
        columns |= {f"x{i:03}": random.random(2) for i in range(97)}
        for i in range(300):
            columns[f"emb{i:03}"] = _lists(random.random((2, 8), np.float32), np.zeros(2, bool))
        yield pa.table(columns)


def _lists(matrix: NDArray[np.float32], is_null: NDArray[np.bool_]) -> pa.Array:
    offsets = np.concatenate(([0], np.cumsum(~is_null) * matrix.shape[1])).astype(np.int32)
    return pa.ListArray.from_arrays(offsets, matrix.ravel(), mask=pa.array(is_null))
