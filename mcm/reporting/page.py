"""The report as one HTML page, which runs no script and loads nothing."""

from base64 import b64encode

from jinja2 import Environment, PackageLoader, StrictUndefined

from mcm.reporting.sections import Part
from mcm.reporting.setup_tables import PROTOCOLS
from mcm.reporting.table import NOT_APPLICABLE, NOT_MEASURED, QUOTED, Table
from mcm.study.design import StudyDesign


def html_page(design: StudyDesign, parts: list[Part]) -> str:
    environment = Environment(
        loader=PackageLoader("mcm.reporting"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["base64"] = lambda content: b64encode(content).decode()
    environment.tests["table"] = lambda item: isinstance(item, Table)
    return environment.get_template("report.html").render(
        design=design,
        parts=parts,
        protocols=PROTOCOLS,
        quoted=QUOTED,
        blanks=(NOT_APPLICABLE, NOT_MEASURED),
    )
