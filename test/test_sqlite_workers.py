"""flow_work(), the worker thread, and worker processes that share a file or are killed."""

import random
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager
from decimal import Decimal
from urllib.parse import urlsplit

import pytest

from flows import (ENDLESS_QUERY, NUMBERS, count, define, delay, edge, insert, node, numbers,
                   start_many)
from harness.database import Error
from harness.mock import Response
from harness.sqlite import EXTENSION
from harness.support import DEADLINE, ROOT, loads, wait_until

STATEMENTS_IN_A_SHIFT = 55  # roughly, for either half of the order flow

# Works until nothing is due. It kills itself in die(), or at the given statement if that is not 0.
WORKER = """
import itertools, os, signal, sqlite3, sys

def die():
    os.kill(os.getpid(), signal.SIGKILL)

path, extension, last = sys.argv[1:]
db = sqlite3.connect(path, timeout=15, isolation_level=None)
db.enable_load_extension(True)
db.load_extension(extension)
db.create_function("die", 0, die)
statements = itertools.count(1)
db.set_trace_callback(lambda sql: next(statements) == int(last) and die())
db.execute("SELECT flow_work(1)")
db.close()
"""


@contextmanager
def worker_process(db, last_statement=0):
    with subprocess.Popen([sys.executable, "-c", WORKER, db.path, EXTENSION,
                           str(last_statement)]) as process:
        try:
            yield process
        finally:
            process.kill()


def work_in_a_process(db, last_statement=0):
    with worker_process(db, last_statement) as process:
        return process.wait(DEADLINE)


def test_flow_work_serves_what_is_due_within_its_time_and_counts_it(lite):
    define(lite, "f", delay("a", "${input}"), delay("b", "${input}"))
    assert lite.call("flow_work") == 0
    now, far = (lite.call("flow_start", "f", wait) for wait in (0, "1 hour"))
    assert lite.call("flow_work") == 2
    soon = lite.call("flow_start", "f", "50ms")
    assert lite.call("flow_work", 60) == 2
    assert [lite.call("flow_status", each) for each in (now, soon, far)] == [
        "resolved", "resolved", "waiting"]


def test_flow_work_waits_for_its_requests(lite, mock):
    mock.on("/x", Response(delay=0.1))
    define(lite, "f", node("get", "http", url=f"{mock.url}/x"))
    instance = lite.call("flow_start", "f", {})
    assert lite.call("flow_work", 0) == 1
    assert lite.call("flow_status", instance) == "resolved"


def test_flow_work_refuses_a_transaction_and_restores_the_connection(lite):
    define(lite, "f", node("q", "sql", query="SELECT flow_work()"))
    with pytest.raises(Error, match="inside a transaction"):
        lite.call("flow_run", "f", {})
    with pytest.raises(Error, match="invalid_argument: .*seconds"):
        lite.call("flow_work", -1)
    lite.begin()
    with pytest.raises(Error, match="(?s)wrong_state: .*Commit first"):
        lite.call("flow_work")
    lite.sql("COMMIT")
    lite.call("flow_work")
    assert lite.value("PRAGMA synchronous") == 0


def test_flow_work_raises_when_it_cannot_write(lite):
    define(lite, "f", delay("d", 0))
    lite.call("flow_start", "f", {})
    lite.sql("PRAGMA query_only = ON")
    rescue = threading.Timer(5, lite.connection.interrupt)
    rescue.start()
    try:
        with pytest.raises(Error, match="read-?only"):
            lite.call("flow_work")
    finally:
        rescue.cancel()


@pytest.mark.settings(workers=0)
def test_no_job_is_served_while_workers_is_zero(lite):
    define(lite, "f", delay("d", 0))
    lite.call("flow_start", "f", {})
    assert lite.call("flow_work", 60) == 0
    assert "workers is 0" in lite.call("flow_health")["notices"][0]
    lite.set(workers=None)
    assert lite.call("flow_work") == 1


def test_an_interrupt_ends_flow_work_and_the_job_is_done_later(lite):
    calls = []

    def interrupt_at_first():
        calls.append(True)
        if len(calls) == 1:
            lite.connection.interrupt()
        return len(calls)

    lite.script(NUMBERS)
    lite.connection.create_function("interrupt_at_first", 0, interrupt_at_first)
    define(lite, "f", delay("d", 0), insert("save", "interrupt_at_first()"))
    instance = lite.call("flow_start", "f", {})
    with pytest.raises(Error, match="interrupted"):
        lite.call("flow_work")
    assert not lite.connection.in_transaction
    lite.call("flow_work")
    assert (lite.call("flow_status", instance), numbers(lite)) == ("resolved", [2])


def test_the_thread_starts_and_stops_once_and_ends_with_its_connection(lite):
    other = lite.connect()
    calls = ["flow_worker_stop", "flow_worker_start", "flow_worker_start", "flow_worker_stop",
             "flow_worker_start"]
    assert [other.call(function) for function in calls] == [0, 1, 0, 1, 1]
    assert lite.call("flow_health")["workers"] == 1
    other.connection.close()
    assert lite.call("flow_health")["workers"] == 0


def test_stopping_the_thread_ends_a_slow_query_and_keeps_its_job(lite):
    define(lite, "f", node("q", "sql", query=ENDLESS_QUERY, background=True))
    instance = lite.call("flow_start", "f", {})
    lite.call("flow_worker_start")
    wait_until(lambda: lite.call("flow_health")["running"])
    lite.call("flow_worker_stop")
    assert [job["status"] for job in lite.jobs(instance)] == ["pending"]


def test_a_second_worker_stands_by_and_takes_over(lite):
    define(lite, "f", delay("d", 0))
    other = lite.connect()
    lite.start_workers()
    other.start_workers()
    lite.stop_workers()
    assert lite.finished(lite.call("flow_start", "f", {}))["status"] == "resolved"


def test_the_application_can_write_while_a_request_is_out(lite, mock):
    written = threading.Event()
    mock.on("/x", lambda request: Response(body=written.wait(DEADLINE)))
    define(lite, "f", node("get", "http", url=f"{mock.url}/x"))
    lite.start_workers()
    instance = lite.call("flow_start", "f", {})
    mock.wait()
    lite.script(NUMBERS)
    written.set()
    assert lite.finished(instance)["output"]["body"] is True


def test_the_application_can_write_while_the_worker_always_has_work(lite):
    lite.script(NUMBERS)
    define(lite, "f", delay("d", 0), edges=[edge("d", "d")], start="d", history="errors")
    start_many(lite, "f", 200)
    lite.start_workers()
    for n in range(5):
        jobs = count(lite, "flow_jobs")
        wait_until(lambda: count(lite, "flow_jobs") > jobs)
        lite.sql("INSERT INTO t VALUES ($1)", n)
    assert numbers(lite) == list(range(5))


def test_a_worker_that_finds_the_database_locked_spends_no_attempt(lite, mock):
    locked = threading.Event()
    mock.on("/x", lambda request: Response(body=locked.wait(DEADLINE)))
    define(lite, "f", node("get", "http", url=f"{mock.url}/x"))
    instance = lite.call("flow_start", "f", {})
    worker = lite.connect()
    worker.sql("PRAGMA busy_timeout = 0")
    statements = []
    worker.connection.set_trace_callback(statements.append)
    thread = threading.Thread(target=worker.call, args=["flow_work"])
    thread.start()
    mock.wait()
    lite.begin()
    statements.clear()
    locked.set()
    try:
        wait_until(lambda: sum("BEGIN IMMEDIATE" in each for each in statements) > 4)
    finally:
        lite.sql("COMMIT")
        thread.join()
    assert [(job["status"], job["attempt"]) for job in lite.jobs(instance)] == [("resolved", 1)]
    assert len(mock.requests) == 1


@pytest.mark.parametrize("query, cause", [
    ("INSERT INTO t VALUES (${input})", "FOREIGN KEY"),
    ("INSERT OR ROLLBACK INTO t VALUES (nullif(${input}, 3))", "NOT NULL"),
], ids=["deferred foreign key", "OR ROLLBACK"])
def test_an_instance_that_cannot_commit_fails_alone(lite, query, cause):
    lite.script("""PRAGMA foreign_keys = ON; CREATE TABLE parents (n PRIMARY KEY);
        CREATE TABLE t (n NOT NULL REFERENCES parents DEFERRABLE INITIALLY DEFERRED);
        INSERT INTO parents VALUES (1), (2), (4), (5)""")
    define(lite, "f", delay("d", 0), node("save", "sql", query=query))
    start_many(lite, "f", 5)
    lite.start_workers()
    wait_until(lambda: not count(lite, "flow_instances WHERE status = 'waiting'"))
    assert numbers(lite) == [1, 2, 4, 5]
    [failed] = lite.view("SELECT input, error FROM flow_instances WHERE status <> 'resolved'")
    error = failed["error"]
    assert (failed["input"], error["code"], error["node"]) == (3, "commit_failed", "save")
    assert cause in error["message"]


def test_two_processes_on_one_file_do_each_job_once(lite, mock):
    lite.script(NUMBERS)
    mock.on("/x")
    define(lite, "f", node("post", "http", url=f"{mock.url}/x", body="${input}"),
           insert("save", "${input}"))
    start_many(lite, "f", 100)
    with worker_process(lite) as first, worker_process(lite) as second:
        assert (first.wait(DEADLINE), second.wait(DEADLINE)) == (0, 0)
    assert numbers(lite) == sorted(each.body for each in mock.requests) == list(range(1, 101))


def test_a_job_that_kills_three_workers_ends_in_an_error_and_the_others_go_on(lite):
    lite.script(NUMBERS)
    define(lite, "f", insert("save", "CASE ${input} WHEN 3 THEN die() ELSE ${input} END"))
    start_many(lite, "f", 5, '{"background": true}')
    assert [work_in_a_process(lite) for _ in range(4)] == [-signal.SIGKILL] * 3 + [0]
    assert numbers(lite) == [1, 2, 4, 5]
    [failed] = lite.view("SELECT input, error FROM flow_instances WHERE status <> 'resolved'")
    assert (failed["input"], failed["error"]["code"]) == (3, "worker_died")


@pytest.mark.settings(public_url="http://flowengine.invalid")
@pytest.mark.parametrize("seed", range(12))
def test_an_order_is_charged_and_saved_once_wherever_its_worker_is_killed(lite, mock, seed):
    example = ROOT / "examples/order"
    lite.script((example / "tables.sql").read_text())
    lite.call("flow_set_config", "payments_url", mock.url)
    lite.call("flow_set_secret", "payments_key", "s3cret")
    lite.call("flow_define", "order", loads((example / "order.json").read_text()))
    mock.on("POST /charges", Response(202))
    points = random.Random(seed)

    def work_with_a_crash():
        last_statement = points.randint(1, STATEMENTS_IN_A_SHIFT)
        assert work_in_a_process(lite, last_statement) in (-signal.SIGKILL, 0)
        lite.call("flow_work", 1)

    order = lite.call("flow_start", "order",
                      {"order": "A-1", "sku": "teapot", "qty": 3, "price": Decimal("19.99")},
                      {"background": True})
    work_with_a_crash()
    callback = urlsplit(mock.requests[0].body["callback"]).path
    assert lite.call("flow_request", {"path": callback, "body": {"payment": "p"}})["status"] == 202
    work_with_a_crash()
    lite.call("flow_resume", lite.pending_job(order, "approve"), {"by": "ana"})

    assert [step["node"] for step in lite.steps(order)] == [
        "total", "reserve", "charge", "paid", "cool_off", "approve", "save", "done"]
    assert (lite.value("SELECT qty FROM stock"), count(lite, "orders")) == (7, 1)
    assert len({(each.headers["idempotency-key"], each.raw) for each in mock.requests}) == 1
    assert lite.value("PRAGMA integrity_check") == "ok"
