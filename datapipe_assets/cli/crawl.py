import argparse
import math
import tempfile
from datetime import UTC, datetime
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlsplit

from datapipe_assets.cli.options import add_new_home, open_home, positive
from datapipe_assets.errors import DatapipeError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "urls", nargs="+", type=_web_address, metavar="URL", help="where to start; only these hosts are visited"
    )
    parser.add_argument("--max-pages", type=positive, default=1000, metavar="N", help="(1000)")
    parser.add_argument(
        "--max-depth", type=int, default=5, metavar="N", help="links from a start; a sitemap is one (5)"
    )
    parser.add_argument("--delay", type=float, default=1, metavar="SECONDS", help="between requests to a host (1)")
    parser.add_argument("--contact", metavar="URL", help="added to the user agent, for the site's operators")
    add_new_home(parser)


def run(args: argparse.Namespace) -> None:
    from datapipe_assets.cli.printing import say
    from datapipe_assets.resources.object_store import ObjectStore
    from datapipe_assets.stages.read.discover import crawl_name

    if not find_spec("scrapy"):
        raise DatapipeError("Crawling needs Scrapy: install the `crawl` extra with `pip install 'datapipe[crawl]'`.")
    from datapipe_assets.stages.site_crawler import PAGES_FETCHED, Limits, crawl_sites

    if args.max_depth < 0 or not 0 <= args.delay < math.inf:
        raise DatapipeError("--max-depth and --delay cannot be negative.")
    home = open_home(args)
    recipe = home.recipe()
    landing = ObjectStore(url=home.landing(recipe))
    limits = Limits(args.max_pages, args.max_depth, args.delay, recipe.input.respect_opt_out)
    name = f"{crawl_name(urlsplit(args.urls[0]).netloc)}/{datetime.now(UTC):%Y%m%d-%H%M%S}.warc.gz"
    with tempfile.NamedTemporaryFile(dir=home.folder, prefix=".crawl-") as warc:
        counts = crawl_sites(args.urls, limits, args.contact, warc)
        summary = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
        if not counts[PAGES_FETCHED]:
            raise DatapipeError(f"No page was fetched from {', '.join(args.urls)}: {summary}.")
        warc.flush()
        landing.put(name, Path(warc.name))
    say(summary)
    print(landing.address(name))


def _web_address(text: str) -> str:
    parts = urlsplit(text)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.username:
        raise argparse.ArgumentTypeError("give an http:// or https:// address, without credentials")
    return text
