"""`make bench`, or `make bench ARGS="parse planner"` for some. It exits 1 if a target is missed."""

import compileall
import sys
from importlib import import_module

from benchmarks.harness import ROOT, SHARED, Table

ALL = (
    "parse",
    "workers",
    "drop_in",
    "patches",
    "planner",
    "passes",
    "cuts",
    "profiling",
    "folder",
    "growth",
    "scheduler",
    "estimate",
)
ON_REQUEST = ("fit", "run", "run_large", "run_options")

if unknown := set(sys.argv[1:]) - {*ALL, *ON_REQUEST}:
    sys.exit(f"No benchmark {', '.join(sorted(unknown))}. Choose from {', '.join(ALL + ON_REQUEST)}.")
if not SHARED.exists():
    print("The real graphs are not beside this repository, so only generated ones are measured.")
compileall.compile_dir(ROOT / "cosmos_shaper", quiet=1)  # as installing it would
for name in sys.argv[1:] or ALL:
    import_module(f"benchmarks.{name}").run()
sys.exit(1 if Table.missed else 0)
