import http.client
import time
from random import Random
from urllib.parse import urlsplit

import pytest

from datapipe_assets.resources import object_store, s3_input
from datapipe_assets.resources.object_store import ObjectStore
from tests.samples import dataset_bytes


@pytest.fixture
def bucket(s3_server, monkeypatch, request):
    for name, value in s3_server.items():
        monkeypatch.setenv(name, value)
    yield ObjectStore(url=f"s3://datapipe/{request.node.name}")
    s3_input.connect.cache_clear()
    object_store._connect.cache_clear()


def upload(bucket, crawl):
    for path in crawl.iterdir():
        bucket.put(f"pages/{path.name}", path)
    return bucket.address("pages")


def leaks(home, bucket, secrets):
    stored = [bucket.get(path) for path in bucket.list("store")]
    local = [path.read_bytes() for path in home.rglob("*") if path.is_file()]
    return [secret for secret in secrets if any(secret.encode() in content for content in [*stored, *local])]


def test_inputs_store_and_dataset_on_s3(bucket, datapipe, demo_crawl, undisturbed, tmp_path, s3_server):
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


def test_listings_of_over_a_thousand_keys(bucket, pipeline):
    for number in range(1_100):
        bucket.put(f"notes/{number}.txt", b"Note %d." % number)
    assert len(bucket.list("notes")) == 1_100
    assert pipeline.add(bucket.address("notes")).run("extracted") == []
    assert pipeline.table("extracted")["text"].n_unique() == 1_100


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
    environment = {"AWS_ENDPOINT_URL": serve(flaky), "AWS_TIMEOUT": "2s"}
    assert "Cannot write s3://" in datapipe(*run, env=environment, fails=True).stderr
    refuse_writes_after[0] = 10**6
    datapipe(*run, env=environment)
    assert set(seen) == {True, False} and datapipe.dataset(tmp_path) == undisturbed
