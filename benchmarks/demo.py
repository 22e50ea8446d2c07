"""`make demo`: shape a 5,150-task project, and load it in real Airflow before and after."""

import subprocess

from benchmarks.harness import DAGS, ROOT, SHAPER, load, load_layers, project

IMPORT_TIMEOUT = 30


def describe(label: str, cost: dict) -> None:
    if cost["finished"]:
        print(f"{label}: {cost['tasks']:,} tasks and {cost['edges']:,} edges in {cost['seconds']:.1f} CPU seconds.")
    else:
        print(f"{label}: stopped unfinished at Airflow's import timeout of {IMPORT_TIMEOUT} s.")


if __name__ == "__main__":
    folder = project("medallion").relative_to(ROOT)
    arguments = ["shape", str(folder / "manifest.json"), "--out", str(folder / "warehouse.plan")]
    print("$ cosmos-shaper", *arguments, flush=True)
    subprocess.run([*SHAPER, *arguments], cwd=ROOT, check=True)
    print(f"\nLoading both in Airflow 3.3; the first may take up to {IMPORT_TIMEOUT} s.", flush=True)
    describe("Before, plain bronze >> silver >> gold", load_layers("3.3", ROOT / folder, "plain", cap=IMPORT_TIMEOUT))
    after = load("3.3", DAGS / "layers.py", PROJECT=ROOT / folder, WIRING="plan", PLAN=ROOT / folder / "warehouse.plan")
    describe("After, from the plan", after)
