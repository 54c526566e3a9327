"""The body of a --conn node, whose dialect is not known until it runs."""

from collections.abc import Sequence

from canvasdag.errors import BodyError
from canvasdag.kinds.sql.parameters import Use, find_uses
from canvasdag.kinds.sql.statement import single_query
from canvasdag.kinds.sql.text import Token, items, key_at, tokenize

_DIALECTS = ("postgresql", "sqlite", "mysql", "mssql")
# No database lets these name a column without quotes, so their case cannot reach the result.
_RESERVED = {
    *("select", "distinct", "all", "from", "where", "group", "having", "order", "join", "on"),
    *("using", "as", "and", "or", "not", "in", "is", "null", "between", "case", "when", "then"),
    *("else", "union", "except", "intersect"),
}
_AFTER_COLUMNS = ("from", "where", "union", "except", "intersect", "order", "limit")


class Body:
    """A query in one dialect. Making one raises BodyError unless it is one query that reads."""

    def __init__(self, code: str, dialect: str) -> None:
        self.code = code
        self.tokens = single_query(code, tokenize(code, dialect))
        self.uses: list[Use] = find_uses(code, self.tokens)


def parameter_names(code: str) -> list[str]:
    """Raises BodyError only for a body that is wrong in every dialect."""
    errors = []
    for dialect in _DIALECTS:
        try:
            return [use.name for use in Body(code, dialect).uses]
        except BodyError as error:
            errors.append(error)
    raise errors[0]


def normal_form(code: str) -> str:
    """Equal for bodies that differ only in ways that no database shows in a result."""
    tokens, *others = ([t[1:3] for t in tokenize(code, dialect)] for dialect in _DIALECTS)
    if any(other != tokens for other in others) or "/*+" in code:
        return code
    return repr(_normal_tokens(code, tokenize(code)))


def _normal_tokens(code: str, tokens: Sequence[Token]) -> list[str]:
    words = []
    for index, token in enumerate(tokens):
        if index and _gap_matters(tokens[index - 1], token):
            gap = code[tokens[index - 1].end : token.start]
            words.append("\n" if "\n" in gap and token.kind == "string" else " " * bool(gap))
        before = key_at(tokens, index - 1)
        is_reserved = token.key in _RESERVED and before not in ("as", ".", "from", "join")
        is_by = token.key == "by" and before in ("group", "order")
        words.append(token.key if is_reserved or is_by else token.text)
        if token.key == "select":
            words += _naming_texts(code, tokens, index + 1)
    return words[:-1] if words[-1:] == [";"] else words


def _gap_matters(left: Token, right: Token) -> bool:
    """As in `- -1`, `x'00'` and `1e`."""
    if left.kind == right.kind == "sign":
        return not {left.text, right.text} & set("(),;")
    kinds = {left.kind, right.kind}
    return (right.kind == "string" and left.kind != "sign") or kinds == {"number", "word"}


def _naming_texts(code: str, tokens: Sequence[Token], first: int) -> list[str]:
    """SQLite and MySQL name an unnamed column after its exact text, comments included."""
    starts = {token.start: index for index, token in enumerate(tokens)}
    texts = []
    for item in items(tokens, first, _AFTER_COLUMNS):
        if key_at(item, len(item) - 1) == "distinct":
            return [code]  # IS DISTINCT FROM has cut the list short
        is_plain = all(t.kind in ("word", "quoted") or t.text in ".*" for t in item)
        is_plain &= key_at(item, 0) != "null"
        is_plain &= len(item) == 1 or (len(item) == 3 and item[1].text == ".")
        if item and not is_plain and key_at(item, len(item) - 2) != "as":
            following = starts[item[-1].start] + 1
            end = tokens[following].start if following < len(tokens) else len(code)
            texts.append(code[item[0].start : end].strip())
    return texts
