"""Branches really overlap, and one flow's backlog does not hold up another flow."""

import threading

import pytest

from flows import (ENDLESS_QUERY, NUMBERS, count, define, delay, edge, insert, node, private,
                   query, start, start_many)
from harness.mock import Response
from harness.support import DEADLINE, wait_until

BACKGROUND = '{"background": true}'
BACKLOG = 20_000


def define_parallel(db, name, *branches):
    define(db, name, node("p", "parallel"), *branches,
           edges=[edge("p", each["id"], "branch") for each in branches])


@pytest.mark.parametrize("opener", ["parallel", "loop"])
def test_a_hundred_requests_in_branches_are_all_in_flight_at_once(db, mock, opener):
    everyone = threading.Barrier(100, timeout=DEADLINE)

    def answer(request):
        everyone.wait()
        return Response(body=request.body)

    mock.on("/x", answer)
    if opener == "parallel":
        define_parallel(db, "f", *(node(f"r{n}", "http", url=f"{mock.url}/x", body=n)
                                   for n in range(100)))
    else:
        define(db, "f", node("l", "loop", over="100", concurrency=100, collect=True),
               node("r", "http", url=f"{mock.url}/x", body="${index}"),
               edges=[edge("l", "r", "branch")])
    db.start_workers()
    instance = db.finished(db.call("flow_start", "f", {}), 2 * DEADLINE)
    assert instance["status"] == "resolved"
    output = instance["output"]
    results = [each["result"] for each in output] if opener == "parallel" else output["results"]
    assert [result["body"] for result in results] == list(range(100))


@pytest.mark.settings(workers=4)
@pytest.mark.parametrize("shape", ["branches", "instances"])
def test_background_sql_nodes_run_at_once_on_several_workers(pg, shape):
    """Each counts itself in, and then waits for the others; a sequence shows that at once."""
    pg.script("""
        CREATE SEQUENCE a; CREATE SEQUENCE b; CREATE SEQUENCE c;
        CREATE FUNCTION meet(me regclass) RETURNS int LANGUAGE plpgsql AS $$
        BEGIN
            PERFORM nextval(me);
            FOR i IN 1..500 LOOP
                IF (SELECT a.is_called AND b.is_called AND c.is_called FROM a, b, c) THEN
                    PERFORM pg_sleep(0.5);
                    RETURN pg_backend_pid();
                END IF;
                PERFORM pg_sleep(0.02);
            END LOOP;
            RAISE 'the others did not come';
        END $$;
        CREATE TABLE t (n integer)""")
    if shape == "branches":
        define_parallel(pg, "f", *(insert(name, f"meet('{name}')", background=True)
                                   for name in "abc"))
        started = [pg.call("flow_start", "f", {})]
    else:
        define(pg, "f", insert("meet", "meet(${input})", background=True))
        started = [pg.call("flow_start", "f", name) for name in "abc"]
    assert [pg.finished(each, 60)["error"] for each in started] == [None] * len(started)
    assert pg.value("SELECT count(DISTINCT n) FROM t") == 3


@pytest.mark.parametrize("kind", ["timers", "requests", "starts", "sql", "limited", "rounds"])
def test_a_backlog_in_one_flow_does_not_hold_up_another(db, mock, kind):
    """The other flow comes last and uses every lane, and yet ends before half the backlog has."""
    mock.on("/x")
    db.script(NUMBERS)
    db.stop_workers()
    work = {"requests": node("work", "http", url=f"{mock.url}/x"),
            "starts": node("work", "calculate", expression="1"),
            "sql": insert("work", 1, background=True),
            "limited": insert("work", 1, background=True, limit=1000)}.get(kind, delay("work", 0))
    if kind == "rounds":
        define(db, "busy", node("l", "loop", over=str(BACKLOG), concurrency=BACKLOG), work,
               edges=[edge("l", "work", "branch")])
        db.set(inline_steps=10**6)
        db.call("flow_start", "busy", {})
    else:
        define(db, "busy", work)
        start_many(db, "busy", BACKLOG, BACKGROUND if kind == "starts" else "{}")
    left = f"{private(db, 'jobs')} WHERE node = 'work' AND status = 'pending'"
    assert count(db, left) == BACKLOG
    other = start(db, "other", delay("d", 0), node("get", "http", url=f"{mock.url}/x"),
                  node("pass", "calculate", expression="1", background=True, limit=1),
                  query("look", "SELECT count(*) AS n FROM flow_jobs"
                                " WHERE node = 'work' AND status = 'pending'"))
    db.start_workers()
    assert db.finished(other, 60)["output"]["rows"][0]["n"] > BACKLOG / 2


def start_slow_branches(pg):
    """Start more slow statements than there are workers."""
    define_parallel(pg, "slow", *(query(name, "SELECT pg_sleep(600)", background=True)
                                  for name in "abcde"))
    start_many(pg, "slow", 3)
    wait_until(lambda: count(pg, "pg_stat_activity WHERE datname = current_database()"
                                 " AND wait_event = 'PgSleep'"
                                 " AND xact_start < now() - interval '400ms'"))


def test_slow_sql_in_branches_holds_up_no_timer_request_or_queue(pg, mock):
    mock.on("/x")
    start_slow_branches(pg)
    first = start(pg, "other", delay("d", "10ms"),
                  node("get", "http", url=f"{mock.url}/x", limit=1), query("read", "SELECT 1"))
    second = pg.call("flow_start", "other", {})
    assert [pg.finished(each)["status"] for each in (first, second)] == ["resolved"] * 2


def test_slow_sql_in_one_flow_leaves_a_worker_for_anothers_background_sql(pg):
    start_slow_branches(pg)
    other = start(pg, "other", query("read", "SELECT 1", background=True))
    assert pg.finished(other)["status"] == "resolved"


def test_on_sqlite_a_slow_sql_node_holds_up_others_only_until_its_timeout(lite):
    """There is one writer at a time, so nothing can be settled while the node runs."""
    slow = start(lite, "slow", query("q", ENDLESS_QUERY, timeout="200ms"), background=True)
    other = start(lite, "other", delay("d", "10ms"))
    lite.start_workers()
    assert lite.finished(other)["status"] == "resolved"
    assert lite.finished(slow)["status"] == "timed_out"
