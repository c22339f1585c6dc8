"""Random SQL expressions over a table of edge values."""

import random
import re

# Each kind of value: its SQL type, and the texts of its edge values.
_INTEGERS = "0|1|-1|2|3|7|-10|100|"
_FLOATS = "0|-0.0|1|-1|0.5|2.5|-3.5|0.1|123456.789|1e7|1e-4|NaN|Infinity|-Infinity|2147483648|9.3e18|"
_KINDS = {
    "bool": ("BOOLEAN", "true|false"),
    "byte": ("TINYINT", _INTEGERS + "127|-128"),
    "int": ("INT", _INTEGERS + "46341|2147483647|-2147483648"),
    "long": ("BIGINT", _INTEGERS + "3037000500|9223372036854775807|-9223372036854775808"),
    "float": ("FLOAT", _FLOATS + "3.4e38|1.4e-45"),
    "double": ("DOUBLE", _FLOATS + "1.7e308|4.9e-324"),
    "money": ("DECIMAL(12,2)", _INTEGERS + "0.05|-2.5|1234.56|9999999999.99"),
    "fine": ("DECIMAL(18,9)", _INTEGERS + "1e-9|0.5|-3.141592653|-999999999.999999999"),
    "huge": ("DECIMAL(38,6)", _INTEGERS + "1e-6|9223372036854.775808|-5e31|" + "9" * 32 + ".999999"),
    "text": (
        "STRING",
        "|a|ab|Abc abc| 12 |-7|1.5|1e3|true|NaN|é|Straße|日本語|a%_b|2024-02-29|1999-12-31 23:59:59.5",
    ),
    "date": (
        "DATE",
        "1970-01-01|1969-12-31|2000-02-29|2024-03-10|2023-01-31|1582-10-10|0001-01-01|9999-12-31",
    ),
    "time": (
        "TIMESTAMP",
        "1970-01-01 00:00:00|1969-12-31 23:59:59.999999|2024-03-10 02:30:00|2024-11-03 01:30:00.25|"
        "1900-06-15 12:00:00|2100-12-31 23:00:00",
    ),
}

_DECIMALS = ["money", "fine", "huge"]
_INTEGRAL = ["byte", "int", "long"]
_NUMBERS = [*_INTEGRAL, "float", "double", *_DECIMALS]

_HOLE = r"<([a-z_]+)>"

# In a form, <same> is an expression of the result's kind, and <any> and <number> are of one kind that
# is drawn once for the form. Forms are separated by semicolons.
_ANY_FORMS = """if(<bool>, <same>, <same>); CASE WHEN <bool> THEN <same> WHEN <bool> THEN <same> END;
    coalesce(<same>, <same>); nullif(<same>, <same>); greatest(<same>, <same>); least(<same>, <same>, <same>);
    get(array(<same>, <same>), <int> % 3); element_at(array(<same>, <same>, NULL), <int> % 5);
    if(<bool>, named_struct('f', <same>), NULL).f; map(1, <same>, 2, <same>)[<int>]"""
_NUMBER_FORMS = """(<same> + <same>); (<same> - <same>); (<same> * <same>); (<same> % <same>);
    pmod(<same>, <same>); (- <same>); abs(<same>); try_add(<same>, <same>); try_multiply(<same>, <same>);
    round(<same>, 1); round(<same>, -1); bround(<same>, 0); CAST(<number> AS $type); CAST(<text> AS $type);
    TRY_CAST(<number> AS $type); CAST(<bool> AS $type)"""
_BIT_FORMS = "(<same> & <same>); (<same> | <same>); (<same> ^ <same>); (~ <same>)"
_DECIMAL_FORMS = """(<same> / <money>); (<same> * <fine>); (<same> + <huge>); (<same> - <byte>);
    try_divide(<same>, <same>); floor(<same>); ceil(<same>, 1)"""
_OWN_FORMS = {
    "bool": """(<any> = <any>); (<any> <=> <any>); (<any> < <any>); (<any> >= <any>); (<number> > <int>);
        (<any> IN (<any>, <any>, <any>)); (<any> IS NULL); (<bool> AND <bool>); (<bool> OR <bool>);
        (NOT <bool>); isnan(<double>); (<text> LIKE '%b_'); (<text> LIKE '%a%c%'); contains(<text>, <text>);
        startswith(<text>, <text>); CAST(<text> AS BOOLEAN); CAST(<number> AS BOOLEAN);
        array_contains(array(CAST(<any> AS $any), CAST(<any> AS $any)), CAST(<any> AS $any));
        (array(CAST(<any> AS $any), CAST(<any> AS $any)) < array(CAST(<any> AS $any)))""",
    "int": """hash(<any>, <text>); length(<text>); instr(<text>, <text>); ascii(<text>); year(<date>);
        month(<date>); dayofweek(<date>); weekofyear(<date>); hour(<time>); datediff(<date>, <date>);
        shiftleft(<int>, <int>); bit_count(<long>)""",
    "long": """xxhash64(<any>, <int>); (<long> div <int>); (<money> div <fine>); floor(<double>);
        ceil(<double>); unix_micros(<time>); CAST(<time> AS BIGINT); shiftrightunsigned(<long>, <int>)""",
    "double": """(<double> / <double>); (<int> / <long>); try_divide(<double>, <int>); sqrt(<double>);
        nanvl(<double>, <double>); exp(<double>); ln(<double>); pow(<double>, <int>); sign(<double>)""",
    "text": """CAST(<any> AS STRING); upper(<text>); lower(<text>); trim(<text>); concat(<text>, <text>);
        concat_ws(text1, <text>, <text>); substring(<text>, <int>, <int>); replace(<text>, <text>, <text>);
        lpad(<text>, <int> % 20, <text>); repeat(<text>, <int> % 4); reverse(<text>); hex(<long>);
        date_format(<time>, 'yyyy-MM-dd HH:mm')""",
    "date": """date_add(<date>, <byte>); date_sub(<date>, <int> % 100000); add_months(<date>, <int> % 1000);
        last_day(<date>); trunc(<date>, 'MONTH'); CAST(<time> AS DATE); CAST(<text> AS DATE)""",
    "time": """CAST(<date> AS TIMESTAMP); CAST(<text> AS TIMESTAMP); date_trunc('DAY', <time>);
        (<time> + INTERVAL '36' HOUR); timestamp_seconds(<int>);
        from_utc_timestamp(<time>, 'Asia/Kolkata')""",
}

# <array> is an array of the result's kind, and <any_array> one of the kind of <any>.
_ANY_ARRAY_FORMS = """array_max(<array>); array_min(<array>); get(<array>, <int> % 3);
    map_from_arrays(sequence(1, 3), slice(concat(<array>, array(NULL, NULL, NULL)), 1, 3))[2]"""
_OWN_ARRAY_FORMS = {
    "bool": "arrays_overlap(<any_array>, <any_array>); (<any_array> <=> <any_array>)",
    "int": "hash(<any_array>); hash(arrays_zip(<any_array>, <array>))",
    "long": "xxhash64(<any_array>); array_position(<any_array>, CAST(<any> AS $any))",
    "text": """CAST(<any_array> AS STRING); array_join(CAST(<any_array> AS ARRAY<STRING>), text1, '?');
        concat_ws(text2, <array>, <text>); CAST(map_entries(str_to_map(<text>, ' ', '-')) AS STRING)""",
}
# The forms of an array itself. `item` is one of its elements.
_ARRAY_FORMS = """sort_array(<array>); sort_array(<array>, false); array_sort(<array>); reverse(<array>);
    array_distinct(<array>); array_union(<array>, <array>); array_intersect(<array>, <array>);
    array_except(<array>, <array>); concat(<array>, <array>); slice(<array>, <int> % 4, <byte>);
    array_remove(<array>, item); array_append(<array>, item); array_prepend(<array>, item);
    array_insert(<array>, <int> % 7, item); array_repeat(item, <int> % 4); flatten(array(<array>, <array>));
    if(<bool>, <array>, <array>); array_max(array(<array>, <array>));
    TRY_CAST(CAST(<array> AS ARRAY<STRING>) AS ARRAY<$type>)"""
_PLAIN_ARRAY = "slice(array(item, item, item, item), 1, nullif(int(id) % 7, 6))"

# The parameters $first and $second are named like the columns of the result's kind, and so hide them.
_LAMBDA_FORMS = """get(transform(array(<same>, <same>, <same>), $first -> <same>), <int> % 3);
    get(filter(array(<same>, <same>), ($first, i) -> <bool> OR $first > <same> OR i = <int>), 0);
    get(zip_with(array(<same>), if(<bool>, array(<same>, <same>), NULL), ($first, $second) -> <same>), 1);
    aggregate(array(<same>, <same>), CAST(<same> AS $type), ($first, $second) -> CAST(<same> AS $type));
    if(exists(array(<same>, <same>), $first -> <same> >= <same>), <same>, NULL);
    if(forall(array(<same>, <same>), $first -> <same> <> <same>), NULL, <same>);
    transform_values(map(1, <same>, 2, <same>), (k, $first) -> if(k = <int>, NULL, <same>))[2]"""
_MATHS_AND_TIME_FORMS = {
    "long": """timestampdiff(MONTH, <time>, <time>); timestampdiff(HOUR, <time>, <time>); factorial(<int>);
        width_bucket(<double>, <double>, <double>, <long>)""",
    "double": """log1p(<double>); asin(<double>); atan2(<double>, <double>); sinh(<double>); cosh(<double>);
        tanh(<double>); atanh(<double>); cbrt(<double>); hypot(<double>, <double>); degrees(<double>)""",
    "text": "bin(<long>); conv(<text>, 16, <int>); date_format(<time>, 'hh:mm:ss.SSS a XXX')",
    "time": """timestampadd(MINUTE, <int>, <time>); timestampadd(QUARTER, <byte>, <time>);
        make_timestamp(<int> % 3000, <byte>, <byte>, <byte>, <byte>, 1.5)""",
}


def table_query(rng: random.Random, rows: int) -> str:
    """A query of `id` and two columns of each kind."""
    columns = [(f"{kind}{number}", kind) for kind in _KINDS for number in (1, 2)]
    casts = ", ".join(f"CAST({name} AS {_KINDS[kind][0]}) {name}" for name, kind in columns)
    values = ", ".join(
        f"({row}, {', '.join(_text(rng, kind) for _, kind in columns)})" for row in range(rows)
    )
    return f"SELECT id, {casts} FROM VALUES {values} v(id, {', '.join(name for name, _ in columns)})"


def expression(rng: random.Random, depth: int, kind: str | None = None) -> str:
    """Each call has a column below it, so that the optimizer evaluates none."""
    result = kind or rng.choice(list(_KINDS))
    if depth == 0:
        return f"{result}{rng.choice((1, 2))}"
    return _filled(rng, rng.choice(_forms(result)), depth, result)


def _array(rng: random.Random, depth: int, kind: str) -> str:
    form = rng.choice(_ARRAY_FORMS.split(";")).strip() if depth > 0 else _PLAIN_ARRAY
    return _filled(rng, form.replace("item", "CAST(<same> AS $type)"), max(depth, 1), kind)


def _filled(rng: random.Random, form: str, depth: int, result: str) -> str:
    drawn = {"same": result, "any": rng.choice(list(_KINDS)), "number": rng.choice(_NUMBERS)}
    form = form.replace("$first", f"{result}1").replace("$second", f"{result}2")
    form = form.replace("$type", _KINDS[result][0]).replace("$any", _KINDS[drawn["any"]][0])
    first = re.search(_HOLE, form)

    def argument(hole: re.Match[str]) -> str:
        if hole[1] in ("array", "any_array"):
            return _array(rng, depth - 1, result if hole[1] == "array" else drawn["any"])
        wanted = drawn.get(hole[1], hole[1])
        is_first = first is not None and hole.start() == first.start()
        if not is_first and rng.random() < 0.25:
            return f"CAST({_text(rng, wanted)} AS {_KINDS[wanted][0]})"
        return expression(rng, rng.choice((depth - 1, depth - 1, 0)), wanted)

    return re.sub(_HOLE, argument, form)


def _text(rng: random.Random, kind: str) -> str:
    return "NULL" if rng.random() < 0.1 else f"'{rng.choice(_KINDS[kind][1].split('|'))}'"


def _forms(kind: str) -> list[str]:
    own = [
        _OWN_FORMS.get(kind, ""),
        _OWN_ARRAY_FORMS.get(kind, ""),
        _MATHS_AND_TIME_FORMS.get(kind, ""),
        _NUMBER_FORMS if kind in _NUMBERS else "",
        _BIT_FORMS if kind in _INTEGRAL else "",
        _DECIMAL_FORMS if kind in _DECIMALS else "",
    ]
    return [
        form.strip()
        for form in ";".join([_ANY_FORMS, _ANY_ARRAY_FORMS, _LAMBDA_FORMS, *own, *own]).split(";")
        if form.strip()
    ]
