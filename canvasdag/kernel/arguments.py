"""The options of the magics."""

import argparse
import re
import shlex
from functools import lru_cache
from typing import Any, NoReturn

from IPython.core.error import UsageError
from IPython.core.inputtransformer2 import leading_empty_lines, leading_indent

from canvasdag.errors import DeclarationError, suggestion
from canvasdag.graph import Declaration


class Parser(argparse.ArgumentParser):
    def __init__(self, magic: str, description: str) -> None:
        super().__init__(
            prog=magic,
            description=description,
            add_help=False,
            allow_abbrev=False,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        self.options: list[str] = []

    def option(self, flag: str, help: str, **details: Any) -> None:
        """Without a metavar it is a switch."""
        if flag.startswith("--"):
            self.options.append(flag)
            details.setdefault("action", "store" if "metavar" in details else "store_true")
        self.add_argument(flag, help=help, **details)

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}. Run `{self.prog}?` for help.")

    def read(self, line: str) -> dict[str, Any]:
        words = _split(line, self)
        for word in words:
            flag = word.partition("=")[0]
            if re.fullmatch(r"-+[^\W\d][\w-]*", flag) and flag not in self.options:
                hint = suggestion(flag, self.options) or f" Run `{self.prog}?` for help."
                raise UsageError(f"{self.prog} has no option `{flag}`.{hint}")
        found, extra = self.parse_known_args(words)
        if extra:
            self.error(
                f"`{' '.join(extra)}` is not expected here: names come first, lists have commas,"
                " and text with spaces goes in quotes"
            )
        return vars(found)


def _split(line: str, parser: Parser) -> list[str]:
    lexer = shlex.shlex(line, posix=True)
    lexer.whitespace_split, lexer.escape, lexer.commenters = True, "", ""  # keep Windows paths
    lexer.whitespace += "\u00a0\u3000"
    words: list[str] = []
    try:
        for word in lexer:
            if word == "#":
                break
            is_list = len(words) > 1 and words[-2] in ("--deps", "--partition-by")
            if is_list and (words[-1].endswith((",", "，")) or word.startswith(",")):
                words[-1] += word
            else:
                words.append(word)
    except ValueError:
        parser.error("A quote is not closed")
    return words


NODE = Parser(
    "%%canvas_node",
    "Declare this cell as a node and bring it up to date.\n\n"
    "Its value is the variable of its name that the body assigns, or else the last expression.\n"
    "It runs again only when its code, or something that it read, changes.",
)
NODE.option("names", "the node's name; several make several outputs", nargs="*", metavar="NAME")
NODE.option("--kind", "default: python", metavar="python|sql|chart", default="python")
NODE.option(
    "--deps", "parents that the code does not show", metavar="a,b", action="append", default=[]
)
NODE.option("--desc", "shown in the graph and in canvas.context", metavar="TEXT", default="")
NODE.option("--conn", "SQL: the variable that holds a URL, engine or connection", metavar="VAR")
NODE.option("--ttl", "reuse a volatile node for this long", metavar="10m|forever")
NODE.option("--no-cache", "treat the node as volatile and store nothing")
NODE.option(
    "--watch",
    "a file, folder or glob that it reads unseen",
    metavar="PATH",
    action="append",
    default=[],
)
NODE.option("--manual", "when outdated, wait for its cell or a refresh")
NODE.option("--auto", "rerun unasked even though it has effects")
NODE.option(
    "--partition-by", "run the body once for each key", metavar="COL", action="append", default=[]
)
NODE.option("--append-on", "with --conn: fetch only rows from the greatest value on", metavar="COL")
NODE.option("--remote", "run on Dask")

REFRESH = Parser("%canvas_refresh", "Bring all nodes, or these and their descendants, up to date.")
REFRESH.option("names", "default: all nodes", nargs="*", metavar="NAME")
REFRESH.option("--force", "run the named nodes even if they are current")
REFRESH.option("--only", "leave descendants pending")
REFRESH.option("--dry-run", "list what would run, why, and how long it last took")
REFRESH.option("--background", "leave the kernel free; canvasdag.current().cancel() stops it")

GRAPH = Parser("%canvas_graph", "Show the live graph.")
GRAPH.option(
    "name", "show only this node, its ancestors and descendants", nargs="?", metavar="NAME"
)

STATUS = Parser("%canvas_status", "Show a table of all nodes.")

WHY = Parser("%canvas_why", "Say why a node ran, was reused or is pending, and what it read.")
WHY.option("name", "a node", metavar="NAME")

REMOVE = Parser("%canvas_remove", "Remove nodes and their variables.")
REMOVE.option("names", "a node", nargs="+", metavar="NAME")

CACHE = Parser("%canvas_cache", "Show the cache, shrink it to its limit, or empty it.")
CACHE.option(
    "action", "default: info", nargs="?", choices=["info", "prune", "clear"], default="info"
)

PARSERS = {
    parser.prog.lstrip("%"): parser for parser in (NODE, REFRESH, GRAPH, STATUS, WHY, REMOVE, CACHE)
}

_node_options = lru_cache(maxsize=1024)(NODE.read)


def parse_cell(line: str, body: str) -> Declaration:
    """The declaration that `%%canvas_node` is given. Raises UsageError."""
    try:
        return Declaration.parse(code=body, **_node_options(line))
    except DeclarationError as error:
        raise UsageError(str(error)) from None


def declaration_in(source: str) -> Declaration | None:
    """What running a cell would declare, or None for a plain cell. Raises UsageError."""
    ended = source if source.endswith("\n") else source + "\n"
    first, *body = leading_indent(leading_empty_lines(ended.splitlines(keepends=True)))
    magic, _, line = first.rstrip().partition(" ")
    return parse_cell(line, "".join(body)) if magic == NODE.prog and body else None
