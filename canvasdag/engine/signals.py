"""Ways in which a run ends early. They are no Exceptions, so a body's `except` lets them by."""


class Cancelled(BaseException):
    """The run was interrupted or superseded."""


class NeedsNode(BaseException):
    """A value that was read belongs to a node that has to be brought up to date first."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.name = name


class ValueLost(NeedsNode):
    """A node's value is neither in memory nor intact on disk."""
