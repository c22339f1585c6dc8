"""One rank's batches of a DataFrame, in the process that has the Spark driver."""

from __future__ import annotations

import os
import threading
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from firesteel._columns import Column
from firesteel._options import Options, setting_for
from firesteel._rows import in_groups, shuffled
from firesteel._shares import Share, even_share, rows_of
from firesteel._stream import Stream, check_streamable

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

_VECTOR_TYPES = ("pyspark.ml.linalg.VectorUDT", "pyspark.mllib.linalg.VectorUDT")


class Source:
    def __init__(self, df: DataFrame, options: Options, for_torch: bool = False):
        check_streamable(df)
        options.check(df.columns)
        self._df = df
        self._options = options
        self._for_torch = for_torch and options.format != "arrow"
        self._dims = _DimFinder(df, options)
        self._vectors = {
            field.name
            for field in df.schema
            if f"{type(field.dataType).__module__}.{type(field.dataType).__name__}" in _VECTOR_TYPES
        }

    @cached_property
    def share(self) -> Share:
        """It takes a job to count the rows, and so is only for `even`."""
        jvm: Any = self._df.sparkSession._jvm
        ranks, by_partition = int(self._options.world_size), self._options.shard == "partitions"
        sizes = jvm.firesteel.spark.python.ShareSizes.of(self._df._jdf, ranks, by_partition)
        return even_share(list(sizes), self._options)

    def read(self, seed: int) -> Generator[Any, None, None]:
        """Record batches, or dicts of numpy arrays. `seed` matters only to a shuffle."""
        options = self._options
        share = self.share if options.even else None
        order = seed if options.shuffle else None
        streams = _Streams(
            lambda: Stream(
                self._df, int(options.rank), int(options.world_size), options.shard == "partitions", order
            )
        )

        def read_once() -> Iterable[pa.RecordBatch]:
            stream = streams.next()
            return stream if order is None else shuffled(stream, order, options.shuffle_bytes)

        rows = self._warning_if_none(read_once()) if share is None else rows_of(share, read_once)
        yield from _prefetched(self._converted(rows), streams.close)

    def _warning_if_none(self, rows: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        has_rows = False
        for batch in rows:
            has_rows |= batch.num_rows > 0
            yield batch
        if not has_rows and self._options.world_size > 1:
            warnings.warn(
                f"Rank {self._options.rank} of {self._options.world_size} got no rows.", stacklevel=2
            )

    def _column(self, field: pa.Field) -> Column:
        is_vector = field.name in self._vectors
        return Column(
            field, self._options, self._dims.find, is_mllib_vector=is_vector, for_torch=self._for_torch
        )

    def _converted(self, rows: Iterable[pa.RecordBatch]) -> Iterator[Any]:
        columns: list[Column] = []

        def convert(table: pa.Table) -> Any:
            if not columns:
                columns.extend(map(self._column, table.schema))
            pairs = zip(columns, table.columns, strict=True)
            if self._options.format == "arrow":
                arrays = [column.to_arrow(chunks) for column, chunks in pairs]
                return pa.RecordBatch.from_arrays(arrays, names=table.column_names)
            return {column.name: column.to_numpy(chunks) for column, chunks in pairs}

        return map(convert, in_groups(rows, int(self._options.batch_size), self._options.drop_last))


def with_format(batches: Generator[Any, None, None], format: str) -> Generator[Any, None, None]:
    """`batches` from `Source.read`, with tensors if the format asks for them."""
    with closing(batches):
        if format != "torch":
            yield from batches
            return
        tensor = import_module("torch").from_numpy
        for batch in batches:
            yield {
                name: tensor(array) if array.dtype.kind in "biuf" else array for name, array in batch.items()
            }


def _prefetched(items: Iterator[Any], stop: Callable[[], None]) -> Iterator[Any]:
    """Makes the next batch on another thread, while the caller works on this one."""
    thread = ThreadPoolExecutor(1, "firesteel-batches")
    try:
        coming = thread.submit(next, items, None)
        while (batch := coming.result()) is not None:
            coming = thread.submit(next, items, None)
            yield batch
    finally:
        stop()
        thread.shutdown(wait=False)


class _Streams:
    """The query's runs, one after another. The first starts on the caller's thread, in its job group."""

    def __init__(self, start: Callable[[], Stream]):
        self._start = start
        self._owner = os.getpid()
        self._lock = threading.Lock()
        self._current = start()
        self._is_read = False
        self._is_closed = False

    def next(self) -> Stream:
        with self._lock:
            if self._is_read and not self._is_closed:
                self._current.close()
                self._current = self._start()
            self._is_read = True
            return self._current

    def close(self) -> None:
        # A forked process may collect its copy of a loop that was left, and must not touch Py4J.
        if os.getpid() != self._owner:
            return
        with self._lock:
            self._is_closed = True
            self._current.close()


class _DimFinder:
    """Asks Spark for the length of a column's vectors, and notes the others in the row that it finds."""

    def __init__(self, df: DataFrame, options: Options):
        self._df = df
        self._fill = options.fill
        self._found: dict[str, int] = {}

    def find(self, name: str) -> int | None:
        if name not in self._found:
            lists = [field.name for field in self._df.schema if field.dataType.typeName() == "array"]
            names = [other for other in lists if setting_for(other, self._fill) is not None]
            sizes = {other: "size(`{}`)".format(other.replace("`", "``")) for other in names}
            if name not in sizes:
                return None
            row = self._df.where(f"{sizes[name]} > 0").selectExpr(*sizes.values()).first()
            self._found |= {
                other: size for other, size in zip(names, row or (), strict=False) if (size or 0) > 0
            }
        return self._found.get(name)
