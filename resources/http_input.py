"""Input files at an HTTP address."""

import ssl
import urllib.error
import urllib.request
from collections.abc import Generator
from http.client import HTTPException, HTTPResponse, InvalidURL
from urllib.parse import quote

from datapipe_assets.resources.errors import ResourceError
from datapipe_assets.resources.input_files import shown
from datapipe_assets.resources.remote_file import Download, PassingFault, patiently

_TIMEOUT_SECONDS = 60
_PASSING_STATUSES = {408, 429, 500, 502, 503, 504}
_FORBIDDEN = " The server refuses access, so it is not asked again. Check the address, or wait if you were blocked."


def describe(url: str) -> tuple[int, str]:
    """The file's size and stamp. Asks by GET, as signed addresses allow nothing else."""
    with patiently(url, lambda: _request(url, 0, connected_before=False)) as response:
        size = _size(response) or 0
        return size, f"{size}-{_tag(response)}"


def fetch(url: str, start: int) -> Download:
    response = _request(url, start, connected_before=True)
    # A server that ignores ranges starts again from the beginning.
    return Download(_size(response), _tag(response), _blocks(response, 0 if response.status == 206 else start))


def _request(url: str, start: int, connected_before: bool) -> HTTPResponse:
    headers = {"User-Agent": "datapipe"} | ({"Range": f"bytes={start}-"} if start else {})
    try:
        request = urllib.request.Request(quote(url, safe="%/:=&?~#+!$,;'@()*[]"), headers=headers)
        return urllib.request.urlopen(request, timeout=_TIMEOUT_SECONDS)
    except urllib.error.HTTPError as error:
        error.close()
        if error.code in _PASSING_STATUSES:
            wait = error.headers.get("Retry-After", "")
            raise PassingFault(f"HTTP {error.code}", int(wait) if wait.isdecimal() else 0) from None
        advice = _FORBIDDEN if error.code in (401, 403) else ""
        raise ResourceError(f"{shown(url)} cannot be read: HTTP {error.code} {error.reason}.{advice}") from None
    except (InvalidURL, ValueError):
        raise ResourceError(f"{shown(url)} is not a valid address.") from None
    except (OSError, HTTPException) as error:
        cause = getattr(error, "reason", error)
        # A server that has never been reached is most likely a mistyped one.
        if isinstance(cause, ssl.SSLCertVerificationError) or (cause is not error and not connected_before):
            raise ResourceError(f"{shown(url)} cannot be reached: {cause}.") from None
        raise PassingFault(str(cause)) from None


def _size(response: HTTPResponse) -> int | None:
    size = response.headers.get("Content-Range" if response.status == 206 else "Content-Length", "").split("/")[-1]
    return int(size) if size.isdecimal() else None


def _tag(response: HTTPResponse) -> str:
    return response.headers.get("ETag") or response.headers.get("Last-Modified") or ""


def _blocks(response: HTTPResponse, skip: int) -> Generator[bytes, None, None]:
    with response:
        try:
            while block := response.read1(1 << 20):
                if len(block) > skip:
                    yield block[skip:]
                skip = max(skip - len(block), 0)
        except (OSError, HTTPException) as error:
            raise PassingFault(f"the connection broke ({type(error).__name__})") from None
