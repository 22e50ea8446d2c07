"""What `init` prints. Configs, code and commands are never wrapped, so that they can be pasted."""

import os
import shlex
from collections.abc import Iterator, Sequence
from textwrap import fill

from cosmos_shaper.dagfile.init.inputs import as_argument
from cosmos_shaper.dagfile.init.result import Adoption
from cosmos_shaper.phrases import counted, listed
from cosmos_shaper.report.formats.as_json import dump, plain
from cosmos_shaper.report.visible import inert, visible

_WIDTH = 80
_MOST_ITEMS = 8


def adoption_json(adoption: Adoption, python: str | None, *, is_written: bool) -> str:
    trial = adoption.trial
    return dump(
        {
            "format": 1,
            "verdict": _verdict(adoption),
            "same": None if trial.not_tried else not trial.differences,
            "written": is_written,
            **plain(adoption.draft),
            **plain(trial),
            "verify_commands": _proof(adoption, python),
        }
    )


def adoption_text(adoption: Adoption, python: str | None, *, is_written: bool) -> str:
    draft, trial = adoption.draft, adoption.trial
    parts = [_words(_verdict(adoption))]
    for title, items in (
        ("What would differ:", trial.differences),
        ("What a plan cannot express, and stays as it is:", draft.left_alone),
        ("Good to know:", draft.notes),
        ("Not compared:", trial.not_compared),
    ):
        if items:
            more = [f"... and {len(items) - _MOST_ITEMS:,} more; --format json lists all."] * (len(items) > _MOST_ITEMS)
            parts.append("\n".join([title, *(_words(item, "  ", "    ") for item in (*items[:_MOST_ITEMS], *more))]))
    if draft.plans:
        for number, step in enumerate(_steps(adoption, python, is_written), 1):
            parts += [_words(f"{number}. {step[0]}", "", "   "), *step[1:]]
    elif draft.left_alone:
        command = shlex.join(["cosmos-shaper", "rewrite", as_argument(adoption.file), *_python_flag(python)])
        parts.append(f"Next: Speed it up without a plan:\n{_commands([command])}")
    return "\n\n".join(parts) + "\n"


def _verdict(adoption: Adoption) -> str:
    draft, trial = adoption.draft, adoption.trial
    if not draft.plans:
        return (
            f"No plan can hold the groups of {adoption.file}."
            if draft.left_alone
            else f"{adoption.file} loads a plan already."
        )
    layers = counted(sum(len(plan.layers) for plan in draft.plans), "layer")
    dags = counted(sum(len(plan.dags) for plan in draft.plans), "DAG").removeprefix("1 ")
    plans = "a plan" if len(draft.plans) == 1 else counted(len(draft.plans), "plan")
    start = f"{adoption.file} can load {layers} from {plans}."
    if trial.not_tried:
        return f"{start} This was not tried, because {trial.not_tried}."
    if trial.differences:
        return f"With the steps below, {adoption.file} would not make the same {dags}. Mend that first."
    but = ", in all that could be compared" if trial.not_compared else ""
    return f"{start} The steps below were tried, and give the same {dags}{but}."


def _steps(adoption: Adoption, python: str | None, is_written: bool) -> Iterator[list[str]]:
    draft = adoption.draft
    for plan in draft.plans:
        owner = f", for {listed(plan.dags, 3)}" if len(draft.plans) > 1 else ""
        if is_written:
            saving = f"Wrote {plan.config_file}{owner}:"
        elif os.path.lexists(plan.config_file):
            saving = f"Put this in {plan.config_file}{owner}, which exists, or give --config another name:"
        else:
            saving = f"Save as {plan.config_file}{owner}, as --write does:"
        yield [saving, _code(plan.config)]
    keep, verify = _proof(adoption, python)
    commands = dict.fromkeys(command for plan in draft.plans for command in plan.commands)
    yield [
        f"Write the plan{'s' * (len(draft.plans) > 1)}, and keep the old file to compare with:",
        _commands([*commands, keep]),
    ]
    for edit in draft.edits:
        lines = (
            f"lines {edit.first_line} to {edit.last_line}"
            if edit.last_line > edit.first_line
            else f"line {edit.first_line}"
        )
        yield (
            [f"In {adoption.file}, replace {lines} with:", _code(edit.code)]
            if edit.code.strip()
            else [f"In {adoption.file}, delete {lines}."]
        )
    if draft.imports:
        yield ["Add to its imports:", _code("\n".join(draft.imports))]
    for hand in draft.by_hand:
        step = (
            f"Edit {hand.file} by hand, because {hand.reason}. Put this call inside the DAG, near line {hand.line}, "
            'with a value for any `...`. Use dbt["NAME"] for each group, and take out the joins between the groups.'
        )
        yield [step, _code("\n".join([*hand.imports, "", hand.call]).lstrip())]
    yield ["Prove that it is the same, then delete the old file:", _commands([verify])]


def _proof(adoption: Adoption, python: str | None) -> list[str]:
    """The copy stands beside the file, to find the same modules. Airflow loads only names that end in .py."""
    new = as_argument(adoption.file)
    old = f"{new}.old"
    return [shlex.join(["cp", new, old]), shlex.join(["cosmos-shaper", "verify", old, new, *_python_flag(python)])]


def _python_flag(python: str | None) -> list[str]:
    return ["--python", python] if python else []


def _words(text: str, first_indent: str = "", indent: str = "") -> str:
    wrapped = fill(
        visible(text),
        _WIDTH,
        initial_indent=first_indent,
        subsequent_indent=indent,
        break_on_hyphens=False,
        break_long_words=False,
    )
    return "\n".join(map(inert, wrapped.split("\n")))


def _code(text: str) -> str:
    return "\n".join(inert("\t".join(map(visible, line.split("\t")))) for line in text.rstrip("\n").split("\n"))


def _commands(commands: Sequence[str]) -> str:
    return "\n".join(inert(f"    {visible(command)}") for command in commands)
