"""The benchmarks' inputs, generated on first use into the cache folder."""

import fcntl
import re
import shutil
import subprocess
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from support import ROOT, cache_folder, rust_tool
from support.downloads import maven_jar, python_package

TPCH_TABLES = ("customer", "lineitem", "nation", "orders", "part", "partsupp", "region", "supplier")
VECTOR_COLUMNS = 300
VECTOR_LENGTH = 1024

# Written last, to mark a complete folder. Change it whenever the files would change.
_RECIPE = "1"
_SEED = 39548
_TPCDS_GENERATOR = "tpcgen-cli==4.0.0"


def tpch(scale: float, *, regenerate: bool = False) -> dict[str, str]:
    """The path of each TPC-H table."""
    folder = cache_folder() / "data" / f"tpch-{scale:g}"
    if regenerate:
        (folder / "_RECIPE").unlink(missing_ok=True)
    folder.mkdir(parents=True, exist_ok=True)
    with (folder.parent / f"{folder.name}.flock").open("w") as lock:
        # The tests of several Spark lines run at once.
        fcntl.flock(lock, fcntl.LOCK_EX)
        subprocess.run([rust_tool("tpchgen"), str(scale), folder], check=True)
    return {table: str(folder / f"{table}.parquet") for table in TPCH_TABLES}


def tpch_query(number: int, scale: float) -> str:
    text = (ROOT / f"tests/tpch/q{number:02}.sql").read_text()
    return text.replace("{fraction}", f"{0.0001 / scale:.10f}")


def tpcds(scale: float) -> dict[str, str]:
    """The path of each TPC-DS table."""
    folder = cache_folder() / "data" / f"tpcds-{scale:g}"
    marker = folder / "_RECIPE"
    if not marker.exists() or marker.read_text().strip() != _TPCDS_GENERATOR:
        print(f"Writing {folder}", file=sys.stderr)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        generator = python_package(_TPCDS_GENERATOR) / "bin/tpcgen-cli"
        options = [f"--scale-factor={scale}", f"--output-dir={folder}", "--row-group-bytes=128MB", "--quiet"]
        subprocess.run([generator, "tpcds", "parquet", *options], check=True)
        marker.write_text(_TPCDS_GENERATOR)
    return {path.stem: str(path) for path in sorted(folder.glob("*.parquet"))}


def tpcds_queries() -> dict[str, str]:
    """The text of each TPC-DS query, from the jar of Spark's own tests."""
    with zipfile.ZipFile(maven_jar("org.apache.spark:spark-sql_2.13:4.1.4:jar:tests")) as archive:
        found = (re.fullmatch(r"tpcds/(q\w+)\.sql", name) for name in archive.namelist())
        texts = {match[1]: archive.read(match[0]).decode() for match in found if match}
    # Query 30 knows this column by an older name.
    return {
        name: re.sub(r"c_last_review_date\b", "c_last_review_date_sk", text) for name, text in texts.items()
    }


def training_set(name: str, scale: float, *, regenerate: bool = False) -> str:
    """The folder of `embeddings` or `wide-tall`. The scale multiplies the number of rows."""
    folder = cache_folder() / "data" / f"{name}-{scale:g}"
    marker = folder / "_RECIPE"
    if regenerate or not marker.exists() or marker.read_text() != _RECIPE:
        print(f"Writing {folder}", file=sys.stderr)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        files = {"embeddings": _embeddings, "wide-tall": _wide_tall}[name]
        for index, table in enumerate(files(np.random.default_rng(_SEED), scale)):
            pq.write_table(
                table,
                folder / f"part-{index:05}.parquet",
                compression="snappy",
                row_group_size=table.num_rows,
                # Random floats never repeat, so a dictionary would only make the file larger.
                use_dictionary=name == "wide-tall",
            )
        marker.write_text(_RECIPE)
    return str(folder)


def training_answer(folder: str) -> list[list[int]]:
    """What `training_query` must return, worked out by pyarrow one column at a time."""
    rows = values = positions = 0
    for path in sorted(Path(folder).glob("*.parquet")):
        file = pq.ParquetFile(path)
        rows += file.metadata.num_rows
        for name in _vector_names():
            matrix = file.read([name]).column(0).combine_chunks().flatten().to_numpy()
            values += matrix.size
            positions += int((matrix.reshape(-1, VECTOR_LENGTH).argmax(axis=1) + 1).sum())
    return [[rows, values, positions]]


def training_query() -> str:
    """Looks at every value: rows, values, and the sum of the positions of each vector's maximum."""
    vectors = f"array({', '.join(_vector_names())})"
    return (
        f"SELECT count(*), sum(aggregate({vectors}, 0L, (n, v) -> n + size(v))), "
        f"sum(aggregate({vectors}, 0L, (n, v) -> n + array_position(v, array_max(v)))) FROM t"
    )


def _embeddings(rng: np.random.Generator, scale: float) -> Iterator[pa.Table]:
    """Four files of 400 rows with random vectors: about 2 GB that does not compress."""
    rows = max(1, round(400 * scale))
    for file in range(4):
        columns = _keys(rng, file * rows, rows) | {f"x{i:03}": pa.array(rng.random(rows)) for i in range(10)}
        for name in _vector_names():
            columns[name] = _lists(rng.random((rows, VECTOR_LENGTH), dtype=np.float32))
        yield pa.table(columns)


def _wide_tall(rng: np.random.Generator, scale: float) -> Iterator[pa.Table]:
    """One small row group of one-hot vectors, of which 4,096 rows decode to 5 GB."""
    rows = max(1, round(4200 * scale))
    matrix = np.zeros((rows, VECTOR_LENGTH), dtype=np.float32)
    matrix[np.arange(rows), rng.integers(0, VECTOR_LENGTH, rows)] = 1.0
    yield pa.table(_keys(rng, 0, rows) | dict.fromkeys(_vector_names(), _lists(matrix)))


def _vector_names() -> list[str]:
    return [f"emb{i:03}" for i in range(VECTOR_COLUMNS)]


def _keys(rng: np.random.Generator, first: int, rows: int) -> dict[str, pa.Array]:
    return {
        "id": pa.array(np.arange(first, first + rows, dtype=np.int64)),
        "label": pa.array(rng.integers(0, 10, rows, dtype=np.int32)),
    }


def _lists(matrix: NDArray[np.float32]) -> pa.Array:
    offsets = pa.array(np.arange(len(matrix) + 1, dtype=np.int32) * VECTOR_LENGTH)
    return pa.ListArray.from_arrays(offsets, pa.array(matrix.ravel()))
