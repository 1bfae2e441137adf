"""Against a loopback server that misbehaves in a given order."""

import io
import pickle
import socket
import struct
import time
import traceback
from random import Random

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from datapipe_assets.resources.errors import HostBlocked, InputMissing, ResourceError, TransientError
from datapipe_assets.resources.input_files import (
    absolute,
    forget_blocked_hosts,
    host_of_input,
    list_inputs,
    open_input,
    shown,
)
from deploy.services import free_port

BODY = Random(0).randbytes(200_000)
SIGNED = "?X-Amz-Expires=60&X-Amz-Signature=hunter2%2Fa+b%3D"


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The waits between tries are noted instead of taken."""
    noted = []
    monkeypatch.setattr(time, "sleep", noted.append)
    yield noted
    forget_blocked_hosts()


class Server:
    """Each request uses up one of `faults`: a status, a function that answers, or how the body breaks off."""

    def __init__(self, serve):
        self.faults, self.starts, self.paths = [], [], []
        self.body, self.headers, self.has_ranges = BODY, {"ETag": '"one"'}, True
        self.url = f"{serve(lambda request: self.answer(request))}/file"

    def answer(self, request):
        start = int(request.headers.get("Range", "bytes=0-")[6:-1])
        self.starts.append(start)
        self.paths.append(request.path)
        fault = self.faults.pop(0) if self.faults else None
        if callable(fault):
            return fault(request)
        if isinstance(fault, int):
            request.send_response(fault, f"No {request.path}")
            return request.end_headers()
        size, first = len(self.body), start if self.has_ranges else 0
        headers = self.headers | {"Content-Length": size - first}
        if first:
            headers["Content-Range"] = f"bytes {first}-{size - 1}/{size}"
        request.reply(206 if first else 200, self.body[first : start + 1000 if fault else None], headers)
        if fault == "stall":
            request.rfile.read(1)
        if fault == "reset":
            request.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            request.rfile.close()
            request.connection.close()
        return None


@pytest.fixture
def server(serve):
    return Server(serve)


def read(url):
    with open_input(url) as file:
        return file.read()


def test_back_pressure_gets_backoff_with_jitter_and_then_a_transient_error(server, waits):
    server.faults += [503] * 20
    with pytest.raises(TransientError, match="file cannot be read after 10 tries: HTTP 503"):
        read(server.url)
    least = [1, 2, 4, 8, 16, 32, 40, 40, 40]
    assert len(server.starts) == 10
    assert all(bound < wait <= 1.5 * bound for bound, wait in zip(least, waits, strict=True))


def test_retry_after_is_obeyed(server, waits):
    server.faults.append(lambda request: request.reply(429, headers={"Retry-After": 17}))
    assert read(server.url) == BODY and 17 <= waits[0] < 19


@pytest.mark.parametrize("headers", [{"ETag": '"one"'}, {"Last-Modified": "Mon, 01 Jan 2024 00:00:00 GMT"}, {}])
@pytest.mark.parametrize("has_ranges", [True, False])
def test_a_stream_that_moves_may_break_any_number_of_times(server, waits, headers, has_ranges):
    server.headers, server.has_ranges, server.faults = headers, has_ranges, ["break"] * 15
    assert read(server.url) == BODY
    assert server.starts == list(range(0, 16_000, 1000)) and all(1 <= wait <= 1.5 for wait in waits)


def test_a_stream_resumes_after_a_reset_or_a_stall(server, monkeypatch):
    monkeypatch.setenv("DATAPIPE_NETWORK_TIMEOUT", "0.3")
    server.faults += ["stall", "reset", lambda request: request.rfile.read(1)]
    assert read(server.url) == BODY and len(server.starts) >= 4


def test_a_body_of_unknown_length_resumes(server):
    chunked = b'HTTP/1.1 200 OK\r\nETag: "one"\r\nTransfer-Encoding: chunked\r\n\r\n10\r\n%b\r\n' % BODY[:16]
    server.faults.append(lambda request: request.wfile.write(chunked))
    assert read(server.url) == BODY and server.starts == [0, 16]


@pytest.mark.parametrize("change", [{"headers": {"ETag": '"two"'}}, {"body": BODY + b"more"}])
def test_a_file_that_changes_between_two_connections_is_refused(server, change):
    server.faults += ["break", lambda request: (vars(server).update(change), request.reply(503))]
    with pytest.raises(ResourceError, match="changed while it was being read"):
        read(server.url)


def test_another_range_than_was_asked_for_is_refused(server):
    later = server.headers | {"Content-Range": "bytes 5000-199999/200000"}
    server.faults += ["break", lambda request: request.reply(206, BODY[5000:], later)]
    with pytest.raises(ResourceError, match="another range"):
        read(server.url)


def test_a_failure_is_never_taken_for_the_end_of_the_file(server):
    server.faults += [400]
    with open_input(server.url) as file:
        with pytest.raises(ResourceError):
            file.read(1)
        assert file.read() == BODY


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=25)
@given(st.lists(st.tuples(st.integers(0, len(BODY)), st.booleans(), st.integers(0, 99_999)), max_size=4), st.booleans())
def test_it_seeks_and_reads_like_a_local_file(server, steps, has_ranges):
    server.has_ranges, server.faults = has_ranges, ["break", 503, "break"]
    with open_input(server.url) as remote:
        for position, from_end, count in steps:
            where = (position - len(BODY), io.SEEK_END) if from_end else (position,)
            assert remote.seek(*where) == position
            assert remote.read(count) == BODY[position : position + count]


@pytest.mark.parametrize("use", [read, list_inputs])
@pytest.mark.parametrize("status", [404, 410])
def test_a_missing_file(server, use, status):
    server.faults.append(status)
    with pytest.raises(InputMissing, match=f"file cannot be read: HTTP {status}"):
        use(server.url)


@pytest.mark.parametrize("use", [read, list_inputs])
def test_a_missing_local_file(tmp_path, use):
    with pytest.raises(InputMissing, match="gone"):
        use(str(tmp_path / "gone"))


def test_the_first_403_stops_every_request_to_that_host(server, serve):
    other = Server(serve)
    server.faults.append(403)
    other.faults.append(lambda request: request.reply(302, headers={"Location": server.url}))
    messages = set()
    for use, url in [(read, server.url), (read, f"{server.url}2"), (list_inputs, server.url), (read, other.url)]:
        with pytest.raises(HostBlocked) as refusal:
            use(url)
        sent_to_a_worker = pickle.loads(pickle.dumps(refusal.value))
        assert sent_to_a_worker.host == host_of_input(server.url)
        messages.add(str(sent_to_a_worker))
    assert len(server.starts) == len(messages) == 1 and "/file" not in messages.pop()
    assert read(other.url) == BODY
    forget_blocked_hosts()
    assert read(server.url) == BODY


@pytest.mark.parametrize("is_redirected", [False, True])
def test_a_403_on_a_signed_url_is_that_files_own(server, is_redirected):
    redirect = [lambda request: request.reply(302, headers={"Location": server.url + SIGNED})]
    server.faults += [*redirect * is_redirected, 403]
    with pytest.raises(ResourceError, match="signature may have expired"):
        read(server.url if is_redirected else server.url + SIGNED)
    assert read(server.url + SIGNED) == BODY and server.paths[-2:] == ["/file" + SIGNED] * 2


@pytest.mark.parametrize(
    "fault",
    [
        *(400, 401, 403, 404, 503),
        lambda request: request.wfile.write(request.path.encode()),
        lambda request: request.reply(302, headers={"Location": request.path}),
        lambda request: request.reply(302, headers={"Location": f"other://{request.path}"}),
    ],
)
def test_a_signature_is_in_no_message_or_log(server, fault, caplog):
    caplog.set_level("DEBUG")
    server.faults += [fault] * 20
    with pytest.raises(ResourceError, match="/file cannot be read") as failure:
        read(server.url + SIGNED)
    assert "hunter2" not in "".join(traceback.format_exception(failure.value)) + caplog.text


def test_a_host_that_never_answered_is_given_up_soon():
    with pytest.raises(TransientError, match=r"after 3 tries: .*refused"):
        list_inputs(f"http://127.0.0.1:{free_port()}/file{SIGNED}")


@pytest.mark.parametrize("url", ["http://[::1/a?sig=hunter2", "http://127.0.0.1:port/a?sig=hunter2", "http://?hunter2"])
def test_an_invalid_address_is_named_without_its_query(url):
    with pytest.raises(ResourceError) as failure:
        list_inputs(absolute(url))
    assert "hunter2" not in str(failure.value)


def test_an_address_with_credentials_is_refused_without_them():
    with pytest.raises(ResourceError, match=r"^http://127\.0\.0\.1/a\.warc is given with credentials"):
        absolute("http://user:hunter2@127.0.0.1/a.warc")


def test_hosts_and_shown_names():
    assert host_of_input("https://Data.Example.org:443/a?b=c/d") == "data.example.org"
    assert host_of_input("http://example.org:8080?a") == "example.org:8080"
    assert host_of_input("s3://bucket/a") is host_of_input("/data/a") is None
    assert shown("s3://bucket/why?#1@.txt") == "s3://bucket/why?#1@.txt"
