"""Inputs that belong to the whole process: the environment, the folder and libraries' options."""

import locale
import operator
import os
import sys
import threading
import time
import uuid
from collections.abc import Sequence
from typing import Any, ClassVar

from canvasdag.inputs.base import MISSING, Input, World
from canvasdag.inputs.recorder import SharedState
from canvasdag.inputs.stamps import text_digest
from canvasdag.values import UndigestableError, digest

PROCESS = uuid.uuid4().hex
"""Part of any digest that holds only in this process."""

FORMATTING_GROUPS = ("display", "styler")

# Jupyter and the shell set these anew for each kernel, or a library does as it is imported.
_PER_KERNEL = ("JPY_", "PYDEVD_", "PYTHONHASHSEED", "OLDPWD", "SHLVL", "KMP_", "_RJEM_")
NOT_STYLE = frozenset({"backend", "backend_fallback", "interactive"})
_LOCALE_PARTS = (locale.LC_COLLATE, locale.LC_MONETARY, locale.LC_NUMERIC, locale.LC_TIME)
_DEFAULT = "default"


class _Memo:
    """The digest of a list of values, found again only when one of them is another object."""

    def __init__(self) -> None:
        self._last: tuple[Sequence[object], str] = (), ""

    def known(self, values: Sequence[object]) -> str:
        kept, found = self._last
        return found if len(kept) == len(values) and all(map(operator.is_, kept, values)) else ""

    def keep(self, values: Sequence[object], described: object) -> str:
        try:
            found = digest(described)
        except UndigestableError:
            found = text_digest(PROCESS, [id(value) for value in values])
        self._last = values, found
        return found


_memos: dict[Input, _Memo] = {}


def _memo(source: Input) -> _Memo:
    return _memos.get(source) or _memos.setdefault(source, _Memo())


class EnvironmentVariable(Input):
    def observe(self, world: World) -> str:
        value = os.environ.get(self.key)
        return MISSING if value is None else text_digest(self.key, value)

    def describe(self, world: World) -> str:
        return f"environment variable `{self.key}`"


class Environment(Input):
    """All environment variables, for code that goes through them."""

    def observe(self, world: World) -> str:
        raw, memo = vars(os.environ)["_data"], _memo(self)
        values = [*raw, *raw.values()]
        return memo.known(values) or memo.keep(
            values,
            sorted(item for item in os.environ.items() if not item[0].startswith(_PER_KERNEL)),
        )

    def describe(self, world: World) -> str:
        return "the environment"


class WorkingFolder(Input):
    def observe(self, world: World) -> str:
        try:
            return os.getcwd()
        except OSError:
            return MISSING

    def describe(self, world: World) -> str:
        return "the working folder"


class Region(Input):
    """The time zone, and the parts of the locale that a program has to ask for."""

    def observe(self, world: World) -> str:
        locales = [locale.setlocale(category) for category in _LOCALE_PARTS]
        return f"{time.tzname} {time.timezone} {time.altzone} {locales}"

    def describe(self, world: World) -> str:
        return "the time zone or locale"


def pandas_options() -> dict[str, Any]:
    options: dict[str, Any] = sys.modules["pandas._config.config"]._global_config
    return options


def option_groups(tree: dict[str, Any], prefix: str = "") -> list[tuple[str, dict[str, Any]]]:
    """Each nested dict of options with its dotted prefix, parents first."""
    found = []
    for name, group in tree.items():
        if isinstance(group, dict):
            found += [(f"{prefix}{name}.", group), *option_groups(group, f"{prefix}{name}.")]
    return found


class PandasOption(Input):
    """One option that bears only on formatting."""

    def observe(self, world: World) -> str:
        value: Any = pandas_options()
        for part in self.key.split("."):
            value = dict.get(value, part) if isinstance(value, dict) else None
        if value is None or type(value) in (bool, int, float, str):
            return repr(value)
        memo = _memo(self)
        return memo.known([value]) or memo.keep([value], value)

    def describe(self, world: World) -> str:
        return f"pandas option `{self.key}`"


class PandasBehaviour(Input):
    """The options that can change a result. pandas reads them too often to note each read."""

    _last: ClassVar[tuple[dict[str, object], str]] = {}, ""

    def observe(self, world: World) -> str:
        # "compute" only picks accelerators, and importing Dask changes it.
        ignored = (*FORMATTING_GROUPS, "compute")
        groups = {name: group for name, group in pandas_options().items() if name not in ignored}
        last = PandasBehaviour._last
        if groups != last[0]:
            PandasBehaviour._last = last = _copied(groups), text_digest(repr(groups))
        return last[1]

    def describe(self, world: World) -> str:
        return "the options of pandas"


def _copied(options: dict[str, Any]) -> dict[str, object]:
    return {k: _copied(v) if isinstance(v, dict) else v for k, v in dict.items(options)}


class PlotStyle(SharedState):
    """A plotting library's theme. Untouched, it is the same as before the library is imported."""

    def observe(self, world: World) -> str:
        if self.key == "matplotlib":
            return self._of_matplotlib()
        if self.key == "altair":
            theme = getattr(sys.modules.get("altair.theme"), "active", _DEFAULT)
            return theme if theme == _DEFAULT else text_digest(sys.modules["altair"].theme.get()())
        templates = getattr(sys.modules.get("plotly.io._templates"), "templates", None)
        name = getattr(templates, "default", "plotly")
        return _DEFAULT if name == "plotly" else text_digest(name)

    def _of_matplotlib(self) -> str:
        matplotlib = vars(sys.modules.get("matplotlib", sys))
        if "rcParamsOrig" not in matplotlib:
            return _DEFAULT
        now, memo = matplotlib["rcParams"], _memo(self)
        values = list(dict.values(now))
        if not (found := memo.known(values)):
            original = matplotlib["rcParamsOrig"]
            changed = sorted(
                (name, repr(value))
                for name, value in dict.items(now)
                if name not in NOT_STYLE and value != dict.get(original, name)
            )
            found = memo.keep(values, changed)
        return _DEFAULT if found == _UNCHANGED else found

    def describe(self, world: World) -> str:
        return f"the style of `{self.key}`"


_UNCHANGED = digest([])

_LEARNING_DEFAULTS = {
    "transform_output": "default",
    "enable_metadata_routing": False,
    "array_api_dispatch": False,
}
_main_thread_config: dict[str, dict[str, object]] = {}


class LearningConfig(SharedState):
    """What `sklearn.set_config` has set. Each thread has its own, and cells run on the main one."""

    @staticmethod
    def changes() -> dict[str, object] | None:
        """None until it has been looked at from the main thread."""
        local = getattr(sys.modules.get("sklearn._config"), "_threadlocal", None)
        if local is None:
            return {}
        if threading.current_thread() is threading.main_thread():
            _main_thread_config["sklearn"] = sys.modules[
                "sklearn._config"
            ]._get_threadlocal_config()
        if (config := _main_thread_config.get("sklearn")) is None:
            return None
        return {k: config[k] for k, v in _LEARNING_DEFAULTS.items() if config.get(k, v) != v}

    def observe(self, world: World) -> str:
        return repr(self.changes() or {})

    def describe(self, world: World) -> str:
        return "the configuration of `sklearn`"
