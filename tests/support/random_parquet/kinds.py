"""Primitive types, each with its edge values, its ordinary values and its SQL literals."""

import math
import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from random import Random
from typing import Any

import pyarrow as pa

_DAY_MICROS = 86_400_000_000
# Before the year 1, 0001-01-01, a leap day that only the Julian calendar has, both sides of the
# switch of calendars, both sides of 1900 (where timestamps stop being rebased), and the year 10000.
_EDGE_DAYS = (-800_000, -719_162, -354_227, -141_438, -141_432, -141_428, -141_427, -25_568, -25_567)
_EDGE_DAYS_SINCE_1900 = (-25_566, -1, 0, 1, 2_932_896, 2_932_897)
_TEXTS = ("", " ", "\0", "a", "ab", "\x7f", "é", "語", "\uffff", "\U0010ffff" * 3, "%_", "a" * 70, "語" * 300)
_BYTES = (b"", b"\0", b"\x7f", b"\x80", b"\xff", b"\xff" * 70, b"\xc3\x28", b"a" * 900)


@dataclass(frozen=True)
class Kind:
    """`sql` is the type that Spark infers, and `wider` those that Spark 4 can also read it as."""

    arrow: pa.DataType
    sql: str
    edges: Sequence[Any]
    ordinary: Callable[[Random], Any]
    literal: Callable[[Any], str]
    wider: Sequence[str] = ()

    def draw(self, rng: Random, edge_rate: float) -> Any:
        return rng.choice(self.edges) if rng.random() < edge_rate else self.ordinary(rng)


def random_kind(rng: Random) -> Kind:
    makers = (_boolean, _integer, _integer, _floating, _decimal, _string, _binary, _date, _timestamp)
    return rng.choice(makers)(rng)


def random_key_kind(rng: Random) -> Kind:
    return rng.choice((_integer, _string, _date))(rng)


def _cast(sql: str) -> Callable[[Any], str]:
    return lambda value: f"CAST('{value}' AS {sql})"


def _boolean(_: Random) -> Kind:
    return Kind(pa.bool_(), "boolean", (False, True), lambda rng: rng.random() < 0.5, str)


def _integer(rng: Random) -> Kind:
    bits = rng.choice((8, 16, 32, 32, 64, 64))
    names = {8: "tinyint", 16: "smallint", 32: "int", 64: "bigint", 128: "decimal(20,0)"}
    wider: Sequence[str] = ()
    if rng.random() < 0.25:
        arrow, sql, low, high = pa.type_for_alias(f"uint{bits}"), names[2 * bits], 0, 2**bits - 1
    else:
        arrow, sql, low, high = (
            pa.type_for_alias(f"int{bits}"),
            names[bits],
            -(2**bits) // 2,
            2**bits // 2 - 1,
        )
        wider = ("decimal(22,2)",) if bits == 64 else ("int", "bigint", "double", "decimal(12,2)")
    span = rng.choice((100, 100_000, high))
    edges = (low, low + 1, max(low, -1), 0, 1, high // 2, high // 2 + 1, high - 1, high)
    return Kind(
        arrow, sql, edges, lambda rng: rng.randint(max(low, -span), min(high, span)), _cast(sql), wider
    )


def _floating(rng: Random) -> Kind:
    special = (math.nan, -math.nan, math.inf, -math.inf, 0.0, -0.0)
    if rng.random() < 0.5:
        edges = (*special, 5e-324, -1.7976931348623157e308)
        return Kind(pa.float64(), "double", edges, lambda rng: rng.gauss(0, 100), _cast("double"))

    def single(rng: Random) -> Any:
        return struct.unpack("f", struct.pack("f", rng.gauss(0, 100)))[0]

    edges = (*special, 2.0**-149, 3.4028234663852886e38)
    return Kind(pa.float32(), "float", edges, single, _cast("float"), ("double",))


def _decimal(rng: Random) -> Kind:
    # The precisions at which the physical type or Spark's representation changes, and any other.
    precision = rng.choice((1, 9, 10, 18, 19, 38, rng.randint(1, 38)))
    scale = rng.randint(0, precision)
    largest = 10**precision - 1
    sql = f"decimal({precision},{scale})"

    def value(unscaled: int) -> Decimal:
        return Decimal(f"{unscaled}E-{scale}")

    def ordinary(rng: Random) -> Decimal:
        limit = 10 ** rng.randint(1, precision) - 1
        return value(rng.randint(-limit, limit))

    edges = [
        value(n) for n in (-largest, -129, -128, -1, 0, 1, 127, 128, 2**63, largest) if abs(n) <= largest
    ]
    wider = [f"decimal({precision + more},{scale + 1})" for more in (1, 10) if precision + more <= 38]
    return Kind(pa.decimal128(precision, scale), sql, edges, ordinary, _cast(sql), wider)


def _string(rng: Random) -> Kind:
    prefix = rng.choice(("", "", "key-", "語" * 30))

    def ordinary(rng: Random) -> str:
        return prefix + "".join(rng.choices("abcAZ09 é語😀", k=rng.randint(0, 12)))

    return Kind(
        pa.string(), "string", _TEXTS, ordinary, lambda text: f"CAST(X'{text.encode().hex()}' AS string)"
    )


def _binary(rng: Random) -> Kind:
    def literal(value: bytes) -> str:
        return f"X'{value.hex()}'"

    if rng.random() < 0.6:
        return Kind(pa.binary(), "binary", _BYTES, lambda rng: rng.randbytes(rng.randint(0, 20)), literal)
    width = rng.choice((1, 3, 16, 70))
    edges = [bytes([byte]) * width for byte in (0, 0x7F, 0x80, 0xFF)]
    return Kind(pa.binary(width), "binary", edges, lambda rng: rng.randbytes(width), literal)


def _day_range(rng: Random) -> tuple[Sequence[int], int]:
    """The edge days and the earliest ordinary day. Some columns need no rebasing at all."""
    if rng.random() < 0.3:
        return _EDGE_DAYS_SINCE_1900, 0
    return _EDGE_DAYS + _EDGE_DAYS_SINCE_1900, rng.choice((0, -719_162))


def _date(rng: Random) -> Kind:
    edges, first = _day_range(rng)
    literal = "date_from_unix_date({})".format
    return Kind(
        pa.date32(), "date", edges, lambda rng: rng.randint(first, 25_000), literal, ("timestamp_ntz",)
    )


def _timestamp(rng: Random) -> Kind:
    days, first = _day_range(rng)
    unit, micros = rng.choice((("us", 1), ("ms", 1000)))
    zone, sql = rng.choice((("UTC", "timestamp"), ("UTC", "timestamp"), (None, "timestamp_ntz")))
    day = _DAY_MICROS // micros

    def literal(value: int) -> str:
        if zone:
            return f"timestamp_micros({value * micros}L)"
        whole_days, rest = divmod(value * micros, _DAY_MICROS)
        midnight = f"CAST(date_from_unix_date({whole_days}) AS timestamp_ntz)"
        return f"({midnight} + INTERVAL '{rest // 10**6}.{rest % 10**6:06}' SECOND)"

    edges = [number * day + nudge for number in days for nudge in (-1, 0)]
    return Kind(
        pa.timestamp(unit, zone), sql, edges, lambda rng: rng.randint(first * day, 25_000 * day), literal
    )
