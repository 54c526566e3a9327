"""Every benchmark, or those named: `python -m tests.benchmarks [NAME ...]`."""

import sys
from importlib import import_module

NAMES = "sitting engine tracking sql charts partitions remote cli widget run_all".split()  # noqa: SIM905

if __name__ == "__main__":
    chosen, sys.argv[1:] = sys.argv[1:] or NAMES, []
    for name in chosen:
        print(f"\n# {name}", flush=True)
        import_module(f"tests.benchmarks.{name}").main()
