"""Numbers of bytes as people write them."""

import re
from fractions import Fraction

from canvasdag.errors import CacheError

_PREFIXES = ("", "K", "M", "G", "T")
_SIZE = re.compile(r"(\d+(?:\.\d+)?) *(?:([KMGT])(I?))?B?")


def parse_size(size: str | int) -> int:
    """The bytes in "10GB", "500 MB", "1GiB" or a plain number."""
    match = _SIZE.fullmatch(str(size).strip().upper())
    if not match:
        raise CacheError(
            f'{size!r} is not a size. Give a number of bytes, or text such as "500MB" or "10GB".'
        )
    number, prefix, binary = match.groups(default="")
    return int(Fraction(number) * (1024 if binary else 1000) ** _PREFIXES.index(prefix))


def format_size(size: int) -> str:
    """A size to three figures, such as "1.25 GB"."""
    amount, power = float(size), 0
    while amount >= 999.5 and power < len(_PREFIXES) - 1:
        amount, power = amount / 1000, power + 1
    figures = f"{amount:.3g}" if amount < 100 else f"{amount:.0f}"
    return f"{figures} {_PREFIXES[power]}B"
