"""Which cells `--target` needs."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from fnmatch import fnmatch

from canvasdag.cli.footprint import Footprint, Reader
from canvasdag.errors import UnknownNodeError, suggestion


def select(sources: Sequence[str], targets: Sequence[str], force: Sequence[str]) -> list[int]:
    """The positions of the cells to run. Raises UnknownNodeError.

    Other nodes' cells are left out. A plain cell can change anything, such as the working folder,
    so it is left out only if it uses one of those nodes and gives the targets nothing.
    """
    reader = Reader()
    cells = [reader.read(source) for source in sources]
    declared = {name for cell in cells for name in cell.nodes}
    for cell in cells:
        cell.gives -= (cell.gives & declared) - set(cell.nodes)  # no other cell can change a node
    everything = list(range(len(cells)))
    for name in (*targets, *force):
        if name not in declared:
            if any(".add(" in source or "%run" in source for source in sources):
                return everything  # only running them shows which nodes these cells declare
            raise UnknownNodeError(f"There is no node `{name}`.{suggestion(name, declared)}")
    if not targets:
        return everything
    needed = _needed(cells, [*targets, *force])
    if any(cells[position].sees_all for position in needed):
        return everything
    provided = {name for position in needed for name in cells[position].gives}
    missing = {name for cell in cells for name in cell.nodes} - provided
    chosen = []
    for position, cell in enumerate(cells):
        if position in needed or not (cell.nodes or missing & (cell.reads | cell.strings)):
            chosen.append(position)
            missing -= cell.gives
        else:
            missing |= cell.gives - provided
    return chosen


def _needed(cells: Sequence[Footprint], names: Sequence[str]) -> set[int]:
    givers = defaultdict(list)
    for position, cell in enumerate(cells):
        for name in cell.gives:
            givers[name].append(position)
    spellings = defaultdict(list)
    for name in givers:
        spellings[name.casefold()].append(name)
    writers = {position for position, cell in enumerate(cells) if cell.writes and cell.files}
    needed: set[int] = set()
    queue = [position for position, cell in enumerate(cells) if set(cell.nodes) & set(names)]
    for position in queue:
        if position not in needed:
            needed.add(position)
            cell = cells[position]
            spelled = (name for word in cell.strings for name in spellings[word.casefold()])
            queue += [giver for name in (*cell.reads, *spelled) for giver in givers.pop(name, ())]
            queue += [w for w in writers - needed if _may_overlap(cells[w].files, cell.files)]
    return needed


def _may_overlap(written: Iterable[str], read: set[str]) -> bool:
    """A name that starts with its dot is the end of one that is built, as in f"{day}.csv"."""
    return any(
        fnmatch(one, f"*{other}" if other.startswith(".") else other)
        or (one.startswith(".") and other.endswith(one))
        for one in written
        for other in read
    )
