"""Turns Arrow columns into dense arrays, in which row i of every column is the same row."""

from collections.abc import Callable, Mapping
from fnmatch import fnmatchcase
from numbers import Number
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

T = TypeVar("T")


def setting_for(name: str, patterns: Mapping[str, T]) -> T | None:
    """The value under the name itself, or else under the first pattern that matches it."""
    if name in patterns:
        return patterns[name]
    return next((value for pattern, value in patterns.items() if fnmatchcase(name, pattern)), None)


class Column:
    """Converts one column of each batch. `find_dim` is asked if its first batch has no vector."""

    def __init__(
        self,
        field: pa.Field,
        fills: Mapping[str, object],
        dims: Mapping[str, int],
        find_dim: Callable[[str], int | None],
    ):
        self.name: str = field.name
        self._dim = setting_for(self.name, dims)
        self._find_dim = find_dim
        self._type = field.type
        # A column that is null-typed in every file has no type of its own.
        if pa.types.is_null(field.type) and not self._dim and setting_for(self.name, fills) is not None:
            raise ValueError(
                f"Column '{self.name}' is NULL in every row and has no type. "
                f"Pass dims={{{self.name!r}: length}} if it holds vectors, or else cast it."
            )
        if field.type == pa.list_(pa.null()) or (pa.types.is_null(field.type) and self._dim):
            self._type = pa.list_(pa.float32())
        self._is_vector = pa.types.is_list(self._type) and _is_number(self._type.value_type)
        self._fill = self._typed(setting_for(self.name, fills), is_named=self.name in fills)

    def to_numpy(self, chunks: pa.ChunkedArray) -> NDArray[Any]:
        array = self._joined(chunks)
        if self._is_vector:
            return self._matrix(array)
        if _is_number(array.type):
            return self._numbers(array, "a NULL")
        filled = array if self._fill is None else array.fill_null(self._fill)
        return np.require(filled.to_numpy(zero_copy_only=False), requirements="W")

    def to_arrow(self, chunks: pa.ChunkedArray) -> pa.Array:
        """Arrow can hold NULLs and lists of any length, so only a column with a fill changes."""
        if self._fill is None:
            return chunks.combine_chunks()
        if not self._is_vector:
            return self._joined(chunks).fill_null(self._fill)
        matrix = self._matrix(self._joined(chunks))
        return pa.FixedSizeListArray.from_arrays(pa.array(matrix.ravel()), matrix.shape[1])

    def _joined(self, chunks: pa.ChunkedArray) -> pa.Array:
        array = pa.concat_arrays(chunks.chunks)
        return array if array.type == self._type else array.cast(self._type)

    def _typed(self, fill: object, is_named: bool) -> pa.Scalar | None:
        target = self._type.value_type if self._is_vector else self._type
        is_numeric = isinstance(fill, Number | np.bool_)
        # A pattern such as "emb*" can also match a column of names.
        if fill is None or (is_numeric != _is_number(target) and not is_named):
            return None
        try:
            return (
                pa.scalar(fill).cast(target) if is_numeric == _is_number(target) else pa.scalar(fill, target)
            )
        except (pa.ArrowException, TypeError, OverflowError) as error:
            raise ValueError(f"Column '{self.name}' holds {target}, so {fill!r} cannot fill it.") from error

    def _matrix(self, lists: pa.Array) -> NDArray[Any]:
        lengths = np.diff(lists.offsets.to_numpy())
        if lists.null_count:
            lengths[lists.is_null().to_numpy(zero_copy_only=False)] = 0
        is_present = lengths > 0
        present = lengths[is_present]
        if len(present) < len(lists) and self._fill is None:
            raise self._unfilled("a NULL or empty vector")
        dim = self._dimension(present)
        vectors = self._numbers(lists.flatten(), "a NULL inside a vector").reshape(len(present), dim)
        if self._fill is None or len(present) == len(lists):
            return vectors
        matrix = np.empty((len(lists), dim), vectors.dtype)
        matrix[is_present] = vectors
        matrix[~is_present] = self._fill.as_py()
        return matrix

    def _dimension(self, lengths: NDArray[Any]) -> int:
        if self._dim is None:
            self._dim = int(lengths[0]) if len(lengths) else self._find_dim(self.name)
        if self._dim is None:
            raise ValueError(
                f"Column '{self.name}' has no vector to take a length from. "
                f"Pass dims={{{self.name!r}: length}}."
            )
        if len(others := lengths[lengths != self._dim]):
            raise ValueError(
                f"Column '{self.name}' has a vector of length {others[0]}, where {self._dim} is expected. "
                "For lists of any length, use format='arrow' and give the column no fill."
            )
        return self._dim

    def _numbers(self, array: pa.Array, null: str) -> NDArray[Any]:
        if array.null_count:
            if self._fill is None:
                raise self._unfilled(null)
            array = array.fill_null(self._fill)
        numbers: NDArray[Any] = array.to_numpy(zero_copy_only=False)
        if numbers.flags.writeable:
            return numbers
        # pyarrow's views are read-only, even of a buffer that nothing else uses, as this one is.
        buffer = array.buffers()[1]
        if len(array) and buffer.is_mutable:
            return np.frombuffer(buffer, numbers.dtype, len(array), array.offset * numbers.itemsize)
        return numbers.copy()

    def _unfilled(self, what: str) -> ValueError:
        return ValueError(
            f"Column '{self.name}' has {what}. Pass fill={{{self.name!r}: 0}}, or filter those rows out."
        )


def _is_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind))
