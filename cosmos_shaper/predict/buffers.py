"""The one rule for where a buffer pays, for the planner and the runtime alike."""

from __future__ import annotations  # the probe imports this, in Pythons as old as 3.8

# A buffer costs a task and one more scheduler loop, which a few edges are not worth.
MIN_EDGES_SAVED = 50


# Under these, a buffer with the root's own rule hands on exactly the verdict that the root would have reached.
EXACT_RULES = frozenset(
    {
        *("all_success", "all_done", "all_done_min_one_success", "always", "none_failed"),
        *("none_failed_min_one_success", "none_skipped", "one_done", "one_success"),
    }
)
# A buffer in a setup's scope ends as soon as that fails or is skipped. Only under these may a task outside the scope
# follow it: any other would start early, or miss how its parents end.
RULES_ACROSS_SCOPES = frozenset({"all_success", "always"})


def buffer_pays(leaves: int, roots: int) -> bool:
    return leaves * roots - (leaves + roots) >= MIN_EDGES_SAVED


def buffer_id(upstream: str, downstream: str) -> str:
    return f"{upstream[-80:]}_{downstream[-80:]}_buffer".replace(".", "_")


def side_name(groups: list[str] | tuple[str, ...]) -> str:
    """Several groups go by one word, so that the buffer keeps its id, and its history, when one is added."""
    return groups[0] if len(groups) == 1 else "groups"
