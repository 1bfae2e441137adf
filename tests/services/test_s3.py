"""Against SeaweedFS."""

import http.client
import io
import os
import socket
import time
from contextlib import suppress
from pathlib import Path
from random import Random
from socketserver import BaseRequestHandler, ThreadingTCPServer
from threading import Lock, Thread
from urllib.parse import urlsplit

import polars as pl
import pytest

from datapipe_assets.resources.errors import TransientError
from datapipe_assets.resources.input_files import list_inputs, open_input
from datapipe_assets.resources.object_store import ObjectStore
from tests.aws_settings import without_aws_settings
from tests.samples import dataset_bytes
from tests.store_contract import check_contract

pytestmark = pytest.mark.slow


@pytest.fixture
def bucket(s3_server, tmp_path_factory, request):
    with without_aws_settings(tmp_path_factory.mktemp("aws")) as environment:
        environment.update(s3_server)
        yield ObjectStore(url=f"s3://datapipe/{request.node.name}")


class Link(ThreadingTCPServer):
    """A proxy whose connections share `rate` bytes a second, and which stands still once `budget` bytes have passed."""

    daemon_threads = True
    rate, budget = 10**10, 10**12

    def __init__(self, target):
        super().__init__(("127.0.0.1", 0), BaseRequestHandler)
        self.target, self.turn = (urlsplit(target).hostname, urlsplit(target).port), Lock()
        # Or loopback's large buffers would swallow a whole upload at once.
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 16)

    def finish_request(self, client, _):
        with socket.create_connection(self.target) as server:
            Thread(target=self.carry, args=(server, client), daemon=True).start()
            self.carry(client, server)

    def carry(self, source, target):
        with suppress(OSError):
            while block := source.recv(1 << 16):
                with self.turn:
                    time.sleep(len(block) / self.rate)
                    self.budget -= len(block)
                if self.budget > 0:
                    target.sendall(block)
            target.shutdown(socket.SHUT_WR)


@pytest.fixture
def link(bucket):
    with Link(os.environ["AWS_ENDPOINT_URL"]) as proxy:
        Thread(target=proxy.serve_forever, args=(0.05,), daemon=True).start()
        os.environ["AWS_ENDPOINT_URL"] = f"http://127.0.0.1:{proxy.server_address[1]}"
        yield proxy
        proxy.shutdown()


def read(location):
    with open_input(location) as file:
        return file.read()


def scan(store, path):
    return pl.scan_parquet(store.address(path), storage_options=store.client_options(), credential_provider=None)


def test_it_does_what_a_store_must(bucket, tmp_path):
    check_contract(bucket, tmp_path)


def test_a_slow_transfer_may_last_longer_than_the_timeout(bucket, link):
    table = pl.DataFrame({"noise": [Random(0).randbytes(24 << 20)]})
    table.write_parquet(content := io.BytesIO())
    os.environ["DATAPIPE_NETWORK_TIMEOUT"], link.rate = "4", 4 << 20
    bucket.put("large", content.getvalue())
    assert bucket.get("large") == read(bucket.address("large")) == content.getvalue()
    assert scan(bucket, "large").collect().equals(table)
    assert 10**12 - link.budget < 4.5 * content.tell()  # Nothing was sent twice.


def test_a_transfer_that_dies_fails(bucket, link):
    bucket.put("large", bytes(9 << 20))
    os.environ["DATAPIPE_NETWORK_TIMEOUT"] = "0.5"
    table = scan(bucket, "large")
    for transfer, error in [
        (lambda: bucket.put("other", bytes(9 << 20)), TransientError),
        (lambda: bucket.get("large"), TransientError),
        (lambda: read(bucket.address("large")), TransientError),
        (table.collect, OSError),
    ]:
        link.budget = 0 if error is OSError else 1 << 20
        with pytest.raises(error):
            transfer()


def upload(bucket, crawl):
    for path in crawl.iterdir():
        bucket.put(f"pages/{path.name}", path)
    return bucket.address("pages")


def leaks(home, bucket, secrets):
    stored = [bucket.get(path) for path in bucket.list("store")]
    local = [path.read_bytes() for path in home.rglob("*") if path.is_file()]
    return [secret for secret in secrets if any(secret.encode() in content for content in [*stored, *local])]


def test_inputs_store_and_dataset_on_s3_through_a_profile(
    bucket, datapipe, demo_crawl, undisturbed, tmp_path, s3_server
):
    keys = {
        "aws_access_key_id": "AWS_ACCESS_KEY_ID",
        "aws_secret_access_key": "AWS_SECRET_ACCESS_KEY",
        "endpoint_url": "AWS_ENDPOINT_URL",
    }
    profile = "".join(f"{key} = {os.environ.pop(variable)}\n" for key, variable in keys.items())
    Path(os.environ["AWS_CONFIG_FILE"]).write_text(f"[profile lab]\n{profile}")
    os.environ["AWS_PROFILE"] = "lab"
    datapipe("run", upload(bucket, demo_crawl), "--store", bucket.address("store"), "--home", tmp_path)
    dataset = datapipe.status(tmp_path)["dataset"]
    assert dataset.startswith("s3://") and dataset_bytes(dataset) == undisturbed
    assert "Nothing to do" in datapipe("run", bucket.address("pages"), "--home", tmp_path).stderr
    url = datapipe.lines("export", "--home", tmp_path)[0]["url"]
    assert bucket.address("pages") in datapipe("explain", url, "--home", tmp_path).stdout
    datapipe("takedown", url, "--home", tmp_path)
    assert [line["fate"] for line in datapipe.lines("ledger", "--home", tmp_path) if line["url"] == url] == [
        "taken_down"
    ]
    assert not leaks(tmp_path, bucket, [s3_server["AWS_ACCESS_KEY_ID"], s3_server["AWS_SECRET_ACCESS_KEY"]])


def test_listing_and_deleting_over_a_thousand_keys(bucket):
    paths = [f"notes/{number}.txt" for number in range(1_100)]
    for path in paths:
        bucket.put(path, b"A note.")
    bucket.put("notes/folder/", b"")
    assert len(bucket.list("notes")) == len(list_inputs(bucket.address("notes"))) == 1_100
    bucket.delete_many(paths[1:])
    assert list(bucket.list("notes")) == paths[:1]


def test_wrong_credentials_are_not_shown(bucket, datapipe, demo_crawl, tmp_path):
    wrong = {"AWS_ACCESS_KEY_ID": "wrong-key-id", "AWS_SECRET_ACCESS_KEY": "wrong-secret"}
    message = datapipe(
        "run", demo_crawl, "--store", bucket.address("store"), "--home", tmp_path, env=wrong, fails=True
    ).stderr
    assert "s3://datapipe/" in message and "wrong-" not in message


def test_errors_and_time_outs(bucket, datapipe, demo_crawl, undisturbed, tmp_path, serve, s3_server):
    random, seen, refuse_writes_after = Random(1), [], [60]

    def flaky(request):
        body, draw = request.rfile.read(int(request.headers.get("Content-Length", 0))), random.random()
        refuse_writes_after[0] -= request.command == "PUT"
        if request.command == "PUT" and refuse_writes_after[0] < 0:
            return request.reply(403)
        if draw < 0.03:
            seen.append(draw < 0.002)
            return time.sleep(2.5) if draw < 0.002 else request.reply(random.choice([500, 503]))
        server = http.client.HTTPConnection(urlsplit(s3_server["AWS_ENDPOINT_URL"]).netloc)
        server.request(request.command, request.path, body, dict(request.headers))
        answer = server.getresponse()
        headers = {
            name: value for name, value in answer.getheaders() if name not in ("Transfer-Encoding", "Connection")
        }
        return request.reply(answer.status, answer.read(), headers)

    run = ("run", upload(bucket, demo_crawl), "--store", bucket.address("store"), "--home", tmp_path, "--shards", 2)
    environment = {"AWS_ENDPOINT_URL": serve(flaky), "DATAPIPE_NETWORK_TIMEOUT": "2"}
    assert "Cannot write s3://" in datapipe(*run, env=environment, fails=True).stderr
    refuse_writes_after[0] = 10**6
    datapipe(*run, env=environment)
    assert set(seen) == {True, False} and datapipe.dataset(tmp_path) == undisturbed
