import argparse
import ipaddress
import socket

from datapipe_assets.cli.options import add_home, open_home, positive
from datapipe_assets.errors import DatapipeError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=positive, default=3001, metavar="N", help="(3001)")
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (127.0.0.1); there is no login")
    parser.add_argument(
        "--allow-host",
        action="append",
        default=[],
        metavar="NAME",
        help="a further name by which browsers reach it, beside that in DATAPIPE_PAGES_URL",
    )
    add_home(parser)


def run(args: argparse.Namespace) -> None:
    home, is_v6 = open_home(args), ":" in args.host
    try:
        with socket.create_server((args.host, args.port), family=socket.AF_INET6 if is_v6 else socket.AF_INET) as probe:
            is_loopback = ipaddress.ip_address(probe.getsockname()[0]).is_loopback
    except (OSError, OverflowError) as error:
        raise DatapipeError(f"Cannot listen on {args.host}, port {args.port}: {error}.") from None

    import uvicorn

    from datapipe_assets.cli.printing import say
    from datapipe_assets.corpus import Corpus
    from datapipe_assets.pages.app import create_app

    host = f"[{args.host}]" if is_v6 else args.host
    app = create_app(lambda: Corpus(home), hosts=[host, *args.allow_host])
    say(f"The pages of {home.folder} will be at http://{host}:{args.port} in a moment.")
    if not is_loopback:
        say("There is no login: whoever reaches this port can read the corpus and request takedowns.")
    # No access log, since an address holds the words that were searched for.
    uvicorn.run(app, host=args.host, port=args.port, log_level="warning", access_log=False, ws="none")
