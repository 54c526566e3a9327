"""Inputs that live on a worker's machine."""

import json
import os
import platform
from functools import cached_property
from typing import Any

from canvasdag.inputs.base import Input, World


def this_place() -> str:
    """Workers on one host with one working folder see the same files."""
    return f"{platform.node()}:{os.getcwd()}"


class OnWorker(Input):
    """Another input, as the workers at one place see it. The key is JSON."""

    @staticmethod
    def of(place: str, source: Input) -> "OnWorker":
        return OnWorker(json.dumps([place, type(source).__name__, source.key]))

    @cached_property
    def parts(self) -> tuple[str, Input]:
        place, kind, key = json.loads(self.key)
        return place, Input.restore(kind, key)

    def observe(self, world: Any) -> str:
        digest: str = world.cluster.observe(self)
        return digest

    def cost(self) -> int:
        return 5000  # a round trip

    def describe(self, world: World) -> str:
        place, source = self.parts
        return f"{source.describe(world)} on {place.partition(':')[0]}"

    def covers(self, path: str) -> bool:
        """A worker's written paths start with its host."""
        place, source = self.parts
        host, _, folder = place.partition(":")
        anchored = type(source)(os.path.join(folder, source.key))
        return path.startswith(f"{host}:") and anchored.covers(path.removeprefix(f"{host}:"))
