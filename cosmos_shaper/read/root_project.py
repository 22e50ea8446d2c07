"""What can be learnt about the root project where the input does not state it."""

import re
from collections.abc import Iterable
from contextlib import suppress
from hashlib import md5
from pathlib import Path
from typing import Any, NamedTuple

from cosmos_shaper.model.graph import Node

_NAME = re.compile(rb"""^(?:\xef\xbb\xbf)?name *: *["']?(\w+)["']?\s*(?:#.*)?$""", re.MULTILINE)


class RootProject(NamedTuple):
    name: str | None = None
    has_analyses: bool = False  # which `dbt ls` does not list


def root_beside(path: str) -> RootProject:
    """From the dbt_project.yml in an ls file's folder, or in the one above."""
    for folder in Path(path).absolute().parents[:2]:
        with suppress(OSError):
            name = _NAME.search((folder / "dbt_project.yml").read_bytes())
            return RootProject(name[1].decode() if name else None, any(folder.glob("analys[ei]s/**/*.sql")))
    return RootProject()


def root_with_id(project_id: Any, nodes: Iterable[Node]) -> str | None:
    """Before dbt 1.6, a manifest has only the hash of the name."""
    packages = {node.package for node in nodes}
    hashes = {md5(package.encode(), usedforsecurity=False).hexdigest(): package for package in packages}
    return hashes.get(str(project_id))
