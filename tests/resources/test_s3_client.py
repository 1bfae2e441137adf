"""Settings, odd keys and faults, against a small S3 on loopback. tests/services/test_s3.py uses a real one."""

import io
import os
import re
import time
from urllib.parse import parse_qs, quote, unquote

import polars as pl
import pytest

from datapipe_assets.resources.errors import InputMissing, ResourceError, TransientError
from datapipe_assets.resources.input_files import list_inputs, open_input
from datapipe_assets.resources.object_store import ObjectStore
from tests.aws_settings import without_aws_settings

STORE = ObjectStore(url="s3://bucket/store")


class SmallS3:
    """Takes keys as they are, like Amazon's. SeaweedFS cleans them up as paths."""

    def __init__(self, serve, objects=None, region=None):
        self.objects, self.region = objects or {}, region
        self.faults = []
        """Each request first uses up one of these functions, which answers it instead."""
        self.signers = set()
        """The key, region and session token of each request that was accepted."""
        self.denies = lambda request: False
        self.url = serve(lambda request: (self.faults.pop(0) if self.faults else self.answer)(request))

    def answer(self, request):
        signed = re.search(r"Credential=([^/]+)/\d+/([^/]+)/", request.headers.get("Authorization", ""))
        signer, region = signed.groups() if signed else (None, None)
        if self.region not in (None, region):
            return refuse(request, 301, "PermanentRedirect", headers={"x-amz-bucket-region": self.region})
        if self.denies(request):
            return refuse(request, 403, "AccessDenied", f"{signer} may not.")
        self.signers.add((signer, region, request.headers.get("x-amz-security-token") or None))
        path, _, query = request.path.partition("?")
        key = unquote(path).removeprefix("/bucket").removeprefix("/")
        if not key:
            return self.list(request, parse_qs(query).get("prefix", [""])[0])
        if request.command == "PUT":
            self.objects[key] = request.rfile.read(int(request.headers["Content-Length"]))
            return request.reply(200, headers={"ETag": '"e"'})
        if key not in self.objects:
            return refuse(request, 404, "NoSuchKey")
        return self.read(request, key)

    def read(self, request, key, most=None):
        body, size = self.objects[key], len(self.objects[key])
        headers = {"ETag": '"e"', "Last-Modified": "Mon, 01 Jan 2024 00:00:00 GMT"}
        if wanted := request.headers.get("Range"):
            first, last = wanted[6:].split("-")
            start = int(first) if first else max(size - int(last), 0)
            body = body[start : int(last) + 1 if first and last else None]
            headers["Content-Range"] = f"bytes {start}-{start + len(body) - 1}/{size}"
        headers |= {"Content-Length": len(body)}
        request.reply(206 if wanted else 200, b"" if request.command == "HEAD" else body[:most], headers)

    def list(self, request, prefix):
        entries = "".join(
            f'<Contents><Key>{quote(key)}</Key><Size>{len(body)}</Size><ETag>"e"</ETag>'
            "<LastModified>2024-01-01T00:00:00Z</LastModified></Contents>"
            for key, body in self.objects.items()
            if key.startswith(prefix)
        )
        listing = f"<ListBucketResult><EncodingType>url</EncodingType>{entries}</ListBucketResult>"
        request.reply(200, listing.encode(), {"x-amz-bucket-region": self.region or ""})


def refuse(request, status, code, message="No.", headers=None):
    request.rfile.read(int(request.headers.get("Content-Length", 0)))
    request.reply(status, f"<Error><Code>{code}</Code><Message>{message}</Message></Error>".encode(), headers)


@pytest.fixture(autouse=True)
def environment(tmp_path):
    with without_aws_settings(tmp_path) as variables:
        yield variables


@pytest.fixture
def s3(serve, environment, monkeypatch):
    """The server that the `AWS_*` variables name."""
    server = SmallS3(serve)
    monkeypatch.setattr(time, "sleep", lambda seconds: None)
    environment.update(AWS_ENDPOINT_URL=server.url, AWS_ACCESS_KEY_ID="shared-key", AWS_SECRET_ACCESS_KEY="hunter2")
    return server


def parquet():
    pl.DataFrame({"n": [1, 2]}).write_parquet(content := io.BytesIO())
    return content.getvalue()


def total(url, options):
    return pl.scan_parquet(url, storage_options=options, credential_provider=None).collect()["n"].sum()


def use_store():
    STORE.put("t.parquet", parquet())
    assert total(STORE.address("t.parquet"), STORE.client_options()) == 3


def read(location):
    with open_input(location) as file:
        return file.read()


def test_every_key_is_listed_and_can_be_read(s3):
    names = ["a.txt", "/b.txt", "c//d.txt", "e/../f.txt", "./g.txt", "h?i#j%20+ k.txt", "l\x01\n\\.txt", "中文", "m/"]
    s3.objects = {f"in/{name}": name.encode() for name in names}
    s3.objects |= {"in": b"", "in/": b"", "in/c/": b"", "in/.git/config": b"hidden", "inner/x.txt": b"beside"}
    files = list_inputs("s3://bucket/in")
    assert [file.name for file in files] == sorted(names)
    for file in files:
        assert read(file.location) == read(f"s3://bucket/in/{file.name}") == file.name.encode()
    assert set(ObjectStore(url="s3://bucket").list("in")) == {f"in/{name}" for name in [*names, ".git/config"]}
    assert len(list_inputs("s3://bucket")) == len(names) + 2


def test_an_object_does_not_hide_those_below_its_key(s3):
    s3.objects = {"a.jsonl": b"one", "a.jsonl/part.jsonl": b"two"}
    assert [read(file.location) for file in list_inputs("s3://bucket/a.jsonl")] == [b"one", b"two"]


def test_credentials_need_to_allow_only_what_is_read(s3):
    s3.objects = {"in/a.txt": b"text"}
    s3.denies = lambda request: request.path == "/bucket/in"
    assert len(list_inputs("s3://bucket/in")) == 1
    s3.denies = lambda request: "list-type" in request.path
    assert len(list_inputs("s3://bucket/in/a.txt")) == 1
    with pytest.raises(ResourceError, match=r"s3://bucket/in cannot be read: \*\*\* may not \(AccessDenied\)"):
        list_inputs("s3://bucket/in")


def test_a_profile_gives_keys_region_and_endpoint(serve, environment, tmp_path):
    server = SmallS3(serve)
    (tmp_path / "config").write_text(f"[profile lab]\nregion = eu-north-1\nendpoint_url = {server.url}\n")
    (tmp_path / "credentials").write_text("[lab]\naws_access_key_id = lab-key\naws_secret_access_key = s\n")
    environment["AWS_PROFILE"] = "lab"
    use_store()
    assert read(STORE.address("t.parquet")) == parquet()
    assert server.signers == {("lab-key", "eu-north-1", None)}


def test_input_and_store_each_have_their_own_settings(s3, serve, tmp_path):
    inputs, store = SmallS3(serve, {"t.parquet": parquet()}), SmallS3(serve)
    (tmp_path / "config").write_text(
        "[profile lab]\nregion = eu-north-1\nservices = lab\naws_access_key_id = lab-key\naws_secret_access_key = s\n"
        f"[services lab]\ns3 =\n  endpoint_url = {store.url}\n"
    )
    own = {"ENDPOINT_URL": inputs.url, "REGION": "ap-east-1", "ACCESS_KEY_ID": "input-key", "SECRET_ACCESS_KEY": "s"}
    os.environ.update({f"DATAPIPE_INPUT_{name}": value for name, value in own.items()}, DATAPIPE_STORE_PROFILE="lab")
    os.environ.update(AWS_REGION="us-west-2", AWS_SESSION_TOKEN="shared-token", AWS_ENDPOINT_URL_S3=s3.url)
    use_store()
    (file,) = list_inputs("s3://bucket/t.parquet")
    assert read(file.location) == parquet()
    assert inputs.signers == {("input-key", "ap-east-1", None)}
    assert store.signers == {("lab-key", "eu-north-1", None)} and not s3.signers


def test_a_public_input_beside_a_private_store(s3):
    os.environ.update(DATAPIPE_INPUT_SKIP_SIGNATURE="true", AWS_REGION="us-west-2", AWS_SESSION_TOKEN="token")
    use_store()
    assert s3.signers == {("shared-key", "us-west-2", "token")}
    s3.signers.clear()
    assert read(STORE.address("t.parquet")) == parquet() and s3.signers == {(None, None, None)}
    os.environ["DATAPIPE_STORE_SKIP_SIGNATURE"] = "true"
    use_store()
    assert s3.signers == {(None, None, None)}


def test_a_buckets_region_is_found(s3):
    s3.region = "sa-east-1"
    use_store()
    assert read(STORE.address("t.parquet")) == parquet() and s3.signers == {("shared-key", "sa-east-1", None)}


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"AWS_ACCESS_KEY_ID": ""}, "there are no credentials"),
        ({"DATAPIPE_STORE_PROFILE": "typo"}, r"profile \(typo\) could not be found"),
        ({"DATAPIPE_STORE_ACCESS_KEY_ID": "key"}, "set both"),
        ({"DATAPIPE_STORE_ENDPOINT_URL": "127.0.0.1"}, "Invalid endpoint"),
        ({"DATAPIPE_NETWORK_TIMEOUT": "soon"}, "number of seconds"),
    ],
)
def test_a_wrong_setting_is_named(s3, variables, message):
    os.environ.update(variables)
    with pytest.raises(ResourceError, match=message):
        STORE.get("a")


@pytest.mark.parametrize(
    ("status", "code", "from_input", "from_store"),
    [
        (404, "NoSuchKey", InputMissing, FileNotFoundError),
        (404, "NoSuchBucket", InputMissing, ResourceError),
        (400, "ExpiredToken", ResourceError, ResourceError),
        (503, "SlowDown", TransientError, TransientError),
    ],
)
def test_errors_are_typed(s3, status, code, from_input, from_store):
    s3.faults += [lambda request: refuse(request, status, code)] * 20
    for kind, use in [(from_input, lambda: read(STORE.address("a"))), (from_store, lambda: STORE.get("a"))]:
        with pytest.raises(kind, match=f"s3://bucket/store/a.*{code}") as failure:
            use()
        assert failure.type is kind


def test_a_broken_download_resumes(s3):
    body = s3.objects["store/a"] = os.urandom(400_000)
    for use, expected in [
        (lambda: read(STORE.address("a")), body),
        (lambda: STORE.get("a"), body),
        (lambda: STORE.get_range("a", 7, 300_000)[0], body[7:300_000]),
    ]:
        s3.faults += [lambda request: s3.read(request, "store/a", most=70_000)] * 3
        assert use() == expected and not s3.faults


def test_a_key_that_a_bulk_delete_leaves_is_an_error(s3):
    def answer(request):
        request.rfile.read(int(request.headers["Content-Length"]))
        left = b"<DeleteResult><Error><Key>store/b</Key><Code>AccessDenied</Code></Error></DeleteResult>"
        request.reply(200 if request.headers["Content-MD5"] else 400, left)

    s3.faults.append(answer)
    with pytest.raises(ResourceError, match="Cannot delete s3://bucket/store/b: AccessDenied"):
        STORE.delete_many(["a", "b"])
