"""An operator's calls that race the work that they control."""

import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from flows import (NUMBERS, count, define, delay, edge, insert, node, numbers, private, start,
                   together, wait_for_all, wait_until_blocked_by)
from harness.database import Error
from harness.mock import Response
from harness.support import DEADLINE, wait_until

TABLES = ["flows", "definitions", "instances", "keys", "history", "parts", "letters", "jobs",
          "assignments"]


def code_of(function, *arguments):
    """The code of the error that a call raises, or None."""
    try:
        function(*arguments)
    except Error as error:
        return error.code or str(error)


@pytest.mark.parametrize("answered", ["while paused", "after the pause"])
def test_a_request_in_flight_when_its_instance_is_paused_is_sent_once(db, mock, answered):
    may_answer = threading.Event()
    mock.on("/x", lambda request: Response(body=may_answer.wait(DEADLINE)))
    db.start_workers()
    instance = start(db, "f", node("get", "http", url=f"{mock.url}/x"),
                     node("o", "output", value="${nodes.get.body}"))
    mock.wait()
    assert db.call("flow_pause", instance)
    if answered == "while paused":
        may_answer.set()
        wait_until(lambda: db.steps(instance)[0]["status"] == "resolved")
        assert db.call("flow_status", instance) == "paused"
    assert db.call("flow_unpause", instance)
    db.finished(start(db, "tick", delay("d", "20ms")))
    may_answer.set()
    assert db.finished(instance)["output"] is True
    assert len(mock.requests) == 1


def test_pausing_a_busy_instance_again_and_again_loses_and_repeats_nothing(db):
    db.script(NUMBERS)
    define(db, "f", node("l", "loop", over="300", concurrency=4), delay("d", "1ms"),
           insert("save", "${index}", background=True, limit=2),
           edges=[edge("l", "d", "branch"), edge("d", "save")])
    db.start_workers()
    instance = db.call("flow_start", "f", {})
    under_way = 2 if db.host == "postgres" else 0  # on SQLite a pause waits for the statement
    for _ in range(30):
        if not db.call("flow_pause", instance):
            break
        written = count(db, "t")
        db.finished(start(db, "tick", delay("d", "3ms")))
        assert count(db, "t") <= written + under_way
        assert db.call("flow_unpause", instance)
        wait_until(lambda: count(db, "t") > written or written == 300)
    assert db.finished(instance)["status"] == "resolved"
    assert numbers(db) == list(range(300))


def test_a_dropped_flow_leaves_no_row(db):
    define(db, "f", node("m", "manual", assignees="ana"), node("w", "wait"))
    instance = db.call("flow_start", "f", "x" * 100_000, {"key": "k"})
    db.call("flow_signal", instance, "unread", 1, "id")
    db.call("flow_answer", db.pending_job(instance, "m"), "ana", False)
    assert all(count(db, private(db, table)) for table in TABLES)
    db.call("flow_drop", "f")
    assert [table for table in TABLES if count(db, private(db, table))] == []


def test_of_a_drop_and_a_start_that_race_one_is_refused(db):
    starter = db.connect()
    for _ in range(60):
        define(db, "f", node("w", "wait"))
        codes = together(partial(code_of, db.call, "flow_drop", "f"),
                         partial(code_of, starter.call, "flow_start", "f", {}))
        assert codes in ([None, "unknown_flow"], ["wrong_state", None])
        assert count(db, private(db, "instances")) == (codes[1] is None)
        if codes[1] is None:
            db.sql("SELECT flow_cancel(id) FROM flow_instances")
            db.call("flow_drop", "f")


@pytest.mark.parametrize("first, second, refusal", [
    ("flow_start", "flow_drop", "wrong_state"),
    ("flow_drop", "flow_start", "unknown_flow"),
    ("flow_retry", "flow_drop", "wrong_state"),
    ("flow_drop", "flow_retry", "unknown_instance"),
    ("flow_drop", "flow_drop", "unknown_flow"),
    ("flow_drop", "flow_disable", "unknown_flow"),
])
def test_a_call_that_waits_for_another_sees_what_that_did(pg, first, second, refusal):
    failed = start(pg, "f", node("w", "wait"))
    pg.call("flow_fail", pg.pending_job(failed, "w"))
    other = pg.connect()
    pg.begin()
    pg.call(first, failed if first == "flow_retry" else "f")
    with ThreadPoolExecutor() as pool:
        code = pool.submit(code_of, other.call, second, failed if second == "flow_retry" else "f")
        try:
            wait_until_blocked_by(pg)
        finally:
            pg.sql("COMMIT")
    assert code.result() == refusal
    assert count(pg, "_flowengine.instances") == count(pg, "flow_instances")
    assert count(pg, "_flowengine.flows") == count(pg, "flow_definitions")


def test_an_old_snapshot_cannot_start_a_flow_that_was_dropped(pg):
    define(pg, "f", node("w", "wait"))
    stale = pg.connect()
    stale.sql("BEGIN ISOLATION LEVEL REPEATABLE READ")
    stale.sql("SELECT 1")
    pg.call("flow_drop", "f")
    code = code_of(stale.call, "flow_start", "f", {})
    stale.sql("COMMIT")
    assert count(pg, "_flowengine.instances") == 0
    assert code == "unknown_flow" or code.startswith("40001")


def test_an_old_snapshot_cannot_drop_a_flow(pg):
    define(pg, "f", node("w", "wait"))
    pg.sql("BEGIN ISOLATION LEVEL REPEATABLE READ")
    with pytest.raises(Error, match="READ COMMITTED"):
        pg.call("flow_drop", "f")


def test_a_flow_that_is_dropped_and_defined_again_runs_its_new_graph_on_workers(db):
    db.script(NUMBERS)
    db.start_workers()
    for n in range(5):
        start(db, "f", delay("d", 0), insert("save", n))
        assert wait_for_all(db) == {"resolved": 1}
        db.call("flow_drop", "f")
    assert numbers(db) == list(range(5))
