"""One page that makes no request."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from cosmos_shaper.analysis.result import Result
from cosmos_shaper.report.build import drawing
from cosmos_shaper.report.build.picture import pictures_of
from cosmos_shaper.report.build.tables import by_kind, length, tables_of
from cosmos_shaper.report.visible import visible


def render_html(result: Result) -> str:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: visible(value) if type(value) is str else value,
    )
    path = result.comparison.critical_path
    return environment.get_template("report.html").render(
        result=result,
        drawings=[drawing.draw(picture) for picture in pictures_of(result)],
        box=drawing,
        tables=tables_of(result),
        kinds=by_kind(result.findings),
        path=[(step, length(step.length, result.comparison.unit)) for step in path],
        path_length=length(sum(step.length for step in path), result.comparison.unit),
    )
