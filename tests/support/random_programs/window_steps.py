"""The steps with windows and generators."""

from dataclasses import replace

from support.random_programs.frames import Frame, Writer, select, where
from support.random_programs.steps import step

RANGE_FRAMES = (
    "",
    "RANGE BETWEEN 3 PRECEDING AND 1 FOLLOWING",
    "RANGE BETWEEN CURRENT ROW AND 2 FOLLOWING",
    "ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING",
)
ROW_FRAMES = (
    "UNBOUNDED PRECEDING AND CURRENT ROW",
    "2 PRECEDING AND 1 FOLLOWING",
    "40 PRECEDING AND 1 PRECEDING",
)


def _partition(w: Writer, frame: Frame) -> str:
    return f"PARTITION BY {w.key(frame)}" if w.chance(0.9) else ""


def _with_window(w: Writer, frame: Frame, call: str) -> Frame:
    name = w.fresh("c")
    return w.moved(frame, select("*", f"bigint({call}) AS {name}"), longs=(*frame.longs, name))


@step(2.5)
def window(w: Writer, frame: Frame) -> Frame:
    """Rows that tie get the same result."""
    x, over = (
        w.long(frame),
        f"{_partition(w, frame)} ORDER BY {w.long(frame)} {w.rng.choice(('ASC', 'DESC'))}",
    )
    if w.chance(0.4):
        return _with_window(
            w, frame, f"{w.rng.choice(('rank', 'dense_rank', '10 * cume_dist'))}() OVER ({over})"
        )
    function = w.rng.choice(("sum", "min", "count"))
    return _with_window(w, frame, f"{function}({x}) OVER ({over} {w.rng.choice(RANGE_FRAMES)})")


@step(2.5, lambda w, frame: frame.unique)
def window_in_total_order(w: Writer, frame: Frame) -> Frame:
    x, over = w.long(frame), f"{_partition(w, frame)} ORDER BY {w.long(frame)}, {min(frame.unique)}"
    rows = f"{over} ROWS BETWEEN {w.rng.choice(ROW_FRAMES)}"
    choices = (
        f"row_number() OVER ({over})",
        f"ntile(3) OVER ({over})",
        f"lag({x}, 2, -1) OVER ({over})",
        f"lead({x}) IGNORE NULLS OVER ({over})",
        f"nth_value({x}, 2) OVER ({rows})",
        f"sum({x}) OVER ({rows})",
        f"last({x}, true) OVER ({rows})",
    )
    return _with_window(w, frame, w.rng.choice(choices))


@step(2)
def first_of_each_key(w: Writer, frame: Frame) -> Frame:
    """Spark plans this as a group limit."""
    function, order = w.rng.choice(("rank", "dense_rank")), f"{w.long(frame)} DESC"
    if frame.unique and w.chance(0.5):
        function, order = "row_number", f"{order}, {min(frame.unique)}"
    name = w.fresh("rank")
    call = select("*", f"{function}() OVER ({_partition(w, frame)} ORDER BY {order}) AS {name}")
    return w.moved(frame, f'{call}.{where(f"{name} <= {w.rng.randint(1, 3)}")}.drop("{name}")')


@step(2)
def explode(w: Writer, frame: Frame) -> Frame:
    x, y = w.long(frame), w.long(frame)
    some = f"CASE pmod({x}, 3) WHEN 0 THEN array({x}, {y}) WHEN 1 THEN array() END"
    choices = (
        f"explode(array({x}, {y} + 1))",
        f"explode({some})",
        f"explode_outer({some})",
        f"inline_outer(array(struct({x} AS it), NULL))",
        f"stack(2, {x}, {y})",
    )
    frame = w.with_long(frame, w.rng.choice(choices))
    return replace(frame, unique=frozenset(), max_rows=2 * frame.max_rows)
