# SPDX-License-Identifier: BSD-3-Clause

"""Bytes that meet the conditions on one buffer. A guess will do, since Suricata is the judge."""

import re
import string
import warnings

from rule_text import content_bytes

try:
    from re import _parser as regex_parser
except ImportError:  # before Python 3.11
    import sre_parse as regex_parser

FILLER = b"q"
MAX_BYTES = 6000
CATEGORIES = {
    "DIGIT": string.digits,
    "SPACE": " \t\r\n",
    "WORD": string.ascii_letters + "0123456789_",
}
PREFERRED = (b"abcdefxyz0123456789", bytes(range(32, 127)), bytes(range(256)))
FLAGS = {"i": re.IGNORECASE, "s": re.DOTALL, "m": re.MULTILINE, "x": re.VERBOSE}


def in_class(items, byte):
    def holds(kind, value):
        if kind == "RANGE":
            return value[0] <= byte <= value[1]
        if kind == "CATEGORY":
            name = str(value).split("_")
            return (chr(byte) in CATEGORIES[name[-1]]) != ("NOT" in name)
        return kind == "LITERAL" and value == byte

    return any(holds(str(kind), value) for kind, value in items) != (str(items[0][0]) == "NEGATE")


def sample(nodes, rng, groups):
    """A string of a parsed expression, leaving its assertions to chance."""
    out = b""
    for node, value in nodes:
        kind = str(node)
        if kind == "LITERAL":
            out += bytes([value])
        elif kind in ("ANY", "NOT_LITERAL"):
            out += b"z" if value == FILLER[0] else FILLER
        elif kind == "IN":
            choices = ([byte for byte in among if in_class(value, byte)] for among in PREFERRED)
            out += bytes([rng.choice(next(filter(None, choices), FILLER))])
        elif kind == "BRANCH":
            out += sample(rng.choice(value[1]), rng, groups)
        elif kind == "SUBPATTERN":
            groups[value[0]] = sample(value[3], rng, groups)
            out += groups[value[0]]
        elif kind == "GROUPREF":
            out += groups.get(value, b"")
        elif kind.endswith("_REPEAT"):
            count = min(value[0] + rng.randrange(3), value[1], MAX_BYTES)
            pieces = [sample(value[2], rng, groups) for _ in range(min(count, 8))]
            out += b"".join(pieces[i % 8] for i in range(count))
    return out


def number(text):
    text = text.strip()
    return int(text, 16) if text.lower().startswith("0x") else int(text)


class Witness:
    """A buffer under construction. Gaps stay None, for later conditions to fill."""

    def __init__(self, rng):
        self.rng = rng
        self.cells = []
        self.cursor = 0
        self.starts = self.ends = False  # nothing may be put before it, or behind it
        self.contents = []  # (start, length)

    def __bytes__(self):
        return bytes(FILLER[0] if cell is None else cell for cell in self.cells)

    def grow(self, size):
        if size > MAX_BYTES:
            raise ValueError("too long")
        self.cells += [None] * (size - len(self.cells))

    def put(self, data, first, last=MAX_BYTES):
        """At the first place between the two where it spoils nothing; else at the first."""

        def is_free(at):
            return all(
                cell in (None, new) for cell, new in zip(self.cells[at:], data, strict=False)
            )

        first = max(first, 0)
        at = next(filter(is_free, range(first, last + 1)), first)
        self.grow(at + len(data))
        self.cells[at : at + len(data)] = data
        return at

    def content(self, condition):
        data, given = content_bytes(condition.value), condition.modifiers
        if "nocase" in given and self.rng.randrange(3) == 0:
            data = data.swapcase()
        relative = "distance" in given or "within" in given
        first = number(given.get("distance", given.get("offset", "0"))) + relative * self.cursor
        reach = given.get("within", given.get("depth"))
        last = first + number(reach) - len(data) if reach else MAX_BYTES
        if "startswith" in given:
            last = first
        if last < first + 40 and self.rng.randrange(2):
            first = last  # the far edge of its window
        if "endswith" in given and last == MAX_BYTES:
            first = max(first, len(self.cells) - len(data))
        at = self.put(data, first, last)
        self.cursor = at + len(data)
        self.contents.append((at, len(data)))
        self.starts |= not relative and last < MAX_BYTES
        self.ends |= "endswith" in given

    def pcre(self, condition):
        text, _, letters = condition.value[1:].rpartition("/")
        source = re.sub(r"\(\?<(?=\w)", "(?P<", text).encode("latin-1")
        flags = sum(FLAGS.get(letter, 0) for letter in set(letters))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            data = sample(regex_parser.parse(source, flags), self.rng, {})
        anchored = text.startswith("^") and "m" not in letters
        if "R" in letters:
            at = self.put(data, self.cursor, self.cursor if anchored else MAX_BYTES)
        else:
            at = self.put(data, 0, 0 if anchored else MAX_BYTES)
            self.starts |= anchored
        self.cursor = at + len(data)
        self.ends |= text.endswith("$")

    def isdataat(self, condition):
        self.grow(number(condition.value.split(",")[0]) + 2 + self.origin(condition))

    def origin(self, condition):
        self.starts |= "relative" not in condition.value
        return self.cursor if "relative" in condition.value else 0

    def put_number(self, condition, value, size, offset):
        if "string" in condition.value:
            data = (b"%0*x" if "hex" in condition.value else b"%0*d") % (size, value)
        else:
            data = (value % 256**size).to_bytes(
                size, "little" if "little" in condition.value else "big"
            )
        at = self.origin(condition) + offset
        return self.put(data, at, at) + len(data)

    def byte_test(self, condition):
        size, operator, value, offset = (part.strip() for part in condition.value.split(",")[:4])
        step = {">": 1, "<": -1, "!=": 1, "!": 1, "!&": -number(value)}.get(operator, 0)
        self.put_number(condition, number(value) + step, number(size), number(offset))

    def byte_jump(self, condition):
        size, offset = map(number, condition.value.split(",")[:2])
        jump = self.rng.choice((0, 4))
        self.cursor = self.put_number(condition, jump, size, offset) + jump

    def bsize(self, condition):
        size = number(re.search(r"\d+", condition.value)[0])
        if not condition.value.startswith("<"):
            size += ">" in condition.value
            if self.ends and not self.starts and size > len(self.cells):
                self.cells = [None] * (size - len(self.cells)) + self.cells
            self.grow(size)
        self.starts = self.ends = True

    def spoil(self):
        """Turn it into a near miss, by one bit or one place."""
        start, length = self.rng.choice(self.contents)
        at = start + self.rng.choice((0, length - 1, self.rng.randrange(length)))
        how = self.rng.randrange(4)
        if how == 0 and self.starts:
            self.cells.insert(start, None)
        elif how == 1 and self.ends:
            self.cells.append(None)
        elif self.cells[at] is not None:
            self.cells[at] ^= 1


def make(conditions, rng):
    """Raises ValueError or re.error for what it cannot follow."""
    witness = Witness(rng)
    for condition in sorted(conditions, key=lambda c: c.keyword == "bsize"):
        if condition.negated:
            witness.ends |= condition.keyword == "isdataat"
        elif condition.keyword != "dotprefix":
            getattr(witness, condition.keyword)(condition)
    return witness
