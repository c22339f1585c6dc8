"""The arguments of `batches` and `Dataset`, and their checks."""

from __future__ import annotations

import warnings
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from importlib import import_module
from numbers import Integral
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")

# From a warning in `Options.check` to the user's call.
_STACK_LEVEL = 5


def setting_for(name: str, patterns: Mapping[str, T] | None) -> T | None:
    """The value under the name itself, or else under the first pattern that matches it."""
    patterns = patterns or {}
    if name in patterns:
        return patterns[name]
    return next((value for pattern, value in patterns.items() if fnmatchcase(name, pattern)), None)


@dataclass(frozen=True)
class Options:
    """`batches` describes each."""

    batch_size: int = 256
    fill: Mapping[str, object] | None = None
    dims: Mapping[str, int | tuple[int, ...]] | None = None
    dtype: Mapping[str, object] | None = None
    pad: Mapping[str, object] | None = None
    format: str = "numpy"
    drop_last: bool = False
    shuffle: bool = False
    seed: int | None = None
    shuffle_bytes: int = 128 << 20
    rank: int = 0
    world_size: int = 1
    shard: str = "rows"
    even: str | None = None

    def check(self, columns: list[str]) -> None:
        for argument in ("fill", "dims", "dtype", "pad"):
            _check_patterns(argument, getattr(self, argument), columns)
        for argument in ("batch_size", "shuffle_bytes", "world_size"):
            _check_integer(argument, getattr(self, argument), least=1)
        for pattern, shape in (self.dims or {}).items():
            for length in as_shape(shape):
                _check_integer(f"dims[{pattern!r}]", length, least=1)
        for kind in (self.dtype or {}).values():
            as_dtype(kind)
        _check_integer("seed", 0 if self.seed is None else self.seed, least=0)
        _check_integer("rank", self.rank, least=0)
        if self.rank >= self.world_size:
            raise ValueError(
                f"rank must be below world_size, which is {self.world_size}, but is {self.rank}."
            )
        if self.shard not in ("rows", "partitions"):
            raise ValueError(f"shard must be 'rows' or 'partitions', not {self.shard!r}.")
        if self.even not in (None, "drop", "pad"):
            raise ValueError(f"even must be 'drop', 'pad' or None, not {self.even!r}.")
        if self.format not in ("numpy", "torch", "arrow"):
            raise ValueError(f"format must be 'numpy', 'torch' or 'arrow', not {self.format!r}.")
        if self.format == "torch":
            import_module("torch")
        if not columns:
            raise ValueError("The DataFrame has no columns.")
        if repeated := [name for name, count in Counter(columns).items() if count > 1]:
            raise ValueError(f"Column '{repeated[0]}' occurs more than once. Rename it.")


def as_shape(dims: Any) -> tuple[int, ...]:
    return tuple(dims) if isinstance(dims, tuple | list) else (dims,)


def as_dtype(kind: Any) -> np.dtype[Any]:
    """`kind` is anything that numpy takes, or one of torch's types."""
    problem = ValueError(f"dtype must be one of numpy's types of numbers, or object, not {kind!r}.")
    try:
        dtype: np.dtype[Any] = np.dtype(
            str(kind).removeprefix("torch.") if str(kind).startswith("torch.") else kind
        )
    except TypeError as error:
        raise problem from error
    if dtype.kind not in "biufO":
        raise problem
    return dtype


def _check_patterns(argument: str, patterns: object, names: list[str]) -> None:
    if not isinstance(patterns, Mapping | None):
        raise TypeError(
            f"{argument} must map column names or patterns to values, as in {{'emb*': {patterns!r}}}."
        )
    for pattern in patterns or {}:
        if not any(setting_for(name, {pattern: True}) for name in names):
            warnings.warn(f"{pattern!r} in {argument} matches no column.", stacklevel=_STACK_LEVEL)


def _check_integer(name: str, number: object, least: int) -> None:
    if not isinstance(number, Integral) or int(number) < least:
        raise ValueError(f"{name} must be an integer of at least {least}, not {number!r}.")
