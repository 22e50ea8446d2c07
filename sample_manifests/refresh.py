"""Run real dbt on the shop project, and keep what it writes: `make samples`."""

import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from cosmos_shaper.read.nodes import OUTPUT_KEYS

HERE = Path(__file__).parent


def main(dbt: str) -> None:
    with TemporaryDirectory() as scratch:
        command = [dbt, "--quiet", "ls", "--target-path", scratch, "--log-path", scratch, "--output", "json"]
        listed = subprocess.check_output([*command, "--output-keys", OUTPUT_KEYS], cwd=HERE / "shop")
        manifest = json.loads(Path(scratch, "manifest.json").read_text())
    (HERE / "ls.jsonl").write_bytes(listed)
    manifest["macros"] = manifest["docs"] = {}  # dbt's own, and nine tenths of the file
    for node in manifest["nodes"].values():
        node.pop("root_path", None)  # a path of this machine
    (HERE / "manifest.json").write_text(json.dumps(manifest) + "\n")


if __name__ == "__main__":
    main(str(Path(sys.argv[1]).absolute()))
