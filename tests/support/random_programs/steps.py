"""The steps of which random programs are made: one function for each, in the table `STEPS`.

A step writes a statement or a few, and returns what is known of the new frame. It must be sure of
each fact that it states, or the comparison raises false alarms.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from support.random_programs.frames import (
    Failure,
    Frame,
    Hazard,
    SortKey,
    Writer,
    columns,
    quoted,
    select,
    where,
)
from support.random_programs.tables import DIM_ROWS, MODULI, PADDING

# No join may be able to give more rows than this, unless one of its sides already has them.
MAX_JOINED_ROWS = 5000
JOIN_TYPES = ("inner", "inner", "inner", "left", "left", "right", "full", "semi", "anti")
JOIN_HINTS = ("broadcast", "broadcast", "merge", "merge", "shuffle_hash", None)
# The same rows, through other ways into native code.
OTHER_SOURCES = {"facts": ("facts_orc", "facts_v2", "facts_csv", "facts_json"), "dims": ("dims_local",)}

Apply = Callable[[Writer, Frame], Frame]
Needs = Callable[[Writer, Frame], object]


class Step(NamedTuple):
    apply: Apply
    weight: float
    needs: Needs


STEPS: dict[str, Step] = {}


def step(weight: float, needs: Needs = lambda w, frame: True) -> Callable[[Apply], Apply]:
    """Enters a step in the table. It is chosen only for frames of which `needs` is true."""

    def enter(apply: Apply) -> Apply:
        STEPS[apply.__name__] = Step(apply, weight, needs)
        return apply

    return enter


def grow(w: Writer, frame: Frame, count: int) -> Frame:
    """Applies `count` random steps."""
    for _ in range(count):
        names = [name for name, candidate in STEPS.items() if candidate.needs(w, frame)]
        (name,) = w.rng.choices(names, [STEPS[name].weight for name in names])
        w.steps.append(name)
        frame = STEPS[name].apply(w, frame)
    return frame


def read(w: Writer, table: str) -> Frame:
    code = f'spark.table("{table}")'
    if table in OTHER_SOURCES and w.chance(0.15):
        code = f'spark.table("{w.rng.choice(OTHER_SOURCES[table])}")'
    if w.chance(0.5 if table == "wide" else 0.05):
        w.failures["bigint(text)"] = Failure("k IS NULL", "CAST_INVALID_INPUT")
        code += "." + where("k IS NOT NULL AND bigint(text) > 0")
    suffix = "" if table == "wide" else w.fresh("")
    id_, k, v, s = (name + suffix for name in ("id", "k", "v", "s"))
    if suffix:
        code += "." + select(f"id AS {id_}", f"k AS {k}", f"v AS {v}", f"s AS {s}")
    return Frame(
        w.define(code),
        longs=(id_, k, v),
        strings=(s,),
        extras=() if suffix else ("text", *PADDING),
        max_rows=w.fact_rows if table == "facts" else DIM_ROWS,
        unique=frozenset([id_]),
        is_as_read=True,
        is_placed=True,
    )


def _side(w: Writer) -> Frame:
    """The second input of a join, a union or a subquery."""
    w.depth += 1
    frame = read(w, w.rng.choice(("facts", "dims", "dims")))
    # Key filters come only from a side that drops rows.
    if w.chance(0.5):
        frame = filter_rows(w, frame)
    frame = grow(w, frame, w.rng.choice((0, 0, 1, 2)) if w.depth == 1 else 0)
    w.depth -= 1
    return frame


def _condition(w: Writer, frame: Frame) -> str:
    x, y, n = w.long(frame), w.long(frame), w.rng.randrange(3, 6)
    choices = [
        f"pmod({x}, {n}) <> 1",
        f"{x} < {n * 4} OR {y} IS NULL",
        f"{x} IS NOT NULL AND {y} > 0",
        f"{x} + {n} >= {y}",
        *(f"{s} > 's2' OR {x} = {n}" for s in frame.strings[:1]),
    ]
    return w.rng.choice(choices)


# Row by row


@step(4)
def filter_rows(w: Writer, frame: Frame) -> Frame:
    return w.rowwise(frame, where(_condition(w, frame)))


@step(3)
def compute(w: Writer, frame: Frame) -> Frame:
    x, y = w.long(frame), w.long(frame)
    choices = (f"{x} + {y}", f"{x} * 2", f"coalesce({x}, {y}, 0)", f"if({_condition(w, frame)}, {x}, NULL)")
    return w.with_long(frame, w.rng.choice(choices))


@step(3)
def compute_in_spark(w: Writer, frame: Frame) -> Frame:
    """These have no kernel."""
    x, y = w.long(frame), w.long(frame)
    digest = f"crc32(string({x}))"
    choices = (
        f"{digest} % 20",
        f"if({_condition(w, frame)}, bigint(levenshtein(string({x}), string({y}))), {digest} % 5)",
        f"aggregate(array({x}, {y}), 0L, (total, item) -> total + crc32(string(coalesce(item, {y}, 1))) % 7)",
        f"bigint(length(sha1(string({digest}))) + {digest} % 3)",
        f"bigint(reflect('java.lang.Long', 'signum', coalesce({x}, 0L)))",
    )
    # `reflect` is not deterministic, and Spark refuses such a column in some places.
    return w.with_long(frame, w.rng.choice(choices[: 4 if w.depth else 5]))


@step(2)
def compute_with_lambdas(w: Writer, frame: Frame) -> Frame:
    x, y = w.long(frame), w.long(frame)
    items = f"filter(array({x}, {y}, 3L), (item, place) -> place > 1 OR {_condition(w, frame)})"
    choices = (
        f"aggregate({items}, 0L, (total, item) -> total + coalesce(item, {y}, 1) % 7)",
        f"aggregate({items}, {y}, (total, item) -> greatest(total, item) % 11, total -> -total)",
        f"if(exists({items}, item -> item > {y}), {x}, 1)",
        f"transform({items}, item -> if(item = 3, {x}, item))[0]",
    )
    return w.with_long(frame, w.rng.choice(choices))


@step(1.5)
def filter_in_spark(w: Writer, frame: Frame) -> Frame:
    return w.rowwise(frame, where(f"({_condition(w, frame)}) AND crc32(string({w.long(frame)})) % 5 <> 1"))


@step(0.6)
def pandas_function(w: Writer, frame: Frame) -> Frame:
    name, doubled = w.fresh("c"), 'F.pandas_udf(lambda values: values * 2, "long")'
    call = f'withColumn("{name}", {doubled}(F.expr("coalesce({w.long(frame)} % 1000, 0)")))'
    return w.rowwise(frame, call, longs=(*frame.longs, name))


@step(1)
def prune(w: Writer, frame: Frame) -> Frame:
    return w.only(frame, [w.key(frame), w.rng.choice(frame.inputs), *(key.column for key in frame.order)])


@step(1.5, lambda w, frame: w.steps.count("column_chain") == 0)
def column_chain(w: Writer, frame: Frame) -> Frame:
    """Each link names the last three times, so a planner that merges them grows exponentially."""
    # It is an extra column, since Spark itself would merge the links to push a filter through them.
    name = w.fresh("chain")
    frame = w.rowwise(frame, select("*", f"{w.long(frame)} * 2 AS {name}"), extras=(*frame.extras, name))
    if w.chance(0.6):
        frame = _join(w, frame, read(w, "dims"), "left", "broadcast")
    link = f'F.expr(f"CASE WHEN {name} > {{n}} THEN {name} - 1 ELSE {name} END")'
    body = f'{frame.name} = {frame.name}.withColumn("{name}", {link})'
    w.lines.append(f"for n in range({w.rng.randint(4, 7)}):\n    {body}")
    return frame


@step(0.7)
def in_pairs(w: Writer, frame: Frame) -> Frame:
    pairs = ", ".join(f"({w.rng.randrange(8)}L, {w.rng.randrange(8)}L)" for _ in range(w.rng.choice((3, 40))))
    return w.with_long(frame, f"bigint(({w.long(frame)} % 8, {w.long(frame)} % 8) IN ({pairs}))")


# Joins and subqueries


def _join(w: Writer, left: Frame, right: Frame, how: str, hint: str | None, *, loops: bool = False) -> Frame:
    x, y = w.key(left), w.key(right)
    if left.max_rows * right.max_rows > MAX_JOINED_ROWS and y not in right.unique:
        right = _grouped(w, right, [y], ["count(1)"])
    on = f"{x} {w.rng.choice(('=',) * 7 + ('<=>',))} {y}"
    if loops:
        on = f"{x} BETWEEN {y} AND {y} + 1"
    elif w.chance(0.2):
        on += f" AND {w.long(left)} + 3 > {w.long(right)}"
    elif left.strings and right.strings and w.chance(0.1):
        on += f" AND {left.strings[0]} >= {right.strings[0]}"
    matches = (2 if loops else 1) if y in right.unique else right.max_rows
    hinted = f'.hint("{hint}")' if hint else ""
    if hint and w.chance(0.8 if how == "right" else 0.15):
        call = f'hint("{hint}").join({right.name}, {columns(on)}, "{how}")'
    else:
        call = f'join({right.name}{hinted}, {columns(on)}, "{how}")'
    joined = w.moved(
        left,
        call,
        key=y if how == "right" else x,
        is_placed=left.is_placed and right.is_placed and not loops and not w.has_races,
        repeats=left.repeats and right.repeats and not w.has_races,
    )
    if how in ("semi", "anti"):
        return joined
    return replace(
        joined,
        longs=left.longs + right.longs,
        strings=left.strings + right.strings,
        extras=left.extras + right.extras,
        unique=left.unique if matches == 1 and how in ("inner", "left") else frozenset(),
        hazard=left.hazard or right.hazard,
        max_rows=left.max_rows * matches + (right.max_rows if how in ("right", "full") else 0),
    )


@step(12)
def join(w: Writer, frame: Frame) -> Frame:
    return _join(w, frame, _side(w), w.rng.choice(JOIN_TYPES), w.rng.choice(JOIN_HINTS))


@step(2, lambda w, frame: frame.max_rows <= MAX_JOINED_ROWS)
def nested_loop_join(w: Writer, frame: Frame) -> Frame:
    hint = w.rng.choice(("broadcast", "broadcast", "shuffle_replicate_nl"))
    return _join(w, frame, _side(w), w.rng.choice(JOIN_TYPES), hint, loops=True)


def _copy(w: Writer, frame: Frame) -> Frame:
    """Some of the frame's rows and columns again, under new names."""
    old, key, other = w.key(frame), w.fresh("c"), w.fresh("c")
    call = f"{where(_condition(w, frame))}." if w.chance(0.5) else ""
    name = w.define(f"{frame.name}.{call}{select(f'{old} AS {key}', f'{w.long(frame)} AS {other}')}")
    unique = frozenset([key] if old in frame.unique else [])
    return Frame(name, (key, other), (), frame.max_rows, unique=unique, key=key, repeats=frame.repeats)


@step(2)
def self_join(w: Writer, frame: Frame) -> Frame:
    return _join(w, frame, _copy(w, frame), w.rng.choice(JOIN_TYPES), w.rng.choice(JOIN_HINTS))


@step(3)
def subquery_filter(w: Writer, frame: Frame) -> Frame:
    side = _copy(w, frame) if w.chance(0.3) else _side(w)
    x, y, view = w.key(frame), w.key(side), w.view(side)
    choices = (
        f"{x} IN (SELECT {y} FROM {view})",
        f"{x} NOT IN (SELECT {y} FROM {view} WHERE {y} < 9)",
        f"NOT EXISTS (SELECT 1 FROM {view} WHERE {y} = {x} + 5)",
        f"{w.long(frame)} < 5 OR EXISTS (SELECT 1 FROM {view} WHERE {y} = {x})",
        f"{x} >= (SELECT min({y}) FROM {view})",
    )
    repeats = frame.repeats and side.repeats and not w.has_races
    return w.moved(frame, where(w.rng.choice(choices)), repeats=repeats)


@step(1.5)
def subquery_column(w: Writer, frame: Frame) -> Frame:
    side = _copy(w, frame) if w.chance(0.3) else _side(w)
    name = w.fresh("c")
    correlation = f" WHERE {w.key(side)} = {w.key(frame)}" if w.chance(0.5) else ""
    sql = f"(SELECT {w.rng.choice(('max', 'count'))}({w.long(side)}) FROM {w.view(side)}{correlation})"
    repeats = frame.repeats and side.repeats and not w.has_races
    return w.moved(frame, select("*", f"{sql} AS {name}"), longs=(*frame.longs, name), repeats=repeats)


@step(3, lambda w, frame: "large_value" not in w.steps)
def large_value(w: Writer, frame: Frame) -> Frame:
    """Many rows share a value that is too large to copy. It passes other steps, and is then read."""
    name, numbers = w.fresh("large"), "sequence(bigint({0}), {0} + 200)"
    make, reading = w.rng.choice(
        (
            ("repeat(string({0}), 1500)", "length({0}) + int(startswith({0}, string({1})))"),
            (numbers, "{0}[int(pmod({1}, 200))] + size({0})"),
            (numbers, "array_max(array_except(slice({0}, -9, 5), array({1}))) + array_position({0}, {1})"),
            (numbers, "size(array_union(array({1}), {0})) + sort_array(array_append({0}, {1}), false)[1]"),
            (f"named_struct('n', {{0}}, 'all', {numbers})", "{0}.n + {0}.all[int(pmod({1}, 200))]"),
        )
    )
    if w.chance(0.4):
        constant = f"(SELECT max({make.format('id')}) FROM range(3))"
        frame = w.rowwise(frame, select("*", f"{constant} AS {name}"), extras=(*frame.extras, name))
    else:
        side = read(w, "dims")
        side = w.rowwise(side, select("*", f"{make.format(side.longs[2])} AS {name}"), extras=(name,))
        frame = _join(w, frame, side, w.rng.choice(("inner", "left")), w.rng.choice(JOIN_HINTS))
    frame = grow(w, frame, w.rng.randint(0, 2))
    if name not in frame.extras:
        return frame
    sql = f"xxhash64({name}) % 100" if w.chance(0.3) else reading.format(name, w.long(frame))
    frame = w.with_long(frame, f"bigint({sql})")
    return w.rowwise(frame, f'drop("{name}")', extras=tuple(it for it in frame.extras if it != name))


# Aggregates


def _grouped(
    w: Writer, frame: Frame, keys: list[str], longs: list[str], strings: list[str] | None = None
) -> Frame:
    """Groups by the columns `keys`, and computes aggregates of the two types."""
    numbers, texts = ({w.fresh("a"): sql for sql in group} for group in (longs, strings or []))
    aggregates = columns(*(f"{sql} AS {name}" for name, sql in (numbers | texts).items()))
    return Frame(
        w.define(f"{frame.name}.groupBy({quoted(*keys)}).agg({aggregates})"),
        longs=(*(key for key in keys if key in frame.longs), *numbers),
        strings=(*(key for key in keys if key in frame.strings), *texts),
        max_rows=frame.max_rows if keys else 1,
        unique=frozenset(keys if len(keys) == 1 else []),
        key=keys[0] if keys else None,
        is_placed=frame.is_placed,
        repeats=frame.repeats,
    )


@step(7)
def aggregate(w: Writer, frame: Frame) -> Frame:
    keys = list(dict.fromkeys([w.key(frame), w.rng.choice(frame.inputs)]))[
        : w.rng.choice((0, 1, 1, 1, 1, 2, 2))
    ]
    x, y = w.long(frame), w.long(frame)
    choices = [
        *(f"{function}({x})" for function in ("sum", "min", "max", "count")),
        f"count(DISTINCT {y})",
        f"sum(DISTINCT {x})",
        f"max({y}) FILTER (WHERE {_condition(w, frame)})",
        f"bigint(size(collect_set({y})))",
        f"bigint(hash(sort_array(collect_list({x}))))",
        f"bigint(median({x} % 1000) * 2)",
        f"bigint(percentile_disc(0.3) WITHIN GROUP (ORDER BY {y} % 1000))",
        f"percentile_approx({x} % 1000, 0.5, 2000000000)",
        f"approx_count_distinct({w.rng.choice(frame.inputs)})",
        f"max_by({x}, struct({y}, {x}))",
        f"min(struct({y}, {x}))['{x}']" if x != y else f"bit_or({x})",
        f"bit_xor({y})",
        # Spark's sums of floating-point numbers differ in their last bits from run to run.
        f"bigint(covar_pop({x} % 10, {y} % 10) + 1000.123456)",
        # Spark's aggregate has no native counterpart for this one.
        f"bigint(size(histogram_numeric({y} * 0, 2)))",
    ]
    longs = w.rng.sample(choices, 2) + [f"count({name})" for name in frame.extras[-1:]]
    # With a string in its buffer, Spark's aggregate sorts.
    return _grouped(w, frame, keys, longs, [f"max({s})" for s in frame.strings[:1] if w.chance(0.5)])


@step(12, lambda w, frame: frame.is_sequenced)
def aggregate_in_order(w: Writer, frame: Frame) -> Frame:
    # Rows that tie may come in any order, so the groups and the values depend on the sort keys alone.
    known = frame.inputs if frame.has_total_order else [key.column for key in frame.order]
    x, value = w.rng.choice([name for name in known if name in frame.longs]), w.rng.choice(known)
    keys = []
    if x in frame.unique or w.chance(0.8):
        # Spark's radix sort is not stable among NULL keys.
        frame = w.with_long(frame, f"pmod(coalesce({x}, 0), 3)")
        keys = [frame.longs[-1]]
    texts: tuple[list[str], ...] = (
        [],
        [f"last(string({value}))"],
        [f"concat_ws(',', collect_list(string({value})))"],
    )
    return _grouped(w, frame, keys, [f"first({x})", f"last({x}, true)"], w.rng.choice(texts))


@step(0.5)
def pandas_groups(w: Writer, frame: Frame) -> Frame:
    key, size = w.key(frame), w.fresh("a")
    count = f'lambda rows: rows[["{key}"]].head(1).assign({size}=len(rows))'
    keys = select(f"coalesce({key} % 1000, -1) AS {key}")
    name = w.define(f'{frame.name}.{keys}.groupBy("{key}").applyInPandas({count}, "{key} LONG, {size} LONG")')
    return Frame(name, (key, size), (), frame.max_rows, unique=frozenset([key]), repeats=frame.repeats)


@step(1)
def pivot(w: Writer, frame: Frame) -> Frame:
    key, frame = w.key(frame), w.with_long(frame, f"pmod({w.long(frame)}, 3)")
    names = [w.fresh("a") for _ in range(2)]
    total = columns(f"sum({w.long(frame)})")
    call = f"groupBy({quoted(key)}).pivot({quoted(frame.longs[-1])}, [2, 0]).agg({total})"
    name = w.define(f"{frame.name}.{call}.toDF({quoted(key, *names)})")
    return Frame(
        name, (key, *names), (), frame.max_rows, unique=frozenset([key]), key=key, repeats=frame.repeats
    )


@step(1)
def distinct(w: Writer, frame: Frame) -> Frame:
    frame = w.only(frame, [w.key(frame), w.rng.choice(frame.inputs)])
    return w.moved(frame, "distinct()", is_placed=frame.is_placed)


@step(1)
def rollup(w: Writer, frame: Frame) -> Frame:
    frame, total = w.only(frame, [w.key(frame), w.rng.choice(frame.inputs)]), w.fresh("a")
    call = f"rollup({quoted(*frame.inputs)}).agg({columns(f'count(1) AS {total}')})"
    longs = (*frame.longs, total)
    return w.moved(frame, call, longs=longs, unique=frozenset(), max_rows=2 * frame.max_rows + 1)


# Sorts and limits


def _sorted(
    w: Writer, frame: Frame, names: list[str], *, is_global: bool, last: str = "", descents: float = 0.2
) -> Frame:
    """Sorts by columns, each descending with the probability `descents`, and then by the SQL `last`."""
    order = tuple(SortKey(name, w.chance(descents)) for name in dict.fromkeys(names))
    keys = ", ".join([key.code() for key in order] + ([columns(last)] if last else []))
    if is_global:
        return w.moved(frame, f"orderBy({keys})", order=order, is_sequenced=True)
    call = f"sortWithinPartitions({keys})"
    return w.moved(frame, call, order=order, is_sequenced=frame.is_placed, is_placed=frame.is_placed)


def _sort_columns(w: Writer, frame: Frame) -> list[str]:
    names = [w.key(frame), w.rng.choice(frame.inputs)][: w.rng.choice((1, 1, 2))]
    return names[::-1] if w.chance(0.2) else names


@step(4)
def sort(w: Writer, frame: Frame) -> Frame:
    return _sorted(w, frame, _sort_columns(w, frame), is_global=True)


@step(5)
def sort_within_partitions(w: Writer, frame: Frame) -> Frame:
    return _sorted(w, frame, _sort_columns(w, frame), is_global=False)


@step(6)
def redundant_sort(w: Writer, frame: Frame) -> Frame:
    """Asks for the order that Spark's operator gives anyway, so that Spark's plan has no such sort."""
    if frame.strings and w.chance(0.4):
        frame = gather(w, frame) if w.chance(0.5) else frame
        frame = _grouped(w, frame, [w.key(frame)], ["count(1)"], [f"max({frame.strings[0]})"])
    else:
        frame = _join(w, frame, _side(w), w.rng.choice(("inner", "inner", "left", "semi")), "merge")
    assert frame.key
    frame = _sorted(w, frame, [frame.key], is_global=w.chance(0.2), descents=0)
    return gather(w, frame) if w.chance(0.4) else frame


def _has_first_rows(w: Writer, frame: Frame) -> bool:
    return frame.is_sequenced or frame.is_as_read


def _limited(w: Writer, frame: Frame, count: int, offset: int = 0) -> Frame:
    if not frame.is_as_read and not frame.has_total_order:
        frame = w.only(frame, [key.column for key in frame.order])
    call = f"offset({offset}).limit({count})" if offset else f"limit({count})"
    return w.rowwise(frame, call, max_rows=min(count, frame.max_rows), is_placed=False)


@step(2, _has_first_rows)
def limit(w: Writer, frame: Frame) -> Frame:
    return _limited(w, frame, w.rng.choice((5, 15, 40)), w.rng.choice((0, 0, 0, 2)))


@step(2)
def top(w: Writer, frame: Frame) -> Frame:
    return limit(w, _sorted(w, frame, _sort_columns(w, frame) + sorted(frame.unique)[:1], is_global=True))


@step(0.5, lambda w, frame: not w.failures)
def count_any_rows(w: Writer, frame: Frame) -> Frame:
    """Which rows a limit takes of unordered ones is open, and so whether one fails, but not how many."""
    return _grouped(w, w.moved(frame, f"limit({w.rng.choice((7, 50))})"), [], ["count(1)"])


# Unions


@step(2)
def union(w: Writer, frame: Frame) -> Frame:
    side = _side(w)
    frame = w.only(frame, [w.key(frame), w.long(frame)])
    other = f"{side.name}.{select(*[w.key(side), w.long(side)][: len(frame.longs)])}"
    method = w.rng.choice(("union",) * 4 + ("exceptAll", "intersect"))
    return w.moved(
        frame,
        f"{method}({other})",
        unique=frozenset(),
        max_rows=frame.max_rows + side.max_rows,
        repeats=frame.repeats and side.repeats and not w.has_races,
    )


@step(2)
def self_union(w: Writer, frame: Frame) -> Frame:
    """Both children are partitioned alike, which Spark 4.1 makes use of."""
    other = f"{frame.name}.{where(_condition(w, frame))}"
    return w.moved(frame, f"union({other})", unique=frozenset(), max_rows=2 * frame.max_rows)


# Partitions


@step(2)
def round_robin(w: Writer, frame: Frame) -> Frame:
    return w.moved(frame, f"repartition({w.rng.randint(2, 4)})")


@step(2)
def hash_partition(w: Writer, frame: Frame) -> Frame:
    key, count = w.key(frame), w.rng.choice(("", "2, ", "3, "))
    return w.moved(frame, f'repartition({count}"{key}")', key=key, is_placed=bool(count))


@step(1)
def range_partition(w: Writer, frame: Frame) -> Frame:
    key = w.key(frame)
    return w.moved(frame, f'repartitionByRange({w.rng.randint(2, 3)}, "{key}")', key=key)


@step(1)
def coalesce(w: Writer, frame: Frame) -> Frame:
    return w.moved(frame, "coalesce(2)")


@step(3)
def gather(w: Writer, frame: Frame) -> Frame:
    """In local mode a shuffle's blocks arrive in the order of their tasks, so both keep a sequence."""
    if w.chance(0.5):
        return w.rowwise(frame, "coalesce(1)", is_placed=True)
    return w.rowwise(frame, "repartition(1)", is_placed=True, is_as_read=False)


@step(2)
def cache(w: Writer, frame: Frame) -> Frame:
    # A cache is planned before anything says that the position of its rows will matter.
    return w.rowwise(frame, "cache()", repeats=frame.is_as_read)


# Steps that see the position of each row


def _repeats(w: Writer, frame: Frame) -> bool:
    return frame.repeats


def _sampled(w: Writer, frame: Frame, fraction: float) -> Frame:
    w.is_positional = True
    return w.rowwise(frame, f"sample(fraction={fraction}, seed={w.rng.randrange(100)})")


@step(1.2, _repeats)
def sample(w: Writer, frame: Frame) -> Frame:
    return _sampled(w, frame, 0.7)


@step(0.8, _repeats)
def random_split(w: Writer, frame: Frame) -> Frame:
    w.is_positional = True
    return w.moved(frame, f"randomSplit([0.6, 0.4], {w.rng.randrange(100)})[{w.rng.randrange(2)}]")


@step(0.5, _repeats)
def sample_by(w: Writer, frame: Frame) -> Frame:
    w.is_positional = True
    stratum = columns(f"pmod({w.long(frame)}, 2)")
    return w.rowwise(frame, f"sampleBy({stratum}, {{0: 0.5, 1: 0.9}}, {w.rng.randrange(100)})")


@step(0.5, _repeats)
def random_filter(w: Writer, frame: Frame) -> Frame:
    w.is_positional = True
    return w.rowwise(frame, where(f"rand({w.rng.randrange(100)}) < 0.8"))


@step(2, _repeats)
def positional_column(w: Writer, frame: Frame) -> Frame:
    w.is_positional = True
    choices = (
        f"bigint(rand({w.rng.randrange(100)}) * 20)",
        "monotonically_increasing_id()",
        "bigint(spark_partition_id())",
    )
    frame = w.with_long(frame, w.rng.choice(choices))
    # A second use must see the same value.
    return (
        w.with_long(frame, f"if({_condition(w, frame)}, {frame.longs[-1]}, NULL)") if w.chance(0.6) else frame
    )


@step(2, lambda w, frame: frame.repeats and not w.has_races)
def observe(w: Writer, frame: Frame) -> Frame:
    w.is_positional = True
    metrics = columns("count(1) AS rows", f"sum({w.long(frame)}) AS total")
    return w.rowwise(frame, f'observe("{w.fresh("seen")}", {metrics})')


# Values that can fail, and what keeps Spark from computing them


def _failing(w: Writer, x: str, modulus: int) -> str:
    """A BIGINT expression that fails, under ANSI, where `pmod(x, modulus) = 3`."""
    rest = f"pmod({x}, {modulus})"
    choices = {
        "DIVIDE_BY_ZERO": f"100 div ({rest} - 3)",
        "CAST_INVALID_INPUT": f"bigint(if({rest} = 3, 'n/a', string({x})))",
        "ARITHMETIC_OVERFLOW": f"({2**63 + 1 - modulus} + pmod({x} - 4, {modulus})) % 100",
        "USER_RAISED_EXCEPTION": f"if({rest} = 3, bigint(raise_error('no')), crc32(string({x})) % 100)",
    }
    error, sql = w.rng.choice(list(choices.items()))
    w.failures[sql] = Failure(f"{rest} = 3", error)
    return sql


@step(7, lambda w, frame: not frame.hazard)
def failing_column(w: Writer, frame: Frame) -> Frame:
    hazard = Hazard(w.fresh("risky"), w.long(frame), w.rng.choice(MODULI))
    call = select("*", f"{_failing(w, hazard.source, hazard.modulus)} AS {hazard.column}")
    frame = w.rowwise(frame, call, extras=(*frame.extras, hazard.column), hazard=hazard)
    return grow(w, frame, 1)


def _has_hazard(w: Writer, frame: Frame) -> bool:
    return frame.hazard is not None


@step(60, _has_hazard)
def guard_by_case(w: Writer, frame: Frame) -> Frame:
    assert frame.hazard
    # Named twice, so that Spark does not merge the two projections.
    risky, name = frame.hazard.column, w.fresh("c")
    call = select("*", f"CASE WHEN {frame.hazard.is_safe} THEN {risky} + {risky} END AS {name}")
    extras = tuple(extra for extra in frame.extras if extra != risky)
    return w.rowwise(frame, f'{call}.drop("{risky}")', longs=(*frame.longs, name), extras=extras, hazard=None)


@step(30, _has_hazard)
def guard_by_filter(w: Writer, frame: Frame) -> Frame:
    assert frame.hazard
    use = f" AND {frame.hazard.column} <> 5" if w.chance(0.5) else ""
    return w.rowwise(frame, where(frame.hazard.is_safe + use), hazard=None)


@step(50, _has_hazard)
def guard_by_join(w: Writer, frame: Frame) -> Frame:
    assert frame.hazard
    key, how = w.fresh("c"), w.rng.choice(("inner", "semi"))
    hint = "broadcast" if w.chance(0.8) else "merge"
    safe = w.define(f'spark.table("safe").toDF("{key}").hint("{hint}")')
    on = columns(f"{frame.hazard.source} = {key}")
    call = f'join({safe}, {on}, "{how}")'
    return w.moved(frame, f'{call}.drop("{key}")', hazard=None, repeats=frame.repeats and not w.has_races)


@step(20, lambda w, frame: frame.hazard and frame.repeats)
def guard_by_sample(w: Writer, frame: Frame) -> Frame:
    return replace(_sampled(w, frame, 0.2), hazard=None)


@step(30, lambda w, frame: frame.hazard and _has_first_rows(w, frame))
def guard_by_limit(w: Writer, frame: Frame) -> Frame:
    assert frame.hazard
    if w.chance(0.5):
        frame = w.rowwise(frame, where(f"{frame.hazard.column} <> 5"))
    if w.chance(0.4):
        frame = w.rowwise(frame, "coalesce(1)")
    return replace(_limited(w, frame, w.rng.randint(2, 4)), hazard=None)


@step(1.5, lambda w, frame: frame.unique)
def guard_by_first_sort_key(w: Writer, frame: Frame) -> Frame:
    last, is_global = _failing(w, w.long(frame), w.rng.choice(MODULI)), w.chance(0.5)
    frame = _sorted(w, frame, sorted(frame.unique)[:1], is_global=is_global, last=last)
    return _limited(w, frame, 15) if is_global else frame


# Operators that may stay with Spark


@step(1)
def switched_off_filter(w: Writer, frame: Frame) -> Frame:
    return w.rowwise(frame, where(f"instr(string({w.long(frame)}), '7') <> 1"))
