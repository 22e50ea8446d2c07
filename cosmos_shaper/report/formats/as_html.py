"""One page that makes no request."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from cosmos_shaper.analysis.result import Result
from cosmos_shaper.phrases import counted
from cosmos_shaper.report.build.drawing import draw
from cosmos_shaper.report.build.lead import fix_in_words, lead_of
from cosmos_shaper.report.build.picture import pictures_of
from cosmos_shaper.report.build.tables import length, tables_of
from cosmos_shaper.report.visible import visible

_ARROWS = {
    "direct": "Direct edges",
    "buffered": "Through a buffer",
    "backward": "Backward: dbt refs that the order does not keep",
    "sensor": "Sensors for another DAG",
    "unwaited": "no_wait: it reads what the other last built",
}


def render_html(result: Result) -> str:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: visible(value) if type(value) is str else value,
    )
    environment.globals.update(counted=counted, fix_in_words=fix_in_words)
    path = result.comparison.critical_path
    pictures = pictures_of(result)
    drawn = {arrow.kind for picture in pictures for arrow in picture.arrows}
    return environment.get_template("report.html").render(
        result=result,
        drawings=list(map(draw, pictures)),
        legend=[(kind, meaning) for kind, meaning in _ARROWS.items() if kind in drawn],
        tables=tables_of(result),
        lead=lead_of(result),
        has_findings=bool(result.findings or result.waived),
        path=[(step, length(step.length, result.comparison.unit)) for step in path],
        path_length=length(sum(step.length for step in path), result.comparison.unit),
    )
