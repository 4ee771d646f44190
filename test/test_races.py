"""Calls that race, and calls that are interrupted, on both hosts."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from flows import (ENDLESS_QUERY, NUMBERS, count, define, delay, edge, insert, node, numbers,
                   start_many, together)
from harness.database import Error
from harness.mock import send
from harness.support import wait_until


def test_of_a_result_a_failure_a_cancel_and_a_time_out_exactly_one_wins(db):
    db.script(NUMBERS)
    define(db, "f", node("w", "wait", timeout="${input}"), insert("result", 1),
           insert("failure", 2), insert("late", 3),
           edges=[edge("w", "result"), edge("w", "failure", "error"), edge("w", "late", "timeout")])
    resumer, failer, canceler = db.connect(), db.connect(), db.connect()
    db.start_workers()
    outcomes = {
        (True, False, False): (["w:resolved", "result:resolved"], [1]),
        (False, True, False): (["w:failed", "failure:resolved"], [2]),
        (False, False, True): (["w:canceled"], []),
        (False, False, False): (["w:timed_out", "late:resolved"], [3]),
    }
    written = []
    for attempt in range(60):
        instance = db.call("flow_start", "f", attempt % 6 / 1000)
        job = db.jobs(instance)[0]["id"]
        won = together(partial(resumer.call, "flow_resume", job, {}),
                       partial(failer.call, "flow_fail", job, {}),
                       partial(canceler.call, "flow_cancel", instance))
        steps, rows = outcomes[tuple(won)]
        assert [f"{step['node']}:{step['status']}" for step in db.steps(instance)] == steps
        written += rows
    db.stop_workers()
    assert numbers(db) == sorted(written)


def test_racing_starts_with_one_key_make_one_instance(db):
    db.script(NUMBERS)
    define(db, "f", insert("save", "${input}"), node("w", "wait"))
    clients = [db.connect() for _ in range(4)]
    for key in range(25):
        ids = together(*(partial(each.call, "flow_start", "f", key, {"key": key})
                         for each in clients))
        assert ids == [db.call("flow_find", "f", str(key))] * 4
    assert numbers(db) == list(range(25))
    assert count(db, "flow_jobs") == 25


@pytest.mark.parametrize("ending, winner", [("COMMIT", 1), ("ROLLBACK", 2)])
@pytest.mark.parametrize("call", ["flow_start", "flow_resume"])
def test_the_second_caller_wins_only_if_the_first_rolls_back(db, call, ending, winner):
    db.script(NUMBERS)
    define(db, "keyed", insert("save", "${input}"))
    define(db, "waits", node("w", "wait"), insert("save", "${nodes.w}"))
    job = db.pending_job(db.call("flow_start", "waits", {}), "w")
    other = db.connect()

    def attempt(client, n):
        arguments = (job, n) if call == "flow_resume" else ("keyed", n, {"key": "k"})
        client.call(call, *arguments)

    db.begin()
    attempt(db, 1)
    with ThreadPoolExecutor() as pool:
        second = pool.submit(attempt, other, 2)
        if db.host == "postgres":
            wait_until(lambda: count(db, "pg_locks WHERE pg_backend_pid()"
                                         " = ANY (pg_blocking_pids(pid))"))
        db.sql(ending)
        second.result()
    assert numbers(db) == [winner]


def test_racing_definitions_get_a_version_each(db):
    clients = [db.connect() for _ in range(4)]
    versions = together(*(partial(define, each, "f", node("o", "output", value=n))
                          for n, each in enumerate(clients)))
    assert sorted(versions) == [1, 2, 3, 4]
    assert together(*(partial(define, each, "f", node("w", "wait")) for each in clients)) == [5] * 4


def test_callbacks_that_race_each_other_and_the_start_of_the_wait_are_used_once(db):
    define(db, "f", node("url", "output", value="${callback_url('hook')}"), node("w", "wait"),
           node("hook", "webhook"), node("o", "output", value="${nodes.hook.body}"))
    db.listen()
    for _ in range(40):
        instance = db.call("flow_start", "f", {})
        url = db.call("flow_output", instance)
        *answers, _ = together(partial(send, url, 0), partial(send, url, 1),
                               partial(db.call, "flow_resume", db.pending_job(instance, "w"), {}))
        statuses = [answer.status for answer in answers]
        assert sorted(statuses) == [200, 202]
        assert db.call("flow_status", instance) == "resolved"
        assert db.call("flow_output", instance) == statuses.index(202)


@pytest.mark.settings(inline_steps=10**9, max_steps=10**9)
@pytest.mark.parametrize("function", ["flow_start", "flow_run"])
@pytest.mark.parametrize("busy, edges", [
    (node("busy", "calculate", expression="1"), [edge("busy", "busy")]),
    (node("busy", "sql", query=ENDLESS_QUERY), []),
], ids=["cycle", "query"])
def test_an_interrupt_is_raised_to_the_caller_and_is_no_error_of_a_node(db, function, busy, edges):
    db.script(NUMBERS)
    define(db, "f", insert("first", 1), busy, insert("handler", 2), history="errors",
           edges=[edge("first", "busy"), edge("busy", "handler", "error"), *edges])
    numbers_seen = []
    if db.host == "postgres":
        db.sql("SET statement_timeout = '100ms'")
    else:
        db.connection.create_function("see", 1, numbers_seen.append)
        db.script("CREATE TRIGGER see AFTER INSERT ON t BEGIN SELECT see(new.n); END")
    with ThreadPoolExecutor() as pool:
        call = pool.submit(db.call, function, "f", {})
        if db.host == "sqlite":
            wait_until(lambda: numbers_seen)
            db.connection.interrupt()
    with pytest.raises(Error, match="interrupted|statement timeout"):
        call.result()
    if db.host == "postgres":
        db.sql("RESET statement_timeout")
    assert (numbers(db), count(db, "flow_instances")) == ([], 0)


@pytest.mark.settings(max_steps=10**9)
def test_a_cycle_on_a_worker_lets_other_flows_advance_and_can_be_canceled(db):
    define(db, "spin", node("a", "calculate", expression="1"), edges=[edge("a", "a")], start="a",
           history="errors")
    define(db, "other", delay("a", 0), delay("b", 0))
    db.start_workers()
    spinning = db.call("flow_start", "spin", {})
    assert db.finished(db.call("flow_start", "other", {}))["status"] == "resolved"
    assert db.call("flow_cancel", spinning)
    assert db.call("flow_status", spinning) == "canceled"


def test_a_failing_instance_does_not_disturb_those_served_with_it(db):
    db.script("CREATE TABLE t (n integer CHECK (n % 10 <> 0))")
    define(db, "f", delay("d", 0), insert("save", "${input}"))
    start_many(db, "f", 200)
    db.start_workers()
    wait_until(lambda: not count(db, "flow_instances WHERE status = 'waiting'"))
    assert numbers(db) == [n for n in range(1, 201) if n % 10]
    assert count(db, "flow_instances WHERE status = 'error'") == 20
