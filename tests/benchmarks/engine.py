"""What the engine itself costs: scheduling, small cells, large graphs, loading and memory."""

import random
import subprocess
import sys
import time
from itertools import count
from statistics import mean, median

import pandas as pd

from canvasdag import Canvas
from tests.benchmarks.measure import medians, report, scratch, seconds
from tests.benchmarks.workloads import flights_folder, real_flights
from tests.kernel_driver import Kernel


def waiting(graph):
    """`graph` maps each name to its seconds and parents. Returns time taken and critical path."""
    finish = {}
    with scratch(), Canvas(namespace={"sleep": time.sleep}, max_workers=len(graph)) as canvas:
        canvas.add("warm", "sleep(0)")
        canvas.refresh()
        for name, (wait, parents) in graph.items():
            canvas.add(name, f"sleep({wait})", deps=parents)
            finish[name] = wait + max((finish[parent] for parent in parents), default=0)
        return seconds(canvas.refresh), max(finish.values())


def critical_path():
    graph = {"A": (0.3, []), "B": (0.9, ["A"]), "C": (0.3, ["A"]), "D": (0.6, ["C"])}
    report("A, B, C, D waiting", *waiting(graph), "the critical path")
    for seed in range(3):
        rng = random.Random(seed)
        graph = {
            f"n{n}": (rng.uniform(0.05, 0.3), [f"n{rng.randrange(n)}" for _ in range(min(n, 2))])
            for n in range(40)
        }
        report("40 random waiting nodes", *waiting(graph), "the critical path")


def flights():
    nodes = {
        "late --kind sql": "select carrier, month, arr_delay::double as delay from read_csv("
        "'flights.csv', nullstr='NA') where distance > $min_distance",
        "worst": "late.groupby('carrier', as_index=False)['delay'].mean()",
        "bars --kind chart": "data: worst\nmark: bar\nx: carrier\ny: delay",
    }
    with scratch() as folder, Kernel(folder) as kernel:
        table = pd.read_csv(flights_folder() / "flights.csv.zip")
        table.to_csv("flights.csv", index=False, na_rep="NA")

        def run_all():
            kernel.run("min_distance = 0")
            return [name for node in nodes.items() for name in kernel.node(*node).ran]

        first = seconds(run_all)
        expected = table.groupby("carrier").arr_delay.mean().round(9).tolist()
        assert kernel.eval("(len(late), worst.delay.round(9).tolist())") == (336_776, expected)
        edit = seconds(lambda: kernel.run("min_distance = 1000"))
        kernel.restart()
        again = seconds(run_all)
    report("336,776 flights, SQL -> Python -> chart, new parameter", edit, first, "the first run")
    report("the same after a restart", again, first, "the first run")


def small_cells():
    def round_trip(kernel, source):
        kernel.client.execute_interactive(source, output_hook=lambda _: None)

    frame = "pd.DataFrame({'k': [1, 2, 3], 'x': [1.0, 2.0, 3.0]})"
    imports = "import pandas as pd, numpy as np\nbig = pd.DataFrame(np.ones((16_000_000, 8)))"
    with scratch() as folder, Kernel(folder, imports) as plain, Kernel(folder, imports) as ours:
        ours.run("%load_ext canvasdag")
        plain.run(f"n299 = {frame}")
        ours.node("size", "big.size")
        for n in range(300):
            ours.run(f"p{n % 30} = {n % 30}")
            ours.node(f"n{n}", f"n{n - 1} + p{n % 30}" if n else frame)
        numbers = count()
        for label, body in (("a frame", "n299.assign(y={})"), ("a number", "len(n299) + {}")):
            times = medians(
                lambda b=body: round_trip(ours, "%%canvas_node last\n" + b.format(next(numbers))),
                lambda b=body: round_trip(plain, f"last = {b.format(next(numbers))}\nlast"),
                repeats=200,
            )
            report(f"a node cell that gives {label}, among 300 nodes", *times, "the plain cell")
        times = medians(*(lambda k=k: round_trip(k, "x = 1") for k in (ours, plain)), repeats=300)
        report("a plain cell beside 300 nodes and a 1 GB frame", *times, "no extension")


def loading_the_extension():
    script = (
        "import time, pandas, IPython\nshell = IPython.InteractiveShell.instance()"
        "\nstart = time.perf_counter()\nshell.run_line_magic('load_ext', 'canvasdag')"
        "\nprint(time.perf_counter() - start)"
    )
    times = [float(subprocess.check_output([sys.executable, "-c", script])) for _ in range(5)]
    print(f"%load_ext once pandas is imported: {median(times) * 1000:.0f} ms")


def large_graphs():
    rng = random.Random(0)
    shapes = {
        "chain": lambda n: f"n{n - 1} + 1",
        "fan": lambda n: f"n0 + {n}",
        "random": lambda n: f"(n{rng.randrange(n)} + n{rng.randrange(n)}) % 1000 + {n}",
    }

    def per_node(body, size):
        with scratch(), Canvas() as canvas:
            bodies = ["1", *map(body, range(1, size))]
            declare = seconds(lambda: [canvas.add(f"n{n}", b) for n, b in enumerate(bodies)])
            refresh = seconds(canvas.refresh) + seconds(canvas.flush)
            assert canvas.outdated() == []
            return [t / size for t in (declare, refresh, *medians(canvas.refresh))]

    for shape, body in shapes.items():
        steps = ("declare", "refresh and write", "no-op refresh")
        # Ten small graphs, since a single one mostly escapes a full garbage collection.
        small = map(mean, zip(*(per_node(body, 1000) for _ in range(10)), strict=True))
        for step, *times in zip(steps, per_node(body, 10_000), small, strict=True):
            report(
                f"{shape}, {step}, 1,000 nodes of 10,000", *(t * 1000 for t in times), "1,000 alone"
            )


def loading_a_value():
    with scratch():
        frame = real_flights(1_000_000).iloc[:, :8]
        frame.to_parquet("default.parquet")
        times = []
        for _ in range(8):
            with Canvas() as canvas:
                canvas.add("frame", "import pandas\npandas.read_parquet('default.parquet')")
                canvas.refresh()
                times.append(medians(lambda c=canvas: c["frame"], _read_default, repeats=1))
        ours, theirs = map(median, zip(*times[1:], strict=True))
        report("a cached frame of 1 M rows and 8 columns", ours, theirs, "pd.read_parquet")


def _read_default():
    return pd.read_parquet("default.parquet")


def memory_limit():
    with scratch() as folder, Kernel(folder) as kernel:
        kernel.run("%config Canvas.memory_limit = '500MB'")
        kernel.node("n0", "pd.DataFrame(np.zeros((3_125_000, 8))).add_prefix('c')")
        for n in range(1, 15):
            kernel.node(f"n{n}", f"n{n - 1} + 1")
        assert kernel.eval("(float(n14.c0[5]), float(n3.c7[5]))") == (14, 3)
        peak = kernel.eval("open('/proc/self/status').read().split('VmHWM:')[1].split()[0]")
    print(f"3 GB of results under a 500 MB limit: peak {int(peak) * 1024 / 1e9:.2f} GB")


PARTS = (
    critical_path,
    flights,
    small_cells,
    loading_the_extension,
    large_graphs,
    loading_a_value,
    memory_limit,
)


def main(names=()):
    for part in PARTS:
        if not names or part.__name__ in names:
            part()


if __name__ == "__main__":
    main(sys.argv[1:])
