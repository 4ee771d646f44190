"""A flow's concurrency and a node's limit, under races, old snapshots and crashes."""

import threading
import time
from collections import Counter
from functools import partial

import pytest

from flows import (count, define, delay, edge, node, private, start, start_many, together,
                   wait_for_all)
from harness.mock import Response
from harness.support import wait_until


@pytest.fixture(params=["flow", "node"])
def define_limited(request):
    """A function that defines the flow f, of which only `limit` tasks for a key are on offer."""
    def define_one(db, limit, key=None):
        task = partial(node, "t", "task", queue="q", input="${input}")
        if request.param == "flow":
            define(db, "f", task(), concurrency={"limit": limit, "key": key})
        else:
            define(db, "f", task(limit={"concurrency": limit, "key": key}))

    return define_one


def claim(db):
    return wait_until(partial(db.call, "flow_claim", "q", 1000, 600), what="a task")


def wait_until_tidy(db):
    wait_until(lambda: not count(db, private(db, "gates")) + count(db, private(db, "nudges")),
               what="the gates to be removed")


@pytest.mark.parametrize("keys", [1, 5])
def test_racing_starts_and_ends_never_exceed_a_limit_and_strand_nobody(db, define_limited, keys):
    define_limited(db, 3, f"${{input % {keys}}}")
    db.start_workers()
    held, done = [], []

    def start_some(client, first):
        for n in range(first, 120, 3):
            client.call("flow_start", "f", n)

    def work():
        """Claims all there is before each report, so that any excess would be seen."""
        while len(done) < 120:
            held.extend(db.call("flow_claim", "q", 1000, 600) if held else claim(db))
            assert max(Counter(task["input"] % keys for task in held).values()) <= 3
            task = held.pop(0)
            ending = [("flow_resume", task["job_id"]), ("flow_fail", task["job_id"]),
                      ("flow_cancel", task["instance_id"])][len(done) % 3]
            assert db.call(*ending)
            done.append(task["input"])

    together(work, *(partial(start_some, db.connect(), first) for first in range(3)))
    assert sorted(done) == list(range(120))
    wait_until_tidy(db)


def test_a_start_that_races_the_freeing_of_the_only_place_gets_it(db, define_limited):
    define_limited(db, 1)
    db.start_workers()
    starter = db.connect()
    db.call("flow_start", "f", 0)
    for n in range(40):
        [task] = claim(db)
        assert task["input"] == n
        together(partial(db.call, "flow_resume", task["job_id"]),
                 partial(starter.call, "flow_start", "f", n + 1))


def let_workers_look(pg):
    assert pg.finished(start(pg, "tick", delay("d", "50ms")))["status"] == "resolved"


@pytest.mark.parametrize("first_to_commit", ["waiter", "holder"])
def test_a_waiter_and_a_freed_place_meet_whichever_commits_first(pg, define_limited,
                                                                 first_to_commit):
    define_limited(pg, 1)
    instance = pg.call("flow_start", "f", 1)
    sessions = {"waiter": pg.connect(), "holder": pg.connect()}
    for each in sessions.values():
        each.begin()
    sessions["holder"].call("flow_cancel", instance)
    sessions["waiter"].call("flow_start", "f", 2)
    sessions.pop(first_to_commit).sql("COMMIT")
    let_workers_look(pg)
    sessions.popitem()[1].sql("COMMIT")
    assert [task["input"] for task in claim(pg)] == [2]


@pytest.mark.parametrize("ending, served", [("COMMIT", 1), ("ROLLBACK", 2)])
@pytest.mark.parametrize("gate", ["new", "known"])
def test_a_start_does_not_wait_for_an_open_transaction_that_took_the_place(pg, define_limited,
                                                                           ending, served, gate):
    define_limited(pg, 1)
    pg.stop_workers()
    if gate == "known":
        pg.call("flow_cancel", pg.call("flow_start", "f", 0))
    holder = pg.connect()
    holder.begin()
    holder.call("flow_start", "f", 1)
    pg.start_workers()
    pg.sql("SET lock_timeout = '3s'")
    pg.call("flow_start", "f", 2)
    let_workers_look(pg)
    assert pg.call("flow_claim", "q") == []
    holder.sql(ending)
    assert [task["input"] for task in claim(pg)] == [served]


def test_transactions_that_take_two_keys_in_opposite_orders_do_not_deadlock(pg, define_limited):
    define_limited(pg, 5, "${input}")
    other = pg.connect()
    for session, key in (pg, "a"), (other, "b"):
        session.begin()
        session.call("flow_start", "f", key)

    def finish(session, key):
        session.call("flow_start", "f", key)
        session.sql("COMMIT")

    together(partial(finish, pg, "b"), partial(finish, other, "a"))
    wait_until(lambda: count(pg, "flow_steps WHERE input IS NOT NULL") == 4)


@pytest.mark.parametrize("level", ["REPEATABLE READ", "SERIALIZABLE"])
def test_a_caller_with_an_old_snapshot_neither_exceeds_a_limit_nor_is_stranded(pg, define_limited,
                                                                               level):
    define_limited(pg, 1)
    stale = pg.connect()
    stale.sql(f"BEGIN ISOLATION LEVEL {level}")
    stale.sql("SELECT 1")
    pg.call("flow_start", "f", 1)
    stale.call("flow_start", "f", 2)
    stale.sql("COMMIT")
    let_workers_look(pg)
    [task] = claim(pg)

    stale.sql(f"BEGIN ISOLATION LEVEL {level}")
    stale.sql("SELECT 1")
    pg.call("flow_start", "f", 3)
    stale.call("flow_resume", task["job_id"])
    stale.sql("COMMIT")
    assert [task["input"] for task in claim(pg)] == [2]


def test_places_and_waiters_survive_a_crash(cluster, pg, define_limited):
    define_limited(pg, 2)
    start_many(pg, "f", 5)
    first, second = claim(pg)
    pg.stop_workers()
    pg.call("flow_resume", first["job_id"])
    lost = pg.connect()
    lost.begin()
    lost.call("flow_resume", second["job_id"])
    cluster.restart("immediate")
    pg.reconnect()
    pg.start_workers()
    assert [task["input"] for task in claim(pg)] == [3]
    assert pg.call("flow_resume", second["job_id"])
    assert [task["input"] for task in claim(pg)] == [4]


def test_a_request_cut_off_with_its_worker_keeps_one_place_and_then_frees_it(db, mock):
    mock.on("/x", Response(delay=60), Response())
    define(db, "f", node("post", "http", url=f"{mock.url}/x", body="${input}", limit=1))
    start_many(db, "f", 3)
    db.start_workers()
    mock.wait()
    if db.host == "postgres":
        for pid in db.worker_pids():
            db.sql("SELECT pg_terminate_backend($1)", pid)
    else:
        db.stop_workers()
        db.start_workers()
    assert wait_for_all(db) == {"resolved": 3}
    assert [request.body for request in mock.requests] == [1, 1, 2, 3]


def test_requests_that_are_retried_keep_to_a_key_shared_by_two_flows(db, mock):
    places = threading.Semaphore(4)
    seen = set()

    def answer(request):
        if not places.acquire(blocking=False):
            return Response(400)
        time.sleep(0.005)
        is_repeat = request.headers["idempotency-key"] in seen
        seen.add(request.headers["idempotency-key"])
        places.release()
        return Response(200 if is_repeat else 503)

    mock.on("/x", answer)
    call = node("get", "http", url=f"{mock.url}/x", limit={"key": "api", "concurrency": 4},
                retry={"delay": "1ms"})
    define(db, "single", call)
    define(db, "batch", node("l", "loop", over="40", concurrency=40), call,
           edges=[edge("l", "get", "branch")])
    db.start_workers()
    start_many(db, "single", 40)
    db.call("flow_start", "batch", {})
    assert wait_for_all(db) == {"resolved": 41}
    assert len(mock.requests) == 160
    wait_until_tidy(db)


@pytest.mark.settings(workers=4)
@pytest.mark.parametrize("background", [True, False], ids=["on workers", "inline"])
def test_limited_sql_nodes_never_run_side_by_side(pg, background):
    pg.script("""
        CREATE FUNCTION alone() RETURNS void LANGUAGE plpgsql AS $$
        BEGIN
            ASSERT pg_try_advisory_lock(1), 'another is running';
            PERFORM pg_sleep(0.01), pg_advisory_unlock(1);
        END $$""")
    define(pg, "f", node("q", "sql", query="SELECT alone()", limit=1, background=background))

    def start_some(client):
        for n in range(10):
            client.call("flow_start", "f", n)

    together(*(partial(start_some, pg.connect()) for _ in range(3)))
    assert wait_for_all(pg) == {"resolved": 30}
    wait_until_tidy(pg)


def test_a_rate_is_not_exceeded_by_racing_starts(db):
    """Only a lower bound on time is tested, which a slow machine cannot break."""
    define(db, "f", node("o", "output", value=1, limit={"rate": 50}))
    db.start_workers()
    together(*(partial(start_many, db.connect(), "f", 10) for _ in range(3)))
    assert wait_for_all(db) == {"resolved": 30}
    rows = db.view("SELECT started_at, finished_at FROM flow_instances ORDER BY finished_at")
    began = min(row["started_at"] for row in rows)
    for earlier, row in enumerate(rows):
        assert (row["finished_at"] - began).total_seconds() >= earlier / 50 - 0.002
    wait_until_tidy(db)


def test_keys_that_were_used_once_leave_no_rows(db):
    define(db, "f", node("o", "output", value=1, limit={"key": "${input}", "rate": 100}),
           concurrency={"limit": 1, "key": "${input}"})
    start_many(db, "f", 600)
    db.start_workers()
    assert wait_for_all(db) == {"resolved": 600}
    wait_until_tidy(db)


def test_a_long_queue_drains_through_one_place_in_order(db):
    db.script("CREATE TABLE t (n integer, earlier integer)")
    define(db, "f", delay("d", 0),
           node("note", "sql", query="INSERT INTO t SELECT ${input}, count(*) FROM t"),
           concurrency=1)
    start_many(db, "f", 100)
    db.start_workers()
    assert wait_for_all(db) == {"resolved": 100}
    assert count(db, "t WHERE n = earlier + 1") == 100
