"""The web application."""

import os
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from polars.exceptions import ComputeError
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import FileResponse, RedirectResponse, Response
from starlette.routing import BaseRoute, Mount, Route

from datapipe_assets.corpus import Corpus
from datapipe_assets.errors import DamagedFile, DatapipeError, NotReady
from datapipe_assets.pages import document, documents, report, takedown, threshold
from datapipe_assets.pages.guard import Guard, PublicAddress
from datapipe_assets.pages.responses import Unavailable, error_page
from datapipe_assets.pages.snapshot import Snapshots
from datapipe_assets.pages.warming import kept_warm
from datapipe_assets.resources.errors import ResourceError

URL_VARIABLE = "DATAPIPE_PAGES_URL"


def create_app(corpus_factory: Callable[[], Corpus], url: str | None = None, hosts: Sequence[str] = ()) -> Starlette:
    """`url` is where browsers reach the pages, by default `DATAPIPE_PAGES_URL`. `hosts` are further names for them."""
    public = PublicAddress.of(os.environ.get(URL_VARIABLE, "") if url is None else url)
    snapshots = Snapshots(corpus_factory)

    @asynccontextmanager
    async def lifespan(_app: Starlette) -> AsyncIterator[None]:
        with kept_warm(snapshots):
            yield

    routes: list[BaseRoute] = [
        Route("/", report.show),
        Route("/diff", report.compare_versions),
        Route("/documents", documents.show),
        Route("/document", document.show),
        Route("/threshold", threshold.show),
        Route("/takedown", takedown.show),
        Route("/takedown", takedown.confirm, methods=["POST"]),
        Route("/pages.js", lambda request: FileResponse(Path(__file__).with_name("pages.js"))),
    ]
    if public.prefix:  # A proxy may pass the prefix on, or take it off.
        last = public.prefix.rpartition("/")[2]
        routes += [
            Route(public.prefix, lambda request: RedirectResponse(f"./{last}/")),
            Mount(public.prefix, routes=routes[:]),
        ]
    faults = (HTTPException, DatapipeError, ResourceError, OSError, ComputeError, Exception)
    app = Starlette(
        routes=routes,
        middleware=[Middleware(Guard, public, hosts)],
        exception_handlers=dict.fromkeys(faults, _explain_fault),
        lifespan=lifespan,
    )
    app.router.redirect_slashes = False
    app.state.snapshots, app.state.prefix = snapshots, public.prefix
    return app


def _explain_fault(request: Request, fault: Exception) -> Response:
    if isinstance(fault, HTTPException):
        return error_page(request, fault.status_code, fault.detail)
    if isinstance(fault, Unavailable | DamagedFile | NotReady | ResourceError | OSError):
        return error_page(request, 503, str(fault))
    if isinstance(fault, ComputeError):
        return error_page(request, 503, f"A table cannot be read: {fault}. `datapipe run --verify` mends damaged ones.")
    if isinstance(fault, DatapipeError):
        return error_page(request, 400, str(fault))
    return error_page(request, 500, "This is a fault in datapipe. The server's own output has the details.")
