"""For .ci/newest: `widen INSTALLED` before the tests, and `report INSTALLED EXIT_CODE` after them.

INSTALLED is what `pip freeze` printed.
"""

import re
import sys
from pathlib import Path

REGISTRY = Path("cosmos_shaper/runtime/patches/registry.py")
PINS = {"apache-airflow": "airflow33.txt", "astronomer-cosmos": "airflow33.txt", "dbt-core": "dbt.txt"}


def version_in(file: Path, package: str) -> str:
    return dict(re.findall(r"^([\w-]+)==(\S+)", file.read_text(), re.MULTILINE))[package]


def release(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.split(".")[:2]))


def widen(installed: Path) -> None:
    """Outside the range the runtime takes the plain path, and the tests would say nothing of the tuned one."""
    source = REGISTRY.read_text()
    for key, package in (("airflow", "apache-airflow"), ("cosmos", "astronomer-cosmos")):
        newest, ranges = release(version_in(installed, package)), f'"{key}": ['
        if ranges not in source:
            sys.exit(f"{REGISTRY} has no {ranges} to widen.")
        source = source.replace(ranges, f"{ranges}({newest}, {newest}), ")
    REGISTRY.write_text(source)


def report(installed: Path, has_passed: bool) -> None:
    print("| Package | Tested | Newest |\n|---|---|---|")
    newer = []
    for package, pins in PINS.items():
        tested, newest = version_in(Path("requirements", pins), package), version_in(installed, package)
        print(f"| {package} | {tested} | {newest} |")
        if release(newest) > release(tested):
            newer.append(f"{package} {newest}")
    if not has_passed:
        print("\n**The tests fail on the newest versions.** The tested range must stay as it is.")
    elif newer:
        print(f"\n**The tested range can be raised** to {', '.join(newer)}. Change the pins, and TESTED in {REGISTRY}.")
    else:
        print("\nThe tests pass, and the tested range already has the newest minor versions.")


if __name__ == "__main__":
    if sys.argv[1] == "widen":
        widen(Path(sys.argv[2]))
    else:
        report(Path(sys.argv[2]), sys.argv[3] == "0")
