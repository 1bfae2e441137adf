"""The pages have no login, so other web sites must not be able to use a browser that reaches them."""

from collections.abc import Sequence
from typing import NamedTuple, Self
from urllib.parse import unquote, urlsplit

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from datapipe_assets.errors import DatapipeError

_LOOPBACK = {"localhost", "127.0.0.1", "::1"}
_EVERY_INTERFACE = {"0.0.0.0", "::"}
_FOREIGN_HOST = (
    "These pages do not answer to that host name. To allow it, put the pages' address in DATAPIPE_PAGES_URL, "
    "or start them with --allow-host NAME."
)


class PublicAddress(NamedTuple):
    authority: str = ""
    """The host, and any port."""
    prefix: str = ""

    @classmethod
    def of(cls, url: str) -> Self:
        if not (url := url.strip()):
            return cls()
        if not url.lower().startswith(("http://", "https://")) or not _host_in(_authority_of(url)):
            raise DatapipeError(f"DATAPIPE_PAGES_URL must be an address such as https://example.org/pages, not {url}.")
        return cls(_authority_of(url), unquote(urlsplit(url).path).rstrip("/"))


class Guard:
    """Refuses a foreign Host, as DNS rebinding would send, and a form that another site has posted."""

    def __init__(self, app: ASGIApp, public: PublicAddress, hosts: Sequence[str]) -> None:
        self._app = app
        self._public = {public.authority, *(_authority_of(each if "://" in each else f"//{each}") for each in hosts)}
        self._hosts = (_LOOPBACK | {_host_in(each) for each in self._public}) - _EVERY_INTERFACE - {""}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self._app
        if scope["type"] == "http":
            headers = Headers(scope=scope)
            if _host_in(headers.get("host", "")) not in self._hosts:
                answer = PlainTextResponse(_FOREIGN_HOST, 400)
            elif scope["method"] not in ("GET", "HEAD") and not self._is_from_these_pages(headers):
                answer = PlainTextResponse("Another site cannot post to these pages.", 403)
        await answer(scope, receive, send)

    def _is_from_these_pages(self, headers: Headers) -> bool:
        """A browser names the sender in one of these headers. A program that names none acts for no other site."""
        if headers.get("sec-fetch-site", "same-origin") != "same-origin":
            return False
        sender = headers.get("origin", headers.get("referer"))
        # A proxy may have replaced Host with its own way to the pages.
        named = {each for each in self._public if each and _host_in(each) not in _LOOPBACK | _EVERY_INTERFACE}
        return sender is None or _authority_of(sender) in {headers["host"].lower(), *named}


def _authority_of(url: str) -> str:
    try:
        return urlsplit(url).netloc.lower()
    except ValueError:
        return ""


def _host_in(authority: str) -> str:
    try:
        parts = urlsplit(f"//{authority}")
    except ValueError:
        return ""
    return (parts.hostname or "") if parts.netloc == authority and "@" not in authority else ""
