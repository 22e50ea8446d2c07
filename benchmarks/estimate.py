"""The error of the parse-time estimate, on graphs that it was not fitted to."""

import json

from benchmarks.fit import Case
from benchmarks.harness import STACKS, Table, projects
from cosmos_shaper.estimate.load_time import WEIGHTS

CAP = 90


def run() -> None:
    weights = json.loads(WEIGHTS.read_text())
    table = Table("The parse-time estimate", "Project", "Airflow", "DAG", "Estimated s", "Measured s", "Factor off")
    for name, folder in projects("medallion", "gitlab", "solana", "tuva").items():
        for stack in STACKS:
            for kind in ("plain", "shaped"):
                case = Case(folder, from_manifest=False)
                amounts = case.work(shaped=kind == "shaped")
                estimate = sum(weights[stack][kind][key] * amount for key, amount in amounts.items())
                if estimate > 4 * CAP:
                    continue
                seconds = case.seconds(stack, shaped=kind == "shaped", cap=CAP)
                factor = table.against(max(estimate / seconds, seconds / estimate), most=2) if seconds else ""
                table.row(name, stack, kind, f"{estimate:.2f}", f"{seconds:.2f}" if seconds else f"> {CAP}", factor)
