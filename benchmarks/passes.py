"""What each pass adds to `shape`, and to loading the plan."""

from functools import partial

from benchmarks.harness import (
    ROUNDS,
    SHAPER,
    STACKS,
    WORK,
    Table,
    best,
    load_layers,
    manifest_arguments,
    process,
    projects,
)

PASSES = ("--fix-order", "--wiring=lineage", "--max-group-size=200")


def run() -> None:
    for name, folder in projects("gitlab").items():
        table = Table(f"The passes on {name}", "What", "Seconds", "Without s", "Ratio")
        shape = partial(process, *SHAPER, "shape", *manifest_arguments(folder), "--out", WORK / "passes.plan")
        plain, *costs = best(shape, *(partial(shape, flag) for flag in PASSES), rounds=3 * ROUNDS)
        rows = [(f"shape {flag}", cost, plain, 1.5) for flag, cost in zip(PASSES, costs, strict=True)]
        for stack in STACKS:
            load = partial(load_layers, stack, folder, "plan")
            rows.append((f"Loading a lineage plan on {stack}", *best(partial(load, PASSES[1]), load), 1.2))
        for what, cost, without, most in rows:
            ratio = table.against(cost["seconds"] / without["seconds"], most=most)
            table.row(what, f"{cost['seconds']:.2f}", f"{without['seconds']:.2f}", ratio)
