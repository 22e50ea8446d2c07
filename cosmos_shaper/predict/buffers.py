"""The one rule for where a buffer pays, for the planner and the runtime alike."""

# A buffer costs a task and one more scheduler loop, which a few edges are not worth.
MIN_EDGES_SAVED = 50


def buffer_pays(leaves: int, roots: int) -> bool:
    return leaves * roots - (leaves + roots) >= MIN_EDGES_SAVED


def buffer_id(upstream: str, downstream: str) -> str:
    return f"{upstream[-80:]}_{downstream[-80:]}_buffer".replace(".", "_")


def side_name(groups: "list[str] | tuple[str, ...]") -> str:
    """Several groups go by one word, so that the buffer keeps its id, and its history, when one is added."""
    return groups[0] if len(groups) == 1 else "groups"
