"""SQL as text: its tokens, and edits that remember where each part was written."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Literal, NamedTuple, cast
from unicodedata import east_asian_width

Kind = Literal["string", "quoted", "parameter", "word", "number", "sign"]

_NAME = r"[^\W\d]\w*"
_WORD_START = r"(?:[A-Za-z_]|[^\x00-\x7f\s])"
_PLAIN = r"'(?:[^']|'')*+'"
_ESCAPED = r"'(?:[^'\\]|''|\\.)*+'"
_STANDARD = {
    "comment": r"--[^\n\r]*",
    "string": rf"[eE]{_ESCAPED}|{_PLAIN}|(?P<tag>\$(?:{_NAME})?\$).*?(?P=tag)",
    "quoted": r'"(?:[^"]|"")*+"',
}
_BACKTICKS, _BRACKETS = r"|`(?:[^`]|``)*+`", r"|\[(?:[^\]]|\]\])*+\]"
_FLAT_COMMENT = r"|/\*.*?(?:\*/|\Z)"
_MYSQL = {
    # MySQL runs what stands in /*! ... */, so that is no comment.
    "comment": r"(?:--(?=\s|\Z)|#)[^\n]*|/\*(?!M?!).*?\*/",
    "string": rf'{_ESCAPED}|"(?:[^"\\]|""|\\.)*+"',
    "quoted": _BACKTICKS[1:],
}
_DIALECTS = {
    "sqlite": {
        "comment": r"--[^\n]*" + _FLAT_COMMENT,
        "string": _PLAIN,
        "quoted": _STANDARD["quoted"] + _BACKTICKS + _BRACKETS,
    },
    "mysql": _MYSQL,
    "mariadb": _MYSQL,
    "mssql": {**_STANDARD, "string": _PLAIN, "quoted": _STANDARD["quoted"] + _BRACKETS},
}
_COMMENT_EDGE = re.compile(r"/\*|\*/")


class Token(NamedTuple):
    kind: Kind
    text: str
    start: int
    depth: int
    """How many brackets are open around it. A bracket is outside its own pair."""

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def key(self) -> str:
        """Its text, for comparing with a keyword or a sign."""
        return self.text.lower()

    @property
    def name(self) -> str:
        """Its text without quotes."""
        if self.kind in ("string", "quoted"):
            return self.text[1:-1].replace(self.text[-1] * 2, self.text[-1])
        return self.text


@cache
def _pattern(dialect: str) -> re.Pattern[str]:
    groups = {
        "space": r"[\s\ufeff\u200b]+",
        **_DIALECTS.get(dialect, _STANDARD),
        "nested": r"/\*(?!M?!)" if dialect in ("mysql", "mariadb") else r"/\*",
        "parameter": rf"\$(?:{_WORD_START}|\d)+",
        "word": rf"{_WORD_START}(?:{_WORD_START}|[\d$])*",
        "number": r"\d[\d_]*(?:\.\d*)?(?:[eE][-+]?\d+)?",
        "sign": ".",
    }
    return re.compile("|".join(f"(?P<{name}>{rule})" for name, rule in groups.items()), re.DOTALL)


def tokenize(code: str, dialect: str = "duckdb") -> list[Token]:
    """The tokens of any text, without comments. It never fails: the database finds the errors."""
    tokens: list[Token] = []
    position = depth = 0
    while match := _pattern(dialect).match(code, position):
        kind, text = match.lastgroup, match[0]
        if kind == "nested":
            position = _end_of_nested_comment(code, position)
            continue
        if kind not in ("space", "comment"):
            depth -= kind == "sign" and text in ")]}"
            tokens.append(Token(cast(Kind, kind), text, position, depth))
            depth += kind == "sign" and text in "([{"
        position = match.end()
    return tokens


def _end_of_nested_comment(code: str, start: int) -> int:
    depth = 0
    for edge in _COMMENT_EDGE.finditer(code, start):
        depth += 1 if edge[0] == "/*" else -1
        if not depth:
            return edge.end()
    return len(code)


def key_at(tokens: Sequence[Token], index: int) -> str:
    """The key of the token at an index, or "" beyond either end."""
    return tokens[index].key if 0 <= index < len(tokens) else ""


def items(tokens: Sequence[Token], first: int, until: Iterable[str] = ()) -> Iterator[list[Token]]:
    """The items of a comma-separated list, up to its closing bracket or one of some keywords."""
    item: list[Token] = []
    stops = {*until, ";"}
    for index in range(first, len(tokens)):
        token, level = tokens[index], tokens[index].depth - tokens[first].depth
        if (
            level < 0
            or (level == 0 and token.key in stops)
            or (index == first and token.key == ")")
        ):
            break
        if level == 0 and token.key == ",":
            yield item
            item = []
        else:
            item.append(token)
    if item:
        yield item


def quote_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def quote_text(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


class Edit(NamedTuple):
    start: int
    end: int
    text: str

    def covers(self, token: Token) -> bool:
        return self.start <= token.start < self.end


class Rewritten:
    """A body after edits. An edit inside a wider one is dropped."""

    def __init__(self, code: str, edits: Iterable[Edit] = ()) -> None:
        self.code = code
        self._edits: list[Edit] = []
        parts, position = [], 0
        for edit in sorted(edits, key=lambda edit: edit[:2]):
            if edit.start >= position:
                self._edits.append(edit)
                parts += [code[position : edit.start], edit.text]
                position = edit.end
        self.text = "".join(parts) + code[position:]

    def origin(self, offset: int) -> int:
        """Where in the body a character of the new text comes from."""
        for edit in self._edits:
            if offset < edit.start:
                break
            if offset < edit.start + len(edit.text):
                return edit.start
            offset += edit.end - edit.start - len(edit.text)
        return offset

    def origin_of_byte(self, offset: int) -> int:
        return self.origin(len(self.text.encode()[:offset].decode(errors="ignore")))


def point_at(code: str, offset: int) -> str:
    """Lines to append to a message, which show a place in the body."""
    offset = min(offset, len(code.rstrip()))
    start = code.rfind("\n", 0, offset) + 1
    line = code[start:].partition("\n")[0].rstrip()
    number, column = code.count("\n", 0, offset) + 1, offset - start
    left = max(0, column - 80)
    margin = "".join(_blank(character) for character in line[left:column])
    return f"\nLine {number}, column {column + 1}:\n  {line[left : column + 80]}\n  {margin}^"


def _blank(character: str) -> str:
    if character == "\t":
        return character
    return "  " if east_asian_width(character) in "WF" else " "
