"""cosmos-shaper explain"""

from typing import Annotated

from typer import Argument

from cosmos_shaper.errors import UsageError, did_you_mean


def _codes(incomplete: str) -> list[str]:
    from cosmos_shaper.findings.catalog import CODES

    return [code for code in CODES if code.startswith(incomplete)]


def explain(
    code: Annotated[
        str | None,
        Argument(metavar="[CODE]", help="Without one, list them all.", autocompletion=_codes, show_default=False),
    ] = None,
) -> None:
    """Say what a finding means, and how to fix it.

    Example: cosmos-shaper explain backward-edge
    """
    from textwrap import fill

    from cosmos_shaper.findings.catalog import explanations

    paragraphs = {name: text.split("\n\n") for name, text in explanations().items()}
    if code is None:
        for name, (summary, *_) in paragraphs.items():
            print(fill(f"{name:22}{summary}", 80, subsequent_indent=" " * 22))
        return
    name = code.strip().lower().replace("_", "-")
    if name not in paragraphs:
        raise UsageError(f"{code!r} is no finding's code.{did_you_mean(name, paragraphs)} `explain` alone lists them.")
    print(name, *(fill(text, 80, break_on_hyphens=False) for text in paragraphs[name]), sep="\n\n")
