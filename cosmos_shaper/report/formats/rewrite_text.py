"""What `rewrite` prints."""

import re
from difflib import unified_diff

from cosmos_shaper.dagfile.profile.costs import shown_path
from cosmos_shaper.dagfile.rewrite.driver import Rewrite
from cosmos_shaper.dagfile.verify.comparison import most_telling_first
from cosmos_shaper.dagfile.verify.proof import NEWLY_DISCOVERED, POLICY_NOT_APPLIED
from cosmos_shaper.report.visible import visible

_MOST_NOT_COMPARED = 10


def diff_of(rewrite: Rewrite, name: str) -> str:
    old, new = (re.findall(r"[^\n]*\n|[^\n]+", text) for text in (rewrite.old, rewrite.new))
    lines = unified_diff(old, new, f"a/{visible(name)}", f"b/{visible(name)}")
    return "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)


def summary_of(rewrite: Rewrite, name: str, *, written: bool) -> str:
    lines = []
    for place in rewrite.left_alone:
        lines += [
            f"Left alone: {shown_path(place.file or name)}, line {place.line}: {place.reason}.",
            f"  {place.edit}",
        ]
    lines += [
        f"Not compared: {place.message}" for place in most_telling_first(rewrite.not_compared)[:_MOST_NOT_COMPARED]
    ]
    if hidden := len(rewrite.not_compared[_MOST_NOT_COMPARED:]):
        lines.append(f"... and {hidden:,} more; `cosmos-shaper verify OLD NEW --format json` lists all.")
    if rewrite.loops:
        lines.append(
            f"A worker will skip the other DAGs' rounds of the loop at line {', '.join(map(str, rewrite.loops))}. "
            "That was run with today's items and settings. "
            "What those rounds write to files or set in a library was not compared."
        )
    if rewrite.has_guards:
        lines.append(
            "Each guard repeats how the DAG's id is made. If an item, a setting or another file ever gives the DAG "
            "another id, its worker will not find it. The default form, with needed_dags, would."
        )
    if rewrite.has_buffers:
        lines.append("Each buffer suits the tasks and trigger rules that the file makes with today's settings.")
    if rewrite.buffers_in_functions:
        lines.append(
            f"The buffer at line {', '.join(map(str, rewrite.buffers_in_functions))} is in a function, and suits the "
            "calls that this file made. If another DAG file calls it, `verify` that file too."
        )
    if rewrite.may_hand_on_classes:
        lines.append("If another DAG file imports from this one, it gets the new classes too: `verify` that file.")
    if rewrite.policy:
        lines.append(POLICY_NOT_APPLIED.format(rewrite.policy))
    if rewrite.is_newly_discovered:
        lines.append(NEWLY_DISCOVERED)
    if rewrite.unset_variables:
        lines.append(
            f"Not set here, though the file reads it: {', '.join(rewrite.unset_variables)}. "
            "Run `verify` with the values that you deploy."
        )
    if rewrite.old == rewrite.new:
        lines.append(f"Nothing to change in {name}.")
    elif written:
        lines.append(f"Changed {name}. `cosmos-shaper verify OLD NEW` proves that the DAG is the same.")
    else:
        lines.append("Nothing was changed. --write applies this diff.")
    return "\n".join(map(visible, lines))
