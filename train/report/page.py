"""The sections as one HTML page that needs no other file."""

from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from trigon_agents.evaluation import summary
from trigon_train.report import charts
from trigon_train.report.frames import viewer_data
from trigon_train.report.sections import Section


def page_html(sections: Sequence[Section]) -> str:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"viewer_data": viewer_data, "name_first": _name_first}
    return templates.get_template("page.html").render(
        sections=sections, summary=summary, charts=charts, version=version("trigon-env")
    )


def _name_first(cells: Sequence[str]) -> list[str]:
    """A row of the ranking, begun like those of the page's other tables."""
    rank, name, *rest = cells
    return [name, rank, *rest]
