"""Turns Arrow columns into dense arrays, in which row i of every column is the same row."""

from collections.abc import Callable, Mapping
from numbers import Number
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from firesteel._options import Options, as_dtype, as_shape, setting_for


class Column:
    """Converts one column of each batch. `find_dim` is asked if its first batch has no vector.

    With `for_torch`, all that has a form as numbers gets it, and nothing gets a type that torch refuses.
    """

    def __init__(
        self,
        field: pa.Field,
        options: Options,
        find_dim: Callable[[str], int | None],
        *,
        is_mllib_vector: bool,
        for_torch: bool,
    ):
        self.name: str = field.name
        self._is_mllib_vector = is_mllib_vector
        self._for_torch = for_torch
        self._find_dim = find_dim
        dims, dtype = setting_for(self.name, options.dims), setting_for(self.name, options.dtype)
        self._dims: dict[int, int] = dict(enumerate(() if dims is None else as_shape(dims)))
        self._dtype = None if dtype is None else as_dtype(dtype)
        self._type = self._dense_type(field.type, options)
        self._depth, self._item = _unnested(self._type)
        self._has_decimals = pa.types.is_decimal(_unnested(field.type)[1])
        is_padded = self._depth > 0 and setting_for(self.name, options.pad) is not None
        self._is_reshaped = self._dtype is not None or is_padded
        is_plain = self._depth < 2 and not is_mllib_vector and not self._has_decimals
        self._is_dense = (
            _is_number(self._item)
            and self._dtype != np.dtype(object)
            and (is_plain or self._is_reshaped or for_torch)
        )
        self._fill = self._typed(options.fill, self._item if self._is_dense else field.type)
        self._pad = self._typed(options.pad, self._item) if self._is_dense and self._depth else None
        self._check_use(options)

    def to_numpy(self, chunks: pa.ChunkedArray) -> NDArray[Any]:
        array = pa.concat_arrays(chunks.chunks)
        if self._is_dense:
            return self._dense(array)
        filled = array if self._fill is None else array.fill_null(self._fill)
        if self._dtype == np.dtype(object):
            return np.fromiter(filled.to_pylist(), object, len(filled))
        values: NDArray[Any] = np.require(filled.to_numpy(zero_copy_only=False), requirements="W")
        return values.astype(object) if self._for_torch and values.dtype.kind in "mM" else values

    def to_arrow(self, chunks: pa.ChunkedArray) -> pa.Array:
        """Arrow can hold NULLs and lists of any length, so only a column with a setting changes."""
        if self._is_dense and (self._is_reshaped or self._fill is not None):
            dense = self._dense(pa.concat_arrays(chunks.chunks))
            array = pa.array(dense.ravel())
            for length in reversed(dense.shape[1:]):
                array = pa.FixedSizeListArray.from_arrays(array, length)
            return array
        array = chunks.combine_chunks()
        return array if self._fill is None else array.fill_null(self._fill)

    def _dense_type(self, stored: pa.DataType, options: Options) -> pa.DataType:
        """The column as numbers, or lists of them, if it has such a form."""
        if self._is_mllib_vector:
            return pa.list_(pa.float64())
        # A column that is null-typed in every file has no type of its own.
        if pa.types.is_null(stored) and setting_for(self.name, options.dims):
            return pa.list_(pa.float32())
        if pa.types.is_null(stored) and setting_for(self.name, options.fill) is not None:
            raise ValueError(
                f"Column '{self.name}' is NULL in every row and has no type. "
                f"Pass dims={{{self.name!r}: length}} if it holds vectors, or else cast it."
            )
        if stored == pa.list_(pa.null()):
            return pa.list_(pa.float32())
        item = _unnested(stored)[1]
        if not pa.types.is_decimal(item):
            return stored
        if self._dtype is not None and self._dtype.kind in "iu":
            return _with_items(stored, pa.from_numpy_dtype(self._dtype))
        # Ids come as decimals when they are unsigned, and a float would round them.
        return _with_items(stored, pa.int64() if self._dtype is None and item.scale == 0 else pa.float64())

    def _check_use(self, options: Options) -> None:
        """A pattern such as "emb*" can also match a column of names, but a name must fit."""
        if self.name in (options.pad or {}) and self._pad is None:
            raise ValueError(f"Column '{self.name}' is not a list of numbers, so it cannot be padded.")
        if self.name in (options.dtype or {}) and not self._is_dense and self._dtype != np.dtype(object):
            raise ValueError(f"Column '{self.name}' holds no numbers, so it cannot become {self._dtype}.")

    def _typed(self, values: Mapping[str, object] | None, target: pa.DataType) -> pa.Scalar | None:
        value = setting_for(self.name, values)
        fits = isinstance(value, Number | np.bool_) == _is_number(target)
        if value is None or not (fits or self.name in (values or {})):
            return None
        try:
            return pa.scalar(value).cast(target) if fits else pa.scalar(value, target)
        except (pa.ArrowException, TypeError, OverflowError) as error:
            raise ValueError(f"Column '{self.name}' holds {target}, so {value!r} cannot fill it.") from error

    def _dense(self, array: pa.Array) -> NDArray[Any]:
        if self._is_mllib_vector:
            array = _as_lists(array)
        if self._has_decimals:
            array = self._without_decimals(array)
        numbers = self._rectangular(array if array.type == self._type else array.cast(self._type), 0)
        if self._dtype is None or self._dtype == numbers.dtype:
            return numbers
        with np.errstate(all="ignore"):
            converted = numbers.astype(self._dtype)
        # Floats may round, but not to infinity.
        is_lost = (
            np.isinf(converted) & ~np.isinf(numbers) if self._dtype.kind == "f" else converted != numbers
        )
        if is_lost.any():
            raise ValueError(
                f"Column '{self.name}' has {numbers[is_lost][0]}, which {self._dtype} cannot hold."
            )
        return converted

    def _without_decimals(self, array: pa.Array) -> pa.Array:
        if pa.types.is_floating(self._item):
            # Arrow's own cast does not always give the nearest float.
            return array.cast(_with_items(array.type, pa.string())).cast(self._type)
        try:
            return array.cast(self._type)
        except pa.ArrowInvalid as error:
            raise ValueError(
                f"Column '{self.name}' has a decimal which {self._item} cannot hold. Pass another dtype."
            ) from error

    def _rectangular(self, array: pa.Array, level: int) -> NDArray[Any]:
        if level == self._depth:
            return self._numbers(array, "a NULL inside a vector" if level else "a NULL")
        lengths = np.diff(array.offsets.to_numpy())
        if array.null_count:
            lengths[array.is_null().to_numpy(zero_copy_only=False)] = 0
        filler = self._fill if self._pad is None else self._pad
        if filler is None and not lengths.all():
            raise self._unfilled("a NULL or empty vector")
        dim = self._dimension(lengths, level)
        items = self._rectangular(array.flatten(), level + 1)
        shape = (len(array), dim, *items.shape[1:])
        if filler is None or len(items) == len(array) * dim:
            return items.reshape(shape)
        dense = np.full(shape, filler.as_py(), items.dtype)
        if self._pad is None:
            dense[lengths > 0] = items.reshape(-1, *shape[1:])
        else:
            dense[np.arange(dim) < lengths[:, None]] = items
        return dense

    def _dimension(self, lengths: NDArray[Any], level: int) -> int:
        present = lengths[lengths > 0]
        if self._pad is not None and level not in self._dims:
            # Arrow has no lists of the fixed size 0.
            return int(present.max(initial=1))
        if level not in self._dims:
            found = int(present[0]) if len(present) else self._find_dim(self.name) if level == 0 else None
            if found is None:
                shape = "length" if self._depth == 1 else f"({', '.join(['length'] * self._depth)})"
                raise ValueError(
                    f"Column '{self.name}' has no vector to take a length from. "
                    f"Pass dims={{{self.name!r}: {shape}}}."
                )
            self._dims[level] = found
        dim = self._dims[level]
        if self._pad is not None and len(longer := present[present > dim]):
            raise ValueError(
                f"Column '{self.name}' has a list of length {longer[0]}, and is padded to {dim}. "
                "Cut it with slice(), or raise dims."
            )
        if self._pad is None and len(others := present[present != dim]):
            raise ValueError(
                f"Column '{self.name}' has a vector of length {others[0]}, where {dim} is expected. "
                f"For lists of any length, pass pad={{{self.name!r}: 0}}."
            )
        return dim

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


def _unnested(kind: pa.DataType) -> tuple[int, pa.DataType]:
    """The levels of lists, and what the innermost holds."""
    depth = 0
    while pa.types.is_list(kind):
        depth, kind = depth + 1, kind.value_type
    return depth, kind


def _with_items(kind: pa.DataType, item: pa.DataType) -> pa.DataType:
    return pa.list_(_with_items(kind.value_type, item)) if pa.types.is_list(kind) else item


def _as_lists(vectors: pa.StructArray) -> pa.ListArray:
    """MLlib's vectors, of which the sparse ones have a size and indices."""
    _, sizes, indices, values = vectors.flatten()
    if sizes.null_count == len(sizes):
        return values
    is_sparse = sizes.is_valid().to_numpy(zero_copy_only=False)
    counts = values.value_lengths().fill_null(0).to_numpy()
    offsets = np.concatenate(([0], np.cumsum(np.where(is_sparse, sizes.fill_null(0).to_numpy(), counts))))
    rows = np.repeat(np.arange(len(vectors)), counts)
    positions = np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows]
    positions[is_sparse[rows]] = indices.flatten().to_numpy()
    dense = np.zeros(offsets[-1])
    dense[offsets[rows] + positions] = values.flatten().to_numpy()
    return pa.ListArray.from_arrays(pa.array(offsets, pa.int32()), dense, mask=vectors.is_null())
