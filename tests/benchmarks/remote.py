"""Nodes on two Dask workers against nodes on threads."""

from itertools import count

from canvasdag import Canvas
from tests.benchmarks.measure import medians, report, scratch
from tests.dask_cluster import dask_cluster


def main():
    numbers = count()

    def run(canvas, size, loops, remote):
        for n in range(size):
            body = f"sum(i * i % 7 for i in range({loops})) + {next(numbers)}"
            canvas.add(f"n{n}", body, remote=remote)
        assert len(canvas.refresh().executed) == size

    def compare(canvas, size, loops, repeats):
        works = [lambda where=where: run(canvas, size, loops, where) for where in (True, False)]
        medians(*works, repeats=1)  # the workers import canvasdag
        return medians(*works, repeats=repeats)

    with scratch() as folder, dask_cluster(folder) as cluster, Canvas() as canvas:
        canvas.use(cluster.client)
        report("a node that does nothing, remote", *compare(canvas, 1, 0, 30), "a local one")
        report("eight CPU-bound nodes on two workers", *compare(canvas, 8, 10**7, 3), "threads")


if __name__ == "__main__":
    main()
