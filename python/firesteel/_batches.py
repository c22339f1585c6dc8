"""Streams a DataFrame to this process, in batches for a training loop."""

from __future__ import annotations

import secrets
from collections.abc import Generator, Mapping
from typing import TYPE_CHECKING, Any, Literal

from firesteel._options import Options
from firesteel._source import Source, with_format

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


def batches(
    df: DataFrame,
    batch_size: int = 256,
    *,
    fill: Mapping[str, object] | None = None,
    dims: Mapping[str, int | tuple[int, ...]] | None = None,
    format: Literal["numpy", "torch", "arrow"] = "numpy",
    drop_last: bool = False,
    shuffle: bool = False,
    seed: int | None = None,
    shuffle_bytes: int = 128 << 20,
    rank: int = 0,
    world_size: int = 1,
    shard: Literal["rows", "partitions"] = "rows",
    dtype: Mapping[str, object] | None = None,
    pad: Mapping[str, object] | None = None,
    even: Literal["drop", "pad"] | None = None,
) -> Generator[Any, None, None]:
    """Yields each row of `df` once, in dicts from a column's name to its array.

    An array of numbers becomes one `[rows, dim]` matrix. The query starts with the loop, runs a little
    ahead of it, and is cancelled when the loop is left or the generator is closed.

    Args:
        batch_size: The rows in each batch but the last.
        fill: What NULL and [] become, by column name or by a pattern such as "emb*". In a column of
            numbers or vectors without one, they raise ValueError, as a vector of another length does.
        dims: The length of vectors, by name or pattern. By default, that of the column's first vector.
        dtype: The type of numbers, by name or pattern, such as "float32". `object` gives Python objects.
        pad: What lists of any length are padded with, by name or pattern. They get the length in `dims`,
            or else that of the batch's longest.
        format: "torch" gives tensors where it can, and "arrow" gives `pyarrow.RecordBatch`es.
        drop_last: Leaves out a short last batch.
        shuffle: Takes the partitions in a random order, and mixes rows in a buffer of `shuffle_bytes`.
        seed: Makes the shuffle repeatable.
        rank: Which of `world_size` disjoint shares to yield.
        shard: "rows" gives even shares. With "partitions", a rank reads only its own partitions.
        even: Gives every rank as many batches as the others. "drop" leaves out a larger share's last
            batches, and "pad" repeats a smaller share's first rows.
    """
    options = Options(
        batch_size=batch_size,
        fill=fill,
        dims=dims,
        dtype=dtype,
        pad=pad,
        format=format,
        drop_last=drop_last,
        shuffle=shuffle,
        seed=seed,
        shuffle_bytes=shuffle_bytes,
        rank=rank,
        world_size=world_size,
        shard=shard,
        even=even,
    )
    source = Source(df, options)
    return with_format(source.read(secrets.randbits(63) if seed is None else int(seed)), format)
