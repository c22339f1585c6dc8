"""Random nested schemas, and values laid out so that statistics, dictionaries and null pages matter."""

from dataclasses import dataclass, field
from random import Random
from typing import Any, Literal

import pyarrow as pa

from support.random_parquet.kinds import Kind, random_key_kind, random_kind

_MAX_DEPTH = 3


@dataclass
class Node:
    """A field. A leaf has a `kind`, and remembers the values from which filters are later made."""

    name: str
    shape: Literal["leaf", "struct", "array", "map"]
    nullable: bool
    children: list["Node"] = field(default_factory=list)
    kind: Kind | None = None
    values: list[Any] = field(default_factory=list)

    def arrow(self) -> pa.Field:
        fields = [child.arrow() for child in self.children]
        if self.kind:
            arrow_type = self.kind.arrow
        elif self.shape == "struct":
            arrow_type = pa.struct(fields)
        else:
            arrow_type = pa.map_(*fields) if self.shape == "map" else pa.list_(*fields)
        return pa.field(self.name, arrow_type, self.nullable)


def random_table(rng: Random) -> tuple[list[Node], pa.Table]:
    rows = rng.choice((1, 60, 400, 400, 1200))
    # The first columns are flat, because only those outside lists and maps can be filtered on.
    columns = [_node(rng, f"c{i}", _MAX_DEPTH if i < 3 else 0) for i in range(rng.randint(4, 7))]
    arrays = [pa.array(_values(rng, column, rows), column.arrow().type) for column in columns]
    return columns, pa.Table.from_arrays(arrays, schema=pa.schema(column.arrow() for column in columns))


def _node(rng: Random, name: str, depth: int) -> Node:
    nullable = rng.random() < 0.75
    choice = rng.random()
    if depth >= _MAX_DEPTH or choice < 0.2 + 0.2 * depth:
        return Node(name, "leaf", nullable, kind=random_kind(rng))
    shape = rng.choice(("struct", "struct", "array", "array", "map"))
    if shape == "struct":
        return Node(
            name, "struct", nullable, [_node(rng, f"f{i}", depth + 1) for i in range(rng.randint(1, 3))]
        )
    if shape == "array":
        return Node(name, "array", nullable, [_node(rng, "element", depth + 1)])
    key = Node("key", "leaf", nullable=False, kind=random_key_kind(rng))
    return Node(name, "map", nullable, [key, _node(rng, "value", depth + 1)])


def _values(rng: Random, node: Node, count: int) -> list[Any]:
    nulls = _null_mask(rng, count) if node.nullable else [False] * count
    present = iter(_present_values(rng, node, nulls.count(False)))
    return [None if is_null else next(present) for is_null in nulls]


def _null_mask(rng: Random, count: int) -> list[bool]:
    rate = rng.choice((0, 0, 0.05, 0.05, 0.2, 0.2, 0.5, 0.95))
    # Long runs give pages and row groups that hold nothing but nulls.
    run = rng.choice((1, 1, 70))
    runs = [rng.random() < rate for _ in range(count // run + 1)]
    return [runs[index // run] for index in range(count)]


def _present_values(rng: Random, node: Node, count: int) -> list[Any]:
    if node.kind:
        node.values = _leaf_values(rng, node.kind, count)
        return node.values
    if node.shape == "struct":
        return list(zip(*(_values(rng, child, count) for child in node.children), strict=True))
    # A rare long list crosses pages and batches.
    lengths = [150 if rng.random() < 0.002 else rng.choice((0, 1, 1, 2, 4)) for _ in range(count)]
    streams = [iter(_values(rng, child, sum(lengths))) for child in node.children]
    if node.shape == "array":
        return [[next(streams[0]) for _ in range(length)] for length in lengths]
    keys, values = streams
    return [list({next(keys): next(values) for _ in range(length)}.items()) for length in lengths]


def _leaf_values(rng: Random, kind: Kind, count: int) -> list[Any]:
    edge_rate = rng.choice((0, 0.02, 0.3))
    distinct = rng.choice((1, 3, 30, 30, count, count))
    pool = [kind.draw(rng, edge_rate) for _ in range(distinct)]
    values = pool if distinct == count else rng.choices(pool, k=count)
    # Ordered values give pages narrow ranges, so that filters skip some and keep others.
    return sorted(values, reverse=rng.random() < 0.3) if rng.random() < 0.5 else values
