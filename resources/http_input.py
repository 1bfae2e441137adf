"""Files at an HTTP address. A message never quotes the server or the client: either may echo a signed query."""

import re
import ssl
from collections.abc import Generator
from http.client import HTTPException, HTTPResponse, InvalidURL, responses
from urllib.error import HTTPError, URLError
from urllib.parse import quote
from urllib.request import BaseHandler, Request, build_opener

from datapipe_assets.resources.errors import HostBlocked, InputMissing, ResourceError
from datapipe_assets.resources.input_files import blocked_hosts, host_of_input, shown
from datapipe_assets.resources.remote_file import BUSY_STATUSES, Download, Interrupted, retrying, timeout_seconds

_SIGNED = re.compile(r"[?&][^=&]*(sig|token|key|auth|secret|credential|hmac|hash|policy|expir)[^=&]*=", re.IGNORECASE)
_RANGE = re.compile(r"bytes (\d+)-\d+/(\d+|\*)")
_reached_hosts: set[str | None] = set()


def describe(url: str) -> tuple[int, str]:
    """The file's size and stamp. Asks by GET, as signed addresses allow nothing else."""
    size, tag, _ = retrying(url)(fetch, url, 0)
    return size or 0, f"{size or 0}-{tag}"


def fetch(url: str, start: int) -> Download:
    response = _request(url, start)
    # A server that ignores ranges starts again from the beginning.
    first, size = "0", response.headers.get("Content-Length", "")
    if response.status == 206:
        sent = _RANGE.fullmatch(response.headers.get("Content-Range", ""))
        if not sent or int(sent[1]) > start:
            raise ResourceError(f"{shown(url)} cannot be read: its server sends another range than was asked for.")
        first, size = sent.groups()
    tag = response.headers.get("ETag") or response.headers.get("Last-Modified") or ""
    return Download(int(size) if size.isdecimal() else None, tag, _blocks(response, start - int(first)))


class _SpareBlockedHosts(BaseHandler):
    """Sees every request before it is sent, also those that follow a redirect."""

    def http_request(self, request: Request) -> Request:
        if (host := host_of_input(request.full_url)) in blocked_hosts:
            raise HostBlocked(host)
        return request

    https_request = http_request


def _request(url: str, start: int) -> HTTPResponse:
    headers = {"User-Agent": "datapipe"} | ({"Range": f"bytes={start}-"} if start else {})
    try:
        request = Request(quote(url, safe="%/:=&?~#+!$,;'@()*[]"), headers=headers)
        response = build_opener(_SpareBlockedHosts).open(request, timeout=timeout_seconds())
    except HTTPError as error:
        error.close()
        raise _refusal(url, error) from None
    except (InvalidURL, ValueError):
        raise ResourceError(f"{shown(url)} is not a valid address.") from None
    except URLError as error:
        if isinstance(error.reason, ssl.SSLCertVerificationError | str):
            raise ResourceError(f"{shown(url)} cannot be reached: {error.reason}.") from None
        # A server that has never been reached is most likely a mistyped one.
        raise Interrupted(str(error.reason), max_tries=10 if host_of_input(url) in _reached_hosts else 3) from None
    except (OSError, HTTPException) as error:
        raise Interrupted(f"no answer came ({type(error).__name__})") from None
    _reached_hosts.add(host_of_input(url))
    return response


def _refusal(url: str, error: HTTPError) -> Exception:
    status = f"HTTP {error.code} {responses.get(error.code, '')}".strip()
    if error.code in BUSY_STATUSES:
        wait = error.headers.get("Retry-After", "")
        return Interrupted(status, retry_after=int(wait) if wait.isdecimal() else 0)
    if error.code == 403 and (_SIGNED.search(url) or _SIGNED.search(error.url)):
        return ResourceError(f"{shown(url)} cannot be read: {status}. Its signature may have expired.")
    if error.code == 403:
        # After a redirect these are two hosts: the one that refuses, and the one that leads there.
        blocked_hosts.update(filter(None, map(host_of_input, [url, error.url])))
        return HostBlocked(str(host_of_input(url)))
    return (InputMissing if error.code in (404, 410) else ResourceError)(f"{shown(url)} cannot be read: {status}.")


def _blocks(response: HTTPResponse, skip: int) -> Generator[bytes, None, None]:
    with response:
        try:
            while block := response.read1(1 << 20):
                if len(block) > skip:
                    yield block[skip:]
                skip = max(skip - len(block), 0)
        except (OSError, HTTPException) as error:
            raise Interrupted(f"the connection broke ({type(error).__name__})") from None
