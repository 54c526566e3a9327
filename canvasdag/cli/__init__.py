"""The `canvasdag` command. Each subcommand imports what it needs, so that it starts quickly."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from canvasdag.errors import CanvasError
from canvasdag.version import __version__


def main(argv: Sequence[str] | None = None) -> int:
    options = vars(_parser().parse_args(argv))
    name = options.pop("command")
    try:
        status: int = getattr(import_module(f"canvasdag.cli.{name}"), name)(**options)
    except (CanvasError, OSError) as error:
        print(f"canvasdag: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return status


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="canvasdag", description="Run a notebook's nodes, draw its graph or tend the cache."
    )
    parser.add_argument("--version", action="version", version=f"canvasdag {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, text: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=text, description=text, allow_abbrev=False)

    run = command("run", "Run a notebook in its own folder, reusing what has not changed.")
    run.epilog = (
        "Exit status: 0 when every node that was asked for succeeded; 1 when a cell or node failed"
        " or a node stayed pending; 2 for bad usage or an unreadable notebook."
    )
    run.add_argument("path", metavar="NOTEBOOK.ipynb", type=Path)
    for flag, dest, metavar, text in (
        ("--target", "targets", "NAME", "run only what this node needs"),
        ("--param", "params", "NAME=VALUE", "set a variable of the cell tagged `parameters`"),
        ("--force", "force", "NAME", "run this node even if it is current"),
    ):
        text += " (repeatable)"
        run.add_argument(flag, dest=dest, metavar=metavar, help=text, action="append", default=[])
    run.add_argument("--output", metavar="OUT.ipynb", type=Path, help="save a copy with outputs")
    run.add_argument("--json", dest="as_json", action="store_true", help="print a JSON report")
    run.add_argument("--kernel", metavar="NAME", help="default: the notebook's own")

    graph = command("graph", "Print a notebook's graph as Mermaid. Nothing is executed.")
    graph.add_argument("path", metavar="NOTEBOOK.ipynb", type=Path)
    graph.add_argument(
        "--output", metavar="FILE", type=Path, help="write a file: SVG if it ends in .svg"
    )

    cache = command("cache", "Show the cache, shrink it to its limit, or empty it.")
    cache.add_argument("action", nargs="?", choices=["info", "prune", "clear"], default="info")
    cache.add_argument("--dir", dest="folder", type=Path, help="default: the kernel's default")
    cache.add_argument("--limit", metavar="SIZE", help="the size to prune to, such as 2GB")
    return parser
