"""Libraries and local modules as inputs."""

import importlib.util
import sys
from collections.abc import Iterable
from functools import cache

from canvasdag.inputs.base import MISSING, Input, World
from canvasdag.inputs.stamps import file_digest


class Module(Input):
    """The code of a module, as this process runs it."""

    def observe(self, world: World) -> str:
        try:
            return _first_seen(self.key)
        except ModuleNotFoundError:
            return MISSING

    def describe(self, world: World) -> str:
        return f"module `{self.key}`"


def module_inputs(names: Iterable[str]) -> list[Input]:
    """The inputs that stand for the use of these modules."""
    packages = dict.fromkeys(name.partition(".")[0] for name in names)
    return [Module(name) for name in packages if name not in sys.stdlib_module_names]


@cache
def _first_seen(name: str) -> str:
    module = sys.modules.get(name)
    spec = module.__spec__ if module else importlib.util.find_spec(name)
    if spec is None:
        raise ModuleNotFoundError(name)
    return file_digest(spec.origin or "")
