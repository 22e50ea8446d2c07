"""Trying a draft: writing its plans to a temporary folder, and comparing the edited file with the old one."""

import io
import os
import shutil
import tokenize
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from cosmos_shaper.analysis.planner import analyze
from cosmos_shaper.config.resolve import resolve_settings
from cosmos_shaper.dagfile.child import Child, Question
from cosmos_shaper.dagfile.init.code import PLAN_FOLDER
from cosmos_shaper.dagfile.init.draft import Draft, Plan, edited
from cosmos_shaper.dagfile.loaded import Loaded
from cosmos_shaper.dagfile.verify.comparison import Comparison
from cosmos_shaper.errors import ShaperError
from cosmos_shaper.plan.write import encode_plan
from cosmos_shaper.read.inputs import read_inputs


class Trial(NamedTuple):
    not_tried: str | None = None  # why
    differences: Sequence[str] = ()
    not_compared: Sequence[str] = ()


def tried(draft: Draft, child: Child, name: str, data: bytes, before: Loaded) -> Trial:
    if missing := [path for plan in draft.plans for path in plan.inputs if not os.path.isfile(path)]:
        return Trial(f"{missing[0]} does not exist yet")
    with TemporaryDirectory(prefix="cosmos-shaper-") as folder:
        try:
            for plan in draft.plans:
                _write_plan(plan, Path(folder))
        except ShaperError as error:
            return Trial(differences=[f"`shape` refuses the config: {str(error).replace(folder + os.sep, '')}"])
        if draft.by_hand:
            return Trial("the edit is to be made by hand")
        edits = [
            edit._replace(code=edit.code.replace(f"plan={PLAN_FOLDER}", f"plan=Path({folder!r})"))
            for edit in draft.edits
        ]
        text = edited(data, name, draft.imports, edits)
        child.show_progress("Trying the plan in the edited file")
        (after,), _ = child.ask(name, [Question(_encoded(text, data), compare=True)])
    if after.full.error:
        return Trial(differences=[f"The edited file {after.full.error.splitlines()[0]}"])
    comparison = Comparison(before, after)
    if comparison.has_changed_arguments:
        child.show_progress("Some arguments differ, so looking for those that change at every parse")
        comparison = Comparison(before, after, child.load(name, Question(data, compare=True, dag_ids=[])).full)
    differences = [difference.message for difference in comparison.differences]
    return Trial(None, differences, [place.message for place in comparison.not_compared])


def _encoded(text: str, original: bytes) -> bytes:
    return text.encode(tokenize.detect_encoding(io.BytesIO(original).readline)[0], errors="backslashreplace")


def _write_plan(plan: Plan, folder: Path) -> None:
    """As `shape` does, from the config's text."""
    config, inputs = folder / os.path.basename(plan.config_file), plan.inputs
    config.write_text(plan.config, encoding="utf-8")
    if len(inputs) > 1:
        pairs = zip(plan.inputs, plan.layers, strict=True)
        inputs = [str(shutil.copyfile(path, folder / f"{layer}.jsonl")) for path, layer in pairs]
    analysis = analyze(read_inputs(inputs), resolve_settings(str(config), {}, {}, layer_files=len(inputs) > 1))
    (folder / os.path.basename(plan.file)).write_bytes(encode_plan(analysis.shaped.shape, analysis.project))
