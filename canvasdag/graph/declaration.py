"""What a user says about a node: its names, body and options."""

import keyword
import math
import os
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

from canvasdag.errors import DeclarationError, suggestion

KINDS = ("python", "sql", "chart")
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}

Names = str | Iterable[str]
PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Declaration:
    """A node as declared. Build it with `parse`, which checks and normalises the options."""

    names: tuple[str, ...]
    code: str
    kind: str = "python"
    deps: tuple[str, ...] = ()
    desc: str = ""
    conn: str | None = None
    ttl: float | None = None
    no_cache: bool = False
    watch: tuple[str, ...] = ()
    manual: bool | None = None  # None: manual once it is seen to have effects
    partition_by: tuple[str, ...] = ()
    append_on: str | None = None
    remote: bool = False

    @property
    def name(self) -> str:
        """The first name, which identifies the node."""
        return self.names[0]

    @classmethod
    def parse(
        cls,
        names: Names,
        code: str,
        *,
        kind: str = "python",
        deps: Names = (),
        desc: str = "",
        conn: str | None = None,
        ttl: str | float | None = None,
        no_cache: bool = False,
        watch: PathLike | Iterable[PathLike] = (),
        manual: bool = False,
        auto: bool = False,
        partition_by: Names = (),
        append_on: str | None = None,
        remote: bool = False,
    ) -> "Declaration":
        paths = [watch] if isinstance(watch, str | os.PathLike) else watch
        declaration = cls(
            names=_identifiers(names),
            code=code,
            kind=kind.lower(),
            deps=_identifiers(deps),
            desc=desc,
            conn=None if conn is None else _connection_variable(conn),
            ttl=None if ttl is None else _seconds(ttl),
            no_cache=no_cache,
            watch=tuple(os.fspath(path) for path in paths),
            manual=manual if manual or auto else None,
            partition_by=_split(partition_by, r"\s*,\s*"),
            append_on=append_on,
            remote=remote,
        )
        if manual and auto:
            raise DeclarationError("Choose one of --manual and --auto.")
        declaration._check()
        return declaration

    def _check(self) -> None:
        if self.kind not in KINDS:
            raise DeclarationError(
                f"`{self.kind}` is not a kind: use {', '.join(KINDS)}."
                + suggestion(self.kind, KINDS)
            )
        rules = [
            (not self.names, "A node needs a name, as in `%%canvas_node orders`."),
            (
                len(self.names) > 1 and self.kind != "python",
                f"A {self.kind} node has one name. Only Python nodes have several outputs.",
            ),
            (self.conn and self.kind != "sql", "--conn is for SQL nodes: add --kind sql."),
            (self.no_cache and self.ttl is not None, "Choose one of --no-cache and --ttl."),
            (self.append_on and not self.conn, "--append-on needs a database: add --conn VAR."),
            (
                self.append_on and self.no_cache,
                "--append-on keeps the stored rows, so it cannot go with --no-cache.",
            ),
            (
                self.partition_by and (self.kind == "chart" or self.conn),
                "--partition-by is for Python nodes and for SQL nodes without --conn.",
            ),
        ]
        for broken, message in rules:
            if broken:
                raise DeclarationError(message)


def _split(names: Names, separator: str) -> tuple[str, ...]:
    texts = [names] if isinstance(names, str) else names
    parts = (part for text in texts for part in re.split(separator, text.strip()))
    return tuple(dict.fromkeys(part for part in parts if part))


def _identifiers(names: Names) -> tuple[str, ...]:
    # Python reads identifiers in NFKC form, so a name must be stored in that form to be found.
    found = tuple(unicodedata.normalize("NFKC", name) for name in _split(names, r"[\s,，]+"))
    for name in found:
        if not name.isidentifier() or keyword.iskeyword(name):
            usable = re.sub(r"\W+", "_", name)
            if not usable.isidentifier() or keyword.iskeyword(usable):
                usable = f"node_{usable}"
            raise DeclarationError(
                f"`{name}` cannot name a node: it must be a Python identifier, such as `{usable}`."
            )
    return found


def _connection_variable(name: str) -> str:
    if not name.isidentifier():
        # The text is left out of the message: it is probably a URL with a password.
        raise DeclarationError(
            "--conn takes the name of a variable. Set `db = <URL, engine or connection>` in a "
            "plain cell, then use `--conn db`."
        )
    return name


def _seconds(ttl: str | float) -> float:
    if ttl == "forever":
        return math.inf
    if not isinstance(ttl, str) and ttl >= 0:
        return float(ttl)
    if match := re.fullmatch(r"(\d+(?:\.\d+)?)\s*([smhdw])", str(ttl).strip()):
        return float(match[1]) * _SECONDS[match[2]]
    raise DeclarationError(
        f"`{ttl}` is not a duration: use a form like 30s, 10m, 2h, 1d or forever."
    )
