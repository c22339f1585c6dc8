"""Streams a DataFrame to this process, in batches for a training loop."""

from __future__ import annotations

import secrets
import warnings
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from numbers import Integral
from typing import TYPE_CHECKING, Any, Literal

import pyarrow as pa

from firesteel._columns import Column, setting_for
from firesteel._rows import in_groups, shuffled
from firesteel._stream import Stream, check_streamable

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

Converter = Callable[[list[Column], pa.Table], Any]


def batches(
    df: DataFrame,
    batch_size: int = 256,
    *,
    fill: Mapping[str, object] | None = None,
    dims: Mapping[str, int] | None = None,
    format: Literal["numpy", "torch", "arrow"] = "numpy",
    drop_last: bool = False,
    shuffle: bool = False,
    seed: int | None = None,
    shuffle_bytes: int = 128 << 20,
    rank: int = 0,
    world_size: int = 1,
    shard: Literal["rows", "partitions"] = "rows",
) -> Generator[Any, None, None]:
    """Yields each row of `df` once, in dicts from a column's name to its array.

    An array of numbers becomes one `[rows, dim]` matrix. The query starts with the loop, runs a little
    ahead of it, and is cancelled when the loop is left or the generator is closed.

    Args:
        batch_size: The rows in each batch but the last.
        fill: What NULL and [] become, by column name or by a pattern such as "emb*". In a column of
            numbers or vectors without one, they raise ValueError, as a vector of another length does.
        dims: The length of vectors, by name or pattern. By default, that of the column's first vector.
        format: "torch" gives tensors where it can, and "arrow" gives `pyarrow.RecordBatch`es.
        drop_last: Leaves out a short last batch.
        shuffle: Takes the partitions in a random order, and mixes rows in a buffer of `shuffle_bytes`.
        seed: Makes the shuffle repeatable.
        rank: Which of `world_size` disjoint shares to yield.
        shard: "rows" gives even shares. With "partitions", a rank reads only its own partitions.
    """
    check_streamable(df)
    fill, dims = _patterns("fill", fill, df.columns), _patterns("dims", dims, df.columns)
    positive = {"batch_size": batch_size, "shuffle_bytes": shuffle_bytes, "world_size": world_size}
    for name, number in (positive | {f"dims[{key!r}]": dim for key, dim in dims.items()}).items():
        _check_integer(name, number, least=1)
    _check_integer("seed", 0 if seed is None else seed, least=0)
    _check_integer("rank", rank, least=0)
    if rank >= world_size:
        raise ValueError(f"rank must be below world_size, which is {world_size}, but is {rank}.")
    if shard not in ("rows", "partitions"):
        raise ValueError(f"shard must be 'rows' or 'partitions', not {shard!r}.")
    if not df.columns:
        raise ValueError("The DataFrame has no columns.")
    if repeated := [name for name, count in Counter(df.columns).items() if count > 1]:
        raise ValueError(f"Column '{repeated[0]}' occurs more than once. Rename it.")
    convert = _converter(format)
    order = None if not shuffle else secrets.randbits(63) if seed is None else int(seed)

    def assemble(stream: Iterable[pa.RecordBatch]) -> Iterator[Any]:
        rows = stream if order is None else shuffled(stream, order, shuffle_bytes)
        finder = _DimFinder(df, fill)
        columns: list[Column] = []

        def converted(table: pa.Table) -> Any:
            if not columns:
                columns.extend(Column(field, fill, dims, finder.find) for field in table.schema)
            return convert(columns, table)

        return map(converted, in_groups(rows, int(batch_size), drop_last))

    return _prefetched(lambda: Stream(df, int(rank), int(world_size), shard == "partitions", order), assemble)


def _prefetched(
    start: Callable[[], Stream], assemble: Callable[[Stream], Iterator[Any]]
) -> Generator[Any, None, None]:
    """Makes the next batch on another thread, while the caller works on this one."""
    stream = start()
    thread = ThreadPoolExecutor(1, "firesteel-batches")
    try:
        items = assemble(stream)
        coming = thread.submit(next, items, None)
        while (batch := coming.result()) is not None:
            coming = thread.submit(next, items, None)
            yield batch
    finally:
        stream.close()
        thread.shutdown(wait=False)


def _converter(format: str) -> Converter:
    def to_arrow(columns: list[Column], table: pa.Table) -> pa.RecordBatch:
        arrays = [column.to_arrow(chunks) for column, chunks in zip(columns, table.columns, strict=True)]
        return pa.RecordBatch.from_arrays(arrays, names=table.column_names)

    def to_numpy(columns: list[Column], table: pa.Table) -> dict[str, Any]:
        return {one.name: one.to_numpy(chunks) for one, chunks in zip(columns, table.columns, strict=True)}

    if format == "torch":
        tensor = import_module("torch").from_numpy
        return lambda columns, table: {
            name: tensor(array) if array.dtype.kind in "biuf" else array
            for name, array in to_numpy(columns, table).items()
        }
    if format not in ("numpy", "arrow"):
        raise ValueError(f"format must be 'numpy', 'torch' or 'arrow', not {format!r}.")
    return to_numpy if format == "numpy" else to_arrow


class _DimFinder:
    """Asks Spark for the length of a column's vectors, and notes the others in the row that it finds."""

    def __init__(self, df: DataFrame, fill: Mapping[str, object]):
        self._df = df
        self._fill = fill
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


def _patterns(argument: str, patterns: Mapping[str, Any] | None, names: list[str]) -> dict[str, Any]:
    if not isinstance(patterns, Mapping | None):
        raise TypeError(
            f"{argument} must map column names or patterns to values, as in {{'emb*': {patterns!r}}}."
        )
    for pattern in patterns or {}:
        if not any(setting_for(name, {pattern: True}) for name in names):
            warnings.warn(f"{pattern!r} in {argument} matches no column.", stacklevel=3)
    return dict(patterns or {})


def _check_integer(name: str, number: object, least: int) -> None:
    if not isinstance(number, Integral) or int(number) < least:
        raise ValueError(f"{name} must be an integer of at least {least}, not {number!r}.")
