"""Requests and callbacks that a scenario cannot describe, on both hosts."""

import gzip
import resource
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from http.client import parse_headers
from urllib.parse import urlencode

import pytest

from flows import count, define, edge, node, private, start_many, wait_for_all
from harness.mock import Mock, Response, send
from harness.support import DEADLINE, ROOT, dumps, wait_until

SECRET = "s3cret-token"


def outcome(db, value=None, name="f"):
    db.start_workers()
    return db.finished(db.call("flow_start", name, value))


@pytest.mark.settings(max_requests=8)
def test_requests_in_flight_are_capped_and_time_in_the_queue_is_not_timed(db, mock):
    """Together they take longer than the time-out of one."""
    places = threading.Semaphore(8)

    def answer(request):
        if not places.acquire(blocking=False):
            return Response(503)
        time.sleep(0.04)
        places.release()
        return Response()

    mock.on("/x", answer)
    define(db, "f", node("post", "http", url=f"{mock.url}/x", body="${input}", timeout="1.5s"))
    start_many(db, "f", 320)
    db.start_workers()
    wait_until(lambda: not count(db, "flow_instances WHERE status = 'waiting'"))
    assert count(db, "flow_instances WHERE status = 'resolved'") == 320
    assert sorted(request.body for request in mock.requests) == list(range(1, 321))
    assert len({request.headers["idempotency-key"] for request in mock.requests}) == 320


@contextmanager
def open_file_limit(limit):
    """Processes that are started in the block keep the limit."""
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (limit, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, before)


def send_thousands(db, mock, start_workers):
    """The default of max_requests is above the file limit, which must therefore hold them back."""
    mock.on("/x", Response(delay=0.02))
    define(db, "f", node("post", "http", url=f"{mock.url}/x", body="${input}", timeout="2s"))
    start_many(db, "f", 5000)
    with open_file_limit(128):
        start_workers()
    statuses = wait_for_all(db, 90)
    assert statuses == {"resolved": 5000}, db.value("SELECT error FROM flow_instances"
                                                    " WHERE error IS NOT NULL LIMIT 1")
    assert sorted(request.body for request in mock.requests) == list(range(1, 5001))


def test_thousands_of_requests_from_one_transaction_succeed_with_few_files(cluster, pg, mock):
    def restart():
        cluster.restart()
        pg.reconnect()
        pg.start_workers()

    pg.stop_workers()
    send_thousands(pg, mock, restart)


def test_thousands_of_requests_succeed_in_a_sqlite_worker_with_few_files(lite, mock):
    program = ("import sys; from harness.sqlite import SQLite;"
               " db = SQLite(sys.argv[1]); db.start_workers(); sys.stdin.read(); db.close()")
    with ExitStack() as stack:
        send_thousands(lite, mock, lambda: stack.enter_context(subprocess.Popen(
            [sys.executable, "-c", program, lite.path], cwd=ROOT / "test", stdin=subprocess.PIPE)))


@pytest.mark.settings(max_requests=8)
def test_a_flow_whose_server_hangs_leaves_room_for_others(db, mock):
    mock.on("/slow", Response(delay=60))
    mock.on("/quick")
    define(db, "slow", node("get", "http", url=f"{mock.url}/slow"))
    define(db, "f", node("get", "http", url=f"{mock.url}/quick"))
    start_many(db, "slow", 30)
    db.start_workers()
    mock.wait()
    assert outcome(db)["status"] == "resolved"


def test_large_bodies_arrive_byte_for_byte_both_ways(db, mock):
    mock.on("/echo", lambda request: Response(body=request.raw))
    define(db, "f", node("post", "http", url=f"{mock.url}/echo", body="${input}",
                         headers={"Content-Type": "text/plain"}))
    for lines in 100, 10_000, 400_000:
        text = "".join(f'{n}é"🙂\n' for n in range(lines))
        intact = outcome(db, text)["output"]["body"] == text
        assert intact and mock.requests[-1].raw == text.encode()


def read_slowly(server):
    """Take one request in small pieces, with pauses, and return its body."""
    connection, _ = server.accept()
    connection.settimeout(DEADLINE)
    with connection, connection.makefile("rb") as stream:
        stream.readline()
        length = int(parse_headers(stream)["content-length"])
        body = bytearray()
        while piece := stream.read(min(length - len(body), max(100, length // 100))):
            body += piece
            time.sleep(0.003)
        connection.sendall(b"HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n")
    return body


@pytest.mark.settings(http_allow="127.0.0.1")
def test_bodies_reach_a_slow_reader_byte_for_byte(db):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 65536)
        server.settimeout(DEADLINE)
        define(db, "f", node("post", "http", url=f"http://127.0.0.1:{server.getsockname()[1]}/",
                             body="${input}", headers={"Content-Type": "text/plain"}))
        db.start_workers()
        for lines in 100, 10_000, 400_000:
            text = "".join(f'{n}é"🙂\n' for n in range(lines))
            instance = db.call("flow_start", "f", text)
            intact = read_slowly(server) == text.encode()
            assert intact and db.finished(instance)["output"]["status"] == 204


def chunked(data):
    return Response(body=b"%x\r\n%s\r\n0\r\n\r\n" % (len(data), data),
                    headers={"transfer-encoding": "chunked"})


def compressed(data):
    return Response(body=gzip.compress(data), headers={"content-encoding": "gzip"})


@pytest.mark.settings(max_value_bytes=10_000)
@pytest.mark.parametrize("respond", [lambda data: Response(body=data), chunked, compressed],
                         ids=["plain", "chunked", "compressed"])
def test_a_response_past_the_limit_fails_its_job_only(db, mock, respond):
    mock.on("/x", respond(b"x" * 5_000_000), respond(b"small"))
    define(db, "f", node("get", "http", url=f"{mock.url}/x"))
    error = outcome(db)["error"]
    assert outcome(db)["output"]["body"] == "small"
    assert (error["code"], error["node"]) == ("limit_exceeded", "get")
    assert "max_value_bytes" in error.get("hint", "")


@pytest.mark.settings(max_value_bytes=10_000)
@pytest.mark.parametrize("status, body", [(200, b"\x01" * 9000), (500, b"\x01" * 9000),
                                          (200, b"[" * 100 + b"]" * 100)],
                         ids=["escaped", "escaped error", "nested"])
def test_a_response_that_outgrows_the_limit_when_stored_can_be_handled(db, mock, status, body):
    kind = "application/json" if body.startswith(b"[") else "text/plain"
    mock.on("/x", Response(status, body, {"content-type": kind}))
    define(db, "f", node("get", "http", url=f"{mock.url}/x"), node("w", "wait"),
           node("o", "output", value="${nodes.get.node}"),
           edges=[edge("get", "w", "error"), edge("w", "o")])
    db.start_workers()
    instance = db.call("flow_start", "f", {})
    db.call("flow_resume", db.pending_job(instance, "w"), {})
    assert db.call("flow_output", instance) == "get"


def test_a_response_is_decoded_by_its_charset_and_other_bytes_are_an_error(db, mock):
    mock.on("/x", Response(body=b"caf\xe9", headers={"content-type": "text/plain; charset=latin1"}),
            Response(body=b"\xef\xbb\xbf[1]", headers={"content-type": "application/json"}),
            Response(body=b"\x89PNG\0\xff", headers={"content-type": "image/png"}))
    define(db, "f", node("get", "http", url=f"{mock.url}/x"))
    assert outcome(db)["output"]["body"] == "café"
    assert outcome(db)["output"]["body"] == [1]
    assert outcome(db)["error"]["code"] == "invalid_response"


@pytest.mark.parametrize("status, body", [(302, None), (307, None), (303, "${secrets.key}"),
                                          (307, "${secrets.key}")])
def test_a_redirect_to_another_origin_is_not_given_the_secret(db, mock, status, body):
    db.call("flow_set_secret", "key", SECRET)
    define(db, "f", node("get", "http", url=f"{mock.url}/x", query={"key": "${secrets.key}"},
                         headers={"X-Api-Key": "${secrets.key}"}, body=body))
    with Mock() as elsewhere:
        elsewhere.on("/y")
        mock.on("/x", Response(status, SECRET, {"location": f"{elsewhere.url}/y"}))
        instance = outcome(db)
    is_followed = not (status == 307 and body)
    assert instance["status"] == ("resolved" if is_followed else "failed")
    assert len(elsewhere.requests) == is_followed
    assert SECRET in repr(mock.requests)
    assert SECRET not in repr([elsewhere.requests, instance, db.steps(instance["id"])])
    if db.host == "postgres":
        assert SECRET not in db.cluster.new_log()


@pytest.mark.parametrize("credentials, echo, masked", [
    ("ana:${secrets.key}@", lambda request: request.headers["authorization"], "Basic [secret]"),
    ("", lambda request: urlencode(request.query), "key=[secret]"),
], ids=["basic", "plus"])
def test_a_secret_echoed_in_another_spelling_is_masked(db, mock, credentials, echo, masked):
    db.call("flow_set_secret", "key", "s3cret" if credentials else "s3 cret")
    mock.on("/x", lambda request: Response(body=echo(request)))
    define(db, "f", node("get", "http", url=f"http://{credentials}127.0.0.1:{mock.server_port}/x",
                         query={"key": "${secrets.key}"}))
    assert outcome(db)["output"]["body"] == masked


def test_a_redirect_is_checked_against_http_allow(open_database, host, mock):
    db = open_database(host, http_allow="localhost")
    mock.on("/x", Response(302, headers={"location": f"{mock.url}/y"}))
    define(db, "f", node("get", "http", url=f"http://localhost:{mock.server_port}/x"))
    assert outcome(db)["error"]["code"] == "address_refused"
    assert [request.path for request in mock.requests] == ["/x"]


def test_a_callback_that_comes_before_the_response_is_kept(db, mock):
    def call_back_first(request):
        return Response(body=[send(request.body, n).status for n in (1, 2)])

    mock.on("/x", call_back_first)
    define(db, "f", node("post", "http", url=f"{mock.url}/x", body="${callback_url('hook')}"),
           node("hook", "webhook"),
           node("o", "output", value="${[nodes.post.body, nodes.hook.body]}"))
    db.listen()
    assert outcome(db)["output"] == [[202, 200], 1]


def test_the_response_to_a_canceled_request_changes_nothing(db, mock):
    canceled = threading.Event()
    mock.on("/x", lambda request: Response(body=canceled.wait(DEADLINE)))
    define(db, "f", node("get", "http", url=f"{mock.url}/x"), node("o", "output", value=1))
    db.start_workers()
    instance = db.call("flow_start", "f", {})
    mock.wait()
    assert db.call("flow_cancel", instance)
    canceled.set()
    assert outcome(db)["status"] == "resolved"
    assert [(step["node"], step["status"]) for step in db.steps(instance)] == [("get", "canceled")]


def test_a_request_cut_off_by_a_stop_is_repeated_with_its_key(db, mock):
    """An orderly stop does not count against the job, however often it happens."""
    stops = 4 if db.host == "sqlite" else 1  # each takes PostgreSQL a second
    mock.on("/x", *[Response(delay=60)] * stops, Response())
    define(db, "f", node("get", "http", url=f"{mock.url}/x"))
    instance = db.call("flow_start", "f", {})
    for sent in range(1, stops + 1):
        db.start_workers()
        mock.wait(sent)
        db.stop_workers()
    db.start_workers()
    assert db.finished(instance)["status"] == "resolved"
    assert len({request.headers["idempotency-key"] for request in mock.requests}) == 1


def test_equal_ids_in_two_databases_have_different_keys_and_urls(open_database, host, mock):
    mock.on("/x")
    ids = set()
    for _ in range(2):
        db = open_database(host, public_url="http://flowengine.invalid")
        define(db, "f", node("post", "http", url=f"{mock.url}/x", body="${callback_url('hook')}"),
               node("e", "end"), node("hook", "webhook"))
        ids.add(outcome(db)["id"])
    first, second = mock.requests
    assert len(ids) == 1
    assert first.body != second.body
    assert first.headers["idempotency-key"] != second.headers["idempotency-key"]


@pytest.mark.settings(max_value_bytes=2000)
def test_a_callback_that_cannot_be_stored_is_refused_and_the_url_stays_open(db):
    define(db, "f", node("url", "output", value="${callback_url('hook')}"), node("hook", "webhook"))
    db.listen()
    instance = db.call("flow_start", "f", {})
    url = db.call("flow_output", instance)
    bodies = {dumps("x" * 5000).encode(): 413, b"[1e999, 1e999, 1e999]": 413, b'"\\u0000"': 400,
              b'"\xff"': 400, b"{}": 202}
    for body, status in bodies.items():
        assert send(url, body, headers={"content-type": "application/json"}).status == status
    assert db.steps(instance)[-1]["output"]["body"] == {}


@pytest.mark.settings(max_value_bytes=2000)
def test_raising_the_limit_on_values_reaches_a_running_listener(db):
    define(db, "f", node("url", "output", value="${callback_url('hook')}"), node("hook", "webhook"))
    db.listen()
    instance = db.call("flow_start", "f", {})
    url, body = db.call("flow_output", instance), {"text": "x" * 5000}
    assert send(url, body).status == 413
    db.set(max_value_bytes=20_000)

    def is_accepted():
        with suppress(OSError):  # the listener closes for a moment
            return send(url, body).status == 202

    wait_until(is_accepted, what="the listener to take a larger call")
    assert db.steps(instance)[-1]["output"]["body"] == body


def test_a_request_with_a_secret_does_not_copy_the_input_into_its_job(db, mock):
    db.stop_workers()
    db.call("flow_set_secret", "key", "sesame123")
    define(db, "f", node("get", "http", url=mock.url + "/${input.shop}",
                         headers={"Authorization": "Bearer ${secrets.key}"}))
    db.call("flow_start", "f", {"shop": "a", "items": list(range(10_000))})
    assert db.value(f"SELECT length(state) FROM {private(db, 'jobs')} WHERE node = 'get'") < 1000
