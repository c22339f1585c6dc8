"""Cuts and shuffles a stream of Arrow batches."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa


def in_groups(batches: Iterable[pa.RecordBatch], size: int, drop_last: bool) -> Iterator[pa.Table]:
    """Tables of `size` rows, without a copy. The last may be shorter."""
    parts: list[pa.RecordBatch] = []
    rows = 0
    for batch in batches:
        start = 0
        while start < batch.num_rows:
            count = min(size - rows, batch.num_rows - start)
            parts.append(batch if count == batch.num_rows else batch.slice(start, count))
            start += count
            rows += count
            if rows == size:
                rows = 0
                yield _take_all(parts)
    if parts and not drop_last:
        yield _take_all(parts)


def shuffled(batches: Iterable[pa.RecordBatch], seed: int, buffer_bytes: int) -> Iterator[pa.RecordBatch]:
    """Whenever the buffer is full, a random half of it leaves, and the rest mixes with later rows."""
    random = np.random.default_rng(seed)
    buffer: list[pa.RecordBatch] = []
    held = 0
    for batch in batches:
        buffer.append(batch)
        held += batch.get_total_buffer_size()
        if held >= buffer_bytes:
            leaving, staying = _deal(_take_all(buffer), random, 2)
            buffer += staying.to_batches()
            held = staying.get_total_buffer_size()
            yield from leaving.to_batches()
    if buffer:
        yield from _deal(_take_all(buffer), random, 1)[0].to_batches()


def _deal(table: pa.Table, random: np.random.Generator, hands: int) -> list[pa.Table]:
    table = table.combine_chunks()
    return [table.take(rows) for rows in np.array_split(random.permutation(table.num_rows), hands)]


def _take_all(parts: list[pa.RecordBatch]) -> pa.Table:
    """Empties the list, so that a suspended generator does not keep the rows alive."""
    table = pa.Table.from_batches(parts)
    parts.clear()
    return table
