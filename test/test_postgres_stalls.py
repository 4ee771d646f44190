"""Locked rows, failing queues and unwanted statements hold up nothing but themselves."""

import threading

import pytest

from flows import NUMBERS, count, define, delay, edge, insert, node, numbers, query, start
from harness.mock import Response
from harness.support import wait_until

SLEEPERS = ("pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'"
            " AND backend_type = 'flowengine worker'")


def timers_fire(pg):
    return pg.finished(start(pg, "tick", delay("d", "10ms")))["status"] == "resolved"


def in_transaction(pg, sql):
    other = pg.connect()
    other.begin()
    other.sql(sql)
    return other


def test_a_due_job_that_stays_locked_for_longer_than_workers_idle_is_not_forgotten(pg):
    instance = start(pg, "f", delay("d", "1s"))
    other = in_transaction(pg, f"SELECT flow_cancel({instance})")
    pg.sql("SELECT pg_sleep(14.5)")
    other.sql("ROLLBACK")
    wait_until(lambda: count(pg, "flow_instances WHERE status = 'resolved'"))


def test_a_dead_workers_locked_job_does_not_stop_its_successor(pg, mock):
    mock.on("/held", Response(delay=600), Response())
    mock.on("/other", Response(delay=3))
    held = start(pg, "held", node("h", "http", url=f"{mock.url}/held"))
    mock.wait(1)
    other = in_transaction(pg, f"SELECT flow_pause({held})")
    pg.sql("SELECT pg_terminate_backend($1::int, 5000)", pg.worker_pids()[0])

    later = start(pg, "later", node("h", "http", url=f"{mock.url}/other"))
    assert pg.finished(later)["status"] == "resolved"
    other.sql("ROLLBACK")
    assert pg.finished(held)["status"] == "resolved"
    assert len(mock.requests) == 3


def test_a_queue_that_cannot_be_claimed_from_does_not_stop_the_others(pg):
    pg.sql("ALTER TABLE _flowengine.jobs"
           " ADD CONSTRAINT bad CHECK (node <> 'bad' OR worker IS NULL)")
    bad = start(pg, "bad", delay("bad", "1ms"))
    assert timers_fire(pg)
    pg.sql("ALTER TABLE _flowengine.jobs DROP CONSTRAINT bad")
    assert pg.finished(bad)["status"] == "resolved"


def test_a_node_that_waits_for_a_lock_times_out_and_not_the_background_node_before_it(pg):
    pg.script(f"{NUMBERS}; CREATE TABLE busy AS SELECT 0 AS n")
    in_transaction(pg, "UPDATE busy SET n = 1")
    instance = start(pg, "f", insert("a", 1, background=True, timeout=2),
                     query("b", "UPDATE busy SET n = 2", timeout=1))
    error = pg.finished(instance)["error"]
    assert (error["node"], error["status"], numbers(pg)) == ("b", "timed_out", [1])


@pytest.mark.parametrize("background", ["node", "start"])
def test_the_node_that_cannot_commit_is_blamed_and_not_the_one_before_it(db, background):
    db.script(f"{NUMBERS}; CREATE TABLE p (id int PRIMARY KEY);"
              " CREATE TABLE c (p int REFERENCES p DEFERRABLE INITIALLY DEFERRED)")
    if db.host == "sqlite":
        db.sql("PRAGMA foreign_keys = on")
    instance = start(db, "f", insert("a", 1, background=background == "node"),
                     query("b", "INSERT INTO c VALUES (7)"), background=background == "start")
    db.start_workers()
    error = db.finished(instance)["error"]
    assert (error["node"], error["code"], numbers(db)) == ("b", "commit_failed", [1])


@pytest.mark.parametrize("ending", ["cancel", "timeout", "lost race"])
def test_a_statement_whose_job_has_ended_is_stopped(pg, ending):
    nap = query("nap", "SELECT pg_sleep(600)", background=True)
    if ending == "lost race":
        define(pg, "f", node("p", "parallel", mode="race"), nap, delay("d", "2s"),
               edges=[edge("p", "nap", "branch"), edge("p", "d", "branch")])
    else:
        define(pg, "f", nap, timeout=2 if ending == "timeout" else 600)
    instance = pg.call("flow_start", "f", {})
    wait_until(lambda: count(pg, f"{SLEEPERS} AND xact_start < now() - interval '400ms'"))
    if ending == "cancel":
        pg.call("flow_cancel", instance)
    pg.finished(instance)
    wait_until(lambda: not count(pg, SLEEPERS), what="the statement to stop")


def test_background_sql_gets_its_turn_at_a_row_that_is_always_locked(pg):
    pg.script(f"{NUMBERS}; INSERT INTO t VALUES (0)")
    done = threading.Event()

    def hog(session):
        while not done.is_set():
            session.sql("DO $$BEGIN LOCK t; PERFORM pg_sleep(0.5); END$$")

    hogs = [threading.Thread(target=hog, args=[pg.connect()]) for _ in range(2)]
    for each in hogs:
        each.start()
    try:
        wait_until(lambda: count(pg, "pg_locks WHERE relation = 't'::regclass AND NOT granted"))
        instance = start(pg, "f", query("add", "UPDATE t SET n = n + 1", background=True))
        assert pg.finished(instance)["status"] == "resolved"
    finally:
        done.set()
        for each in hogs:
            each.join()
    assert numbers(pg) == [1]


def test_background_sql_that_waits_for_one_row_leaves_time_for_the_rest_of_its_flow(pg):
    pg.script(f"{NUMBERS}; INSERT INTO t VALUES (1), (2)")
    in_transaction(pg, "SELECT FROM t WHERE n = 1 FOR UPDATE")
    define(pg, "f", query("q", "UPDATE t SET n = n WHERE n = ${input}", background=True))
    pg.sql("SELECT flow_start('f', '1') FROM generate_series(1, 20)")
    assert pg.finished(pg.call("flow_start", "f", 2))["status"] == "resolved"


def test_the_leader_leaves_a_slow_job_to_a_helper_that_is_slow_to_start(cluster, pg):
    cluster.configure({"post_auth_delay": 1})
    pg.script("SELECT pg_reload_conf(); CREATE SEQUENCE runs")
    instance = start(pg, "f", query("q", "SELECT nextval('runs') AS run FROM pg_sleep(0)"
                                         " UNION ALL SELECT 0 FROM pg_sleep(0.5)", background=True))
    assert pg.finished(instance)["output"]["rows"][0] == {"run": 1}
