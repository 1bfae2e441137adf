"""From a request to its typed parameters, and from a template to a response."""

from collections.abc import Iterable
from http import HTTPStatus
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from datapipe_assets.errors import DatapipeError
from datapipe_assets.report.facts import redacted_lines
from datapipe_assets.report.rendering import POLICY, html_environment

Parameters = TypeVar("Parameters", bound=BaseModel)

_TEMPLATES = Path(__file__).with_name("templates")
_HEADERS = {
    "Content-Security-Policy": (
        f"{POLICY}; script-src 'self'; connect-src 'self'; form-action 'self'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    # A text must not outlast its takedown in a cache.
    "Cache-Control": "no-store",
}
_LONGEST_MESSAGE = 3_000


class Unavailable(DatapipeError):
    """The home cannot be read, through no fault of the request."""


def parse(kind: type[Parameters], pairs: Iterable[tuple[str, str]]) -> Parameters:
    """A form sends its empty fields too, which count as not given."""
    given: dict[str, str] = {}
    for name, value in pairs:
        if value.strip() and given.setdefault(name, value.strip()) != value.strip():
            raise DatapipeError(f"The parameter `{name}` is given twice.")
    try:
        return kind.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        if first["type"] == "extra_forbidden":
            known = ", ".join(kind.model_fields)
            raise DatapipeError(f"This page has no parameter `{first['loc'][0]}`. It has: {known}.") from None
        raise DatapipeError(f"The parameter `{first['loc'][0]}` is not right: {reason_of(error)}.") from None


def reason_of(error: ValidationError) -> str:
    message = error.errors()[0]["msg"].removeprefix("Value error, ")
    return message[0].lower() + message[1:]


def page(request: Request, template: str, section: str, /, **values: Any) -> Response:
    # Links are relative, so a page at an unknown, deeper path has to climb back.
    path, prefix = request.scope["path"], request.app.state.prefix
    root = "../" * (path.removeprefix(prefix if path.startswith(f"{prefix}/") else "").count("/") - 1)
    values = {"is_served": True, "is_linked": False, "root": root, "section": section, **values}
    return HTMLResponse(html_environment(_TEMPLATES).get_template(template).render(values), headers=_HEADERS)


def load_templates() -> None:
    environment = html_environment(_TEMPLATES)
    for name in environment.list_templates(["html"]):
        environment.get_template(name)


def error_page(request: Request, code: int, message: str) -> Response:
    (safe,) = redacted_lines([message])
    response = page(request, "error.html", "", title=HTTPStatus(code).phrase, message=safe[:_LONGEST_MESSAGE])
    response.status_code = code
    return response
