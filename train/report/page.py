"""The sections as one HTML page that needs no other file."""

from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from trigon_agents.evaluation import summary
from trigon_train.report import charts
from trigon_train.report.frames import viewer_data
from trigon_train.report.names import printable
from trigon_train.report.sections import Section


def page_html(sections: Sequence[Section]) -> str:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"printable": printable, "viewer_data": viewer_data}
    return templates.get_template("page.html").render(
        sections=sections, summary=summary, charts=charts, version=version("trigon-env")
    )
