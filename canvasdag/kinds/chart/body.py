"""Reads a chart's YAML into plain data, without YAML's guesses about what a word means."""

import json
import math
import re

import yaml

from canvasdag.errors import BodyError
from canvasdag.kinds.chart.vocabulary import CHANNELS, Json

EXAMPLE = "data: sales\nmark: bar\nx: city\ny: amount"

# What these keys hold is a name or a label, even when it looks like 2024, true or null.
_NAMES = frozenset({*CHANNELS, "data", "field", "groupby", "fold", "as"})
_LABELS = frozenset({"title", "subtitle"})
_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}
_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)?(\.[0-9]+)?(?<=[0-9])([eE][-+]?[0-9]+)?")
_TEXT_LINE = re.compile(
    rf"^({'|'.join([*CHANNELS, 'title'])}):[ \t]+"
    r"(?![\s\[{\"'|>])((?:#[0-9a-fA-F]{3,8}\b|[^#\n]).*?)"
    r"(?:[ \t]+#(?![0-9]).*)?[ \t]*$",  # "#1" is text, and any other "#" starts a comment
    re.MULTILINE,
)


def read_body(code: str) -> Json:
    """The body as JSON data, with its keys sorted."""
    text = _TEXT_LINE.sub(_quote, "\n".join(code.splitlines()))
    try:
        root = yaml.compose(text, Loader=yaml.BaseLoader)
        if not isinstance(root, yaml.MappingNode):
            raise BodyError(f"A chart's body is lines of `key: value`, as in:\n{EXAMPLE}")
        return _mapping(root, set(), has_channels=True)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        raise BodyError(
            f"Line {mark.line + 1 if mark else 1} is not valid YAML: {error.problem}. "
            "Indent with spaces, and put quotes around text that holds any of : # [ ] { } ,"
        ) from None
    except yaml.YAMLError as error:
        raise BodyError(f"The body is not valid YAML: {str(error).splitlines()[0]}.") from None
    except RecursionError:
        raise BodyError("The body is nested too deeply to be a chart.") from None


def _quote(line: re.Match[str]) -> str:
    """Take the rest of the line as text, so that `title: Sales: 2024` needs no quotes."""
    key, text = line.groups()
    if key == "title" and text == "null":
        return line[0]
    return f"{key}: {json.dumps(text, ensure_ascii=False)}"


def _mapping(node: yaml.MappingNode, seen: set[int], has_channels: bool) -> Json:
    found: Json = {}
    for key, value in node.value:
        line = key.start_mark.line + 1
        if not isinstance(key, yaml.ScalarNode):
            raise BodyError(f"Line {line}: a key must be a word.")
        if key.value in found:
            advice = " For several columns, write `y: [a, b]`." if key.value == "y" else ""
            raise BodyError(f"Line {line} gives `{key.value}` a second time.{advice}")
        # Elsewhere, a channel's name is an ordinary setting, as in `mark: {size: 80}`.
        is_name = key.value in _NAMES and (has_channels or key.value not in CHANNELS)
        found[key.value] = _value(value, key.value, is_name, seen)
    return dict(sorted(found.items()))


def _value(node: yaml.Node, key: str, is_name: bool, seen: set[int]) -> object:
    if id(node) in seen:  # an alias, with which a short body can be endless
        raise BodyError(f"`{key}` uses a YAML alias (*name): write the value out.")
    seen.add(id(node))
    if isinstance(node, yaml.MappingNode):
        return _mapping(node, seen, has_channels=key == "encoding")
    if isinstance(node, yaml.SequenceNode):
        return [_value(item, key, is_name, seen) for item in node.value]
    text: str = node.value
    if getattr(node, "style", None) or (is_name and text):
        return text
    if key in _LABELS and _WORDS.get(text.lower(), text) is not None:
        return text
    if _NUMBER.fullmatch(text) and math.isfinite(number := float(text)):
        return int(text) if text.lstrip("-").isdigit() else number
    return _WORDS.get(text.lower(), text)
