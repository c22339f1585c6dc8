"""Gives every rank the same number of batches."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import pyarrow as pa

from firesteel._options import Options


@dataclass(frozen=True)
class Share:
    """A rank has `rows`, and yields `wanted` rows in `batches`."""

    rows: int
    wanted: int
    batches: int


def even_share(sizes: list[int], options: Options) -> Share:
    """`sizes` has the rows of each rank."""
    size = options.batch_size
    counts = [rows // size if options.drop_last else -(-rows // size) for rows in sizes]
    batches = min(counts) if options.even == "drop" else max(counts)
    if 0 in sizes and any(sizes):
        problem = f"Rank {sizes.index(0)} of {len(sizes)} gets no rows"
        remedy = "Use fewer ranks." if options.shard == "rows" else "Use shard='rows', or more partitions."
        # Every rank raises it, since the others would wait for the one that did.
        if options.even == "pad" and batches:
            raise ValueError(f"{problem}, and so has none to repeat. {remedy}")
        warnings.warn(f"{problem}, so no rank gets a batch. {remedy}", stacklevel=2)
    elif any(sizes) and not batches:
        warnings.warn(
            f"A rank has only {min(sizes)} rows, so with drop_last no rank gets a batch.", stacklevel=2
        )
    rows = sizes[options.rank]
    has_own_end = counts[options.rank] == batches and not options.drop_last
    return Share(rows, rows if has_own_end else batches * size, batches)


def rows_of(share: Share, read: Callable[[], Iterable[pa.RecordBatch]]) -> Iterator[pa.RecordBatch]:
    """The rows that `share` wants. Each call of `read` gives its rows from the start."""
    missing = share.wanted
    while missing:
        seen = 0
        for batch in read():
            seen += batch.num_rows
            if seen > share.rows:
                break
            if missing:
                yield batch.slice(0, missing)
                missing -= min(missing, batch.num_rows)
            if not missing and seen < share.rows:
                return
        if seen != share.rows:
            raise RuntimeError(
                f"This rank had {share.rows} rows when they were counted, and now has "
                f"{'more' if seen > share.rows else seen}. "
                "Make the DataFrame deterministic, or checkpoint it."
            )
