"""Seeded regular expressions, JSON documents and CSV lines, and the ways in which they get damaged."""

import json
import random
from collections.abc import Callable
from typing import Any

_LETTERS = "aaabbbcAB01 _-."
_RARE_LETTERS = "éß語😀\n\r\t\u0085\u2028\u0301K$\\"
_CLASSES = [
    r".",
    r"\d",
    r"\D",
    r"\w",
    r"\W",
    r"\s",
    r"\S",
    r"\h",
    r"\v",
    r"[ab]",
    r"[^a]",
    r"[a-c0]",
    r"[^\w.]",
    r"[a-c&&[^b]]",
    r"[a[01]]",
    r"[]a]",
    r"[\Q.-\E]",
    r"\p{Alpha}",
    r"\p{Punct}",
    r"\p{L}",
    r"\P{Lu}",
    r"\pL",
    r"\x61",
    r"\u00e9",
    r"\x{1F600}",
    r"[😀é]",
    r"\n",
    r"\t",
    r"\.",
    r"\-",
    r"é",
    r"😀",
    r"\Qa.\E",
]
_ANCHORS = [r"^", r"$", r"\b", r"\B", r"\A", r"\z", r"\Z"]
_QUANTIFIERS = ["?", "*", "+", "{2}", "{0,2}", "{1,}", "??", "*?", "+?", "{1,2}?"]
_OPENINGS = ["(", "(", "(", "(?:", "(?i:", "(?s:", "(?m:", "(?-i:"]
_UNTRANSLATED = [
    r"(?=a)",
    r"(?<!b)",
    r"a*+",
    r"(?>a|ab)",
    r"(?x)",
    r"(?U)",
    r"(?iu)",
    r"\R",
    r"a{1}{2}",
    r"\0141",
]


def subject(rng: random.Random) -> str:
    letters = _LETTERS + (_RARE_LETTERS if rng.random() < 0.25 else "")
    return "".join(rng.choices(letters, k=rng.choice((0, 1, 2, 4, 7, 12, 30))))


def pattern(rng: random.Random) -> str:
    """A valid pattern of Java's with at least one group."""
    text = rng.choice(["", "", "", "", "(?i)", "(?m)", "(?s)"]) + _alternatives(rng, 2)
    return text + rng.choice(["()", "(a)?", "([ab1])", "|(b)", "(?<name>\\w*)"])


def _alternatives(rng: random.Random, depth: int) -> str:
    def sequence() -> str:
        return "".join(_piece(rng, depth) for _ in range(rng.choice((1, 1, 2, 2, 3, 0))))

    return "|".join(sequence() for _ in range(rng.choice((1, 1, 1, 2, 3))))


def _piece(rng: random.Random, depth: int) -> str:
    draw = rng.random()
    if draw < 0.01:
        return rng.choice(_UNTRANSLATED)
    if draw < 0.08:
        return rng.choice(_ANCHORS)
    if draw < 0.25 and depth:
        atom = f"{rng.choice(_OPENINGS)}{_alternatives(rng, depth - 1)})"
        return atom + (rng.choice(_QUANTIFIERS) if rng.random() < 0.2 else "")
    atom = rng.choice(_CLASSES) if draw < 0.6 else rng.choice("aabbcA1 ")
    return atom + (rng.choice(_QUANTIFIERS) if rng.random() < 0.35 else "")


# For each type: its usual spellings, and those that Spark reads in a way of its own or refuses.
SPELLINGS = {
    "STRING": (
        'a|two words| padded |é語😀|x,y;z|say "hi"|back\\slash|0|null|NA|#tag|',
        " |\\|\\\\\"|\x00|\ufeffa|\x7f\x1f|'",
    ),
    "INT": ("0|1|-7|2147483647|-2147483648", "-0|+5|007|2147483648|1.0|1e2| 1|٣|-|0x1"),
    "BIGINT": ("42|-9223372036854775808|9223372036854775807", "9223372036854775808|1L|1,000|" + "1" * 30),
    "TINYINT": ("0|127|-128", "128|255|-129"),
    "DOUBLE": (
        "1.5|-0.25|3|1.10|2e3|1E-7|0.1|-0.0|123456789.125|9007199254740993",
        "-0|NaN|Inf|-Infinity|nan|inf|1e999|.5|5.|1d|0x1p3|1,5|4.9e-324|1e23",
    ),
    "FLOAT": ("1.5|16777217|0.1|1.00000005960464477539062500001", "3.5e38|1f|NaN"),
    "DECIMAL(9,2)": ("1.25|-0.005|3|1234567.89|0.994", "9999999.995|1e2|1,000.5|.5|5.|+1|-0|" + "0" * 40),
    "DECIMAL(38,10)": ("12345678901234567890.0123456789|-1|0.00000000005", "1" * 29),
    "BOOLEAN": ("true|false", "TRUE|False|1|yes| true"),
    "DATE": (
        "2024-02-29|1970-01-01|0001-01-01|1582-10-10",
        "2023-02-29|2024-1-5|02/01/2024|2024|2024-01-05 10:00|20240105|0000-01-01|19000",
    ),
    "TIMESTAMP": (
        "2024-03-10T02:30:00|2024-11-03 01:30:00.25|1969-12-31T23:59:59.999999Z|"
        "2024-01-05T10:00:00.000+05:30",
        "2024-01-05|2024|10:00:00|2024-01-05 10:00:00 UTC|2024-01-05T24:00:00|1700000000|"
        "2024-01-05 1:2:3|now",
    ),
    "TIMESTAMP_NTZ": ("2024-03-10T02:30:00|1900-01-01 00:00:00.123456", "2024-01-05T10:00:00Z|2024-01-05"),
}
_QUOTED_IN_JSON = ("STRING", "DATE", "TIMESTAMP", "TIMESTAMP_NTZ")
_COLUMNS = {f"c{number}": kind for number, kind in enumerate(SPELLINGS)}
CSV_SCHEMA = ", ".join(f"{name} {kind}" for name, kind in _COLUMNS.items()) + ", last STRING"
JSON_SCHEMA = CSV_SCHEMA + ", xs ARRAY<STRUCT<a: INT, b: STRING>>, m MAP<STRING, STRING>, s STRUCT<a: DOUBLE>"


def _spelling(rng: random.Random, kind: str) -> str:
    return rng.choice(SPELLINGS[kind][rng.random() < 0.01].split("|"))


def document(rng: random.Random) -> bytes:
    """An object of `JSON_SCHEMA`, which is now and then odd or damaged."""

    def text(value: str) -> str:
        return json.dumps(value, ensure_ascii=rng.random() < 0.3)

    def scalar(kind: str) -> str:
        spelled = _spelling(rng, kind)
        return text(spelled) if (kind in _QUOTED_IN_JSON) != (rng.random() < 0.003) else spelled or "0"

    def members(makers: dict[str, Callable[[], str]]) -> str:
        names = [name for name in makers if rng.random() < 0.85]
        names += rng.sample(names, 1) if names and rng.random() < 0.01 else []
        if rng.random() < 0.2:
            rng.shuffle(names)
        space = rng.choice(["", "", " "])
        values = (f"{text(name)}:{space}{'null' if rng.random() < 0.1 else makers[name]()}" for name in names)
        return "{" + f",{space}".join(values) + "}"

    def array(element: Callable[[], str]) -> str:
        return (
            "["
            + ", ".join(element() if rng.random() < 0.9 else "null" for _ in range(rng.randrange(4)))
            + "]"
        )

    def anything(depth: int = 2) -> str:
        draw = rng.random() if depth else 1
        if draw < 0.2:
            return array(lambda: anything(depth - 1))
        if draw < 0.4:
            return members(dict.fromkeys("ab", lambda: anything(depth - 1)))
        kind = rng.choice(["DATE", "INT", "DOUBLE", "BOOLEAN"] * 3 + ["STRING"])
        return scalar(kind)

    def of(kind: str) -> Callable[[], str]:
        return lambda: scalar(kind)

    nested = {
        "last": anything,
        "xs": lambda: array(lambda: members({"a": of("INT"), "b": of("STRING"), "z": anything})),
        "m": lambda: members({"k": of("STRING"), 'é "': anything}),
        "s": lambda: members({"a": of("DOUBLE")}),
        "C0": anything,
    }
    whole = members({name: of(kind) for name, kind in _COLUMNS.items()} | nested)
    others = [f"[{whole},{whole}]", "[]", "null", "", " ", "7", f"{whole} {whole}", whole.replace('"', "'")]
    return damaged(rng, rng.choice(others) if rng.random() < 0.02 else whole, "{}[]\",:\\ 0e-'\t")


def csv_line(rng: random.Random, options: dict[str, Any]) -> bytes:
    """The fields of `CSV_SCHEMA`, which are now and then odd or damaged."""
    separator, quote = options.get("sep", ","), options.get("quote", '"')
    escape = options.get("escape", "\\")

    def field(kind: str) -> str:
        value = rng.choice(["", options.get("nullValue", "")]) if rng.random() < 0.1 else _spelling(rng, kind)
        if quote and (separator in value or rng.random() < 0.15):
            value = quote + value.replace(quote, escape + quote) + quote
        is_padded = rng.random() < (0.1 if options.get("ignoreLeadingWhiteSpace") else 0.003)
        blank = "\t" if separator == " " else " "
        return f"{blank}{value}{rng.choice(['', blank])}" if is_padded else value

    fields = [field(kind) for kind in [*SPELLINGS, "STRING"]]
    if rng.random() < 0.03:
        fields = (fields * 2)[: rng.randrange(2 * len(fields))]
    return damaged(rng, separator.join(fields), f"{separator}{quote * 3}{escape} \t#")


def damaged(rng: random.Random, text: str, marks: str) -> bytes:
    """One text in ten is cut short, loses bytes, or gains some of `marks` or invalid UTF-8."""
    data = text.encode()
    for _ in range(rng.choice((1, 1, 3)) if rng.random() < 0.1 else 0):
        at, mark = rng.randrange(len(data) + 1), rng.choice(marks).encode()
        middle, end = rng.choice([(b"", len(data)), (b"", at + 1), (mark, at), (mark, at + 1), (b"\xe9", at)])
        data = data[:at] + middle + data[end:]
    return data
