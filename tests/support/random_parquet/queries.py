"""Random read schemas, projections and filters."""

from collections.abc import Iterator
from dataclasses import replace
from random import Random

from support.random_parquet.kinds import random_kind
from support.random_parquet.tables import Node


def vary(rng: Random, fields: list[Node], *, widen: bool) -> list[Node]:
    """Drops, adds, reorders, respells and perhaps widens fields, at every depth."""
    kept = [_vary_field(rng, node, widen) for node in fields if rng.random() < 0.85]
    if not kept or rng.random() < 0.25:
        kept.append(Node("absent", "leaf", nullable=True, kind=random_kind(rng)))
    rng.shuffle(kept)
    return kept


def _vary_field(rng: Random, node: Node, widen: bool) -> Node:
    node = replace(node, name=node.name.upper() if rng.random() < 0.2 else node.name)
    if node.kind and node.kind.wider and widen and rng.random() < 0.4:
        return replace(node, kind=replace(node.kind, sql=rng.choice(node.kind.wider)))
    if node.shape == "struct":
        return replace(node, children=vary(rng, node.children, widen=widen))
    return replace(node, children=[_vary_field(rng, child, widen) for child in node.children])


def ddl(fields: list[Node]) -> str:
    return ", ".join(f"{node.name} {_type_name(node)}" for node in fields)


def _type_name(node: Node) -> str:
    if node.kind:
        return node.kind.sql
    inner = ddl(node.children) if node.shape == "struct" else ", ".join(map(_type_name, node.children))
    return f"{node.shape}<{inner}>"


def random_projection(rng: Random, fields: list[Node]) -> list[str]:
    """Some columns and nested fields, or all, or none."""
    paths = [path for path, _ in _reachable(fields, through_arrays=True)]
    chosen = ["*"] if rng.random() < 0.5 else rng.sample(paths, min(len(paths), rng.randint(0, 3)))
    if rng.random() < 0.4:
        chosen.append("_metadata.row_index")
    return chosen or ["1"]


def random_filter(rng: Random, fields: list[Node], depth: int = 0) -> str:
    if depth < 2 and rng.random() < 0.35:
        left, right = (random_filter(rng, fields, depth + 1) for _ in range(2))
        return f"{rng.choice(('', '', '', 'NOT '))}({left} {rng.choice(('AND', 'OR'))} {right})"
    path, node = rng.choice(list(_reachable(fields, through_arrays=False)))
    kind = node.kind
    if kind is None or rng.random() < 0.12:
        return f"{path} IS {rng.choice(('NULL', 'NOT NULL'))}"

    def literal() -> str:
        stored = node.values and rng.random() < 0.8
        return kind.literal(rng.choice(node.values) if stored else kind.draw(rng, edge_rate=0.5))

    if kind.sql == "string" and node.values and rng.random() < 0.3:
        part = kind.literal(rng.choice(node.values)[: rng.choice((1, 3, 40))])
        return f"{rng.choice(('startswith', 'startswith', 'endswith', 'contains'))}({path}, {part})"
    if rng.random() < 0.2:
        # Spark plans lists of more than ten values differently.
        items = [literal() for _ in range(rng.choice((2, 4, 14)))] + ["NULL"] * (rng.random() < 0.15)
        return f"{path} {rng.choice(('IN', 'IN', 'NOT IN'))} ({', '.join(items)})"
    return f"{path} {rng.choice(('=', '=', '<=>', '<>', '<', '<=', '>', '>='))} {literal()}"


def _reachable(fields: list[Node], *, through_arrays: bool, prefix: str = "") -> Iterator[tuple[str, Node]]:
    """The fields that a dotted name reaches. Such a name passes through at most one array."""
    for node in fields:
        path = prefix + node.name
        yield path, node
        if node.shape == "struct":
            yield from _reachable(node.children, through_arrays=through_arrays, prefix=path + ".")
        elif through_arrays and node.shape == "array" and node.children[0].shape == "struct":
            yield from _reachable(node.children[0].children, through_arrays=False, prefix=path + ".")
