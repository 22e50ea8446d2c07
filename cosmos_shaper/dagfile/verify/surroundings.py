"""What the second file newly takes from this machine, which the deployment may not give it in the same way."""

import ast
from collections.abc import Iterator, Sequence

from cosmos_shaper.dagfile.loaded import Loaded
from cosmos_shaper.dagfile.verify.listings import UNSORTED_LISTINGS
from cosmos_shaper.dagfile.verify.sources import called, nodes_in
from cosmos_shaper.phrases import duration


def notes_on_loading(before: Loaded, after: Loaded) -> Iterator[str]:
    if before.full.total_seconds <= after.import_timeout < after.full.total_seconds and after.import_timeout > 0:
        yield f"The new file outlasts dagbag_import_timeout ({duration(after.import_timeout)}), unlike the old one."
    if after.full.uses_the_database and not before.full.uses_the_database and not after.airflow.startswith("2."):
        yield "The new file queries Airflow's database as it loads. That works only here: Airflow 3 forbids it."


def notes_on_source(before: Sequence[ast.Module], after: Sequence[ast.Module]) -> Iterator[str]:
    old, new = list(nodes_in(before)), list(nodes_in(after))
    if _count_working_folders(new) > _count_working_folders(old):
        yield "The new file takes a path from the working folder, which is another in Airflow."
    if _count_unsorted_listings(new) > _count_unsorted_listings(old):
        yield "The new file lists a folder without sorting it. Another disk may give another order."


def _count_working_folders(nodes: list[ast.AST]) -> int:
    return sum(called(node) in ("cwd", "getcwd") for node in nodes)


def _count_unsorted_listings(nodes: list[ast.AST]) -> int:
    in_order = {id(part) for node in nodes if called(node) == "sorted" for part in ast.walk(node)}
    return sum(called(node) in UNSORTED_LISTINGS and id(node) not in in_order for node in nodes)
