"""Outside workers: claims that race, leases, and PostgreSQL's notifications."""

import time
from functools import partial

import pytest

from flows import count, define, delay, node, start, start_many, together, wait_for_all
from harness.support import wait_until


def task(id="t", queue="q", **data):
    return node(id, "task", queue=queue, input="${input}", **data)


def inputs(tasks):
    return [each["input"] for each in tasks]


def test_racing_workers_get_each_task_once(db):
    define(db, "f", task())
    start_many(db, "f", 400)

    def work(client):
        done = []
        while tasks := client.call("flow_claim", "q", 3):
            for each in tasks:
                assert client.call("flow_resume", each["job_id"], each["input"])
            done += inputs(tasks)
        return done

    shares = together(*(partial(work, db.connect()) for _ in range(4)))
    assert sorted(sum(shares, [])) == list(range(1, 401))
    assert count(db, "flow_instances WHERE status = 'resolved' AND input = output") == 400


def test_a_claim_passes_over_tasks_that_an_open_transaction_has_claimed(pg):
    define(pg, "f", task())
    start_many(pg, "f", 5)
    other = pg.connect()
    other.sql("SET lock_timeout = '10s'")
    pg.begin()
    assert inputs(pg.call("flow_claim", "q", 2)) == [1, 2]
    assert inputs(other.call("flow_claim", "q", 2)) == [3, 4]
    pg.sql("ROLLBACK")
    assert inputs(other.call("flow_claim", "q", 9)) == [1, 2, 5]


def test_a_heartbeat_moves_the_end_of_the_lease(db):
    instance = start(db, "f", task())
    [claimed] = db.call("flow_claim", "q", 1, 600)
    first = db.jobs(instance)[0]["due_at"]
    time.sleep(0.01)
    assert db.call("flow_heartbeat", claimed["job_id"])
    assert 0 < (db.jobs(instance)[0]["due_at"] - first).total_seconds() < 300


def test_heartbeats_keep_a_task_for_longer_than_its_lease_and_it_expires_without_them(db):
    instance = start(db, "f", task())
    db.start_workers()
    [claimed] = db.call("flow_claim", "q", 1, 1.5)
    clock = start(db, "clock", delay("d", 1.6))
    while db.call("flow_status", clock) == "waiting":
        assert db.call("flow_heartbeat", claimed["job_id"])
        time.sleep(0.05)
    assert db.call("flow_claim", "q") == []
    [again] = wait_until(partial(db.call, "flow_claim", "q"))
    assert (again["instance_id"], again["attempt"]) == (instance, 2)


def test_a_report_that_races_the_end_of_its_lease_counts_once(db):
    define(db, "f", task(retry=1000))
    start_many(db, "f", 100)
    db.start_workers()
    winners = {}

    def work():
        for each in db.call("flow_claim", "q", 5, 0.002):
            db.call("flow_heartbeat", each["job_id"])
            if db.call("flow_resume", each["job_id"], each["attempt"]):
                assert winners.setdefault(each["instance_id"], each["attempt"]) == each["attempt"]
        return len(winners) == 100

    wait_until(work, 60)
    rows = db.view("SELECT id, output FROM flow_instances")
    assert {row["id"]: row["output"] for row in rows} == winners


def test_a_claim_that_races_a_cancel_or_a_pause_hands_out_nothing_afterwards(db):
    define(db, "f", task())
    worker = db.connect()
    for n in range(40):
        instance = db.call("flow_start", "f", n)
        tasks, _ = together(partial(worker.call, "flow_claim", "q"),
                            partial(db.call, "flow_pause" if n % 2 else "flow_cancel", instance))
        assert worker.call("flow_claim", "q") == []
        db.call("flow_unpause", instance)
        tasks += worker.call("flow_claim", "q")
        assert [worker.call("flow_resume", each["job_id"]) for each in tasks] in (
            [[True]] if n % 2 else [[], [False]])
    assert wait_for_all(db) == {"canceled": 20, "resolved": 20}


@pytest.fixture
def announced(pg):
    """A function that returns the queues announced since it was last called."""
    heard = []
    listener = pg.connect()
    listener.connection.add_notify_handler(lambda notice: heard.append(notice.payload))
    listener.sql("LISTEN flowengine_tasks")

    def take():
        listener.sql("NOTIFY flowengine_tasks, ''")  # it comes after all that were committed
        wait_until(lambda: listener.sql("SELECT 1") and "" in heard)
        queues = [queue for queue in heard if queue]
        heard.clear()
        return queues

    return take


def test_a_queue_is_announced_once_for_a_commit_and_only_if_it_has_new_work(pg, announced):
    define(pg, "f", task("first", "a"), node("w", "wait"), task("second", "b"))
    pg.begin()
    pg.call("flow_start", "f", 0)
    assert announced() == []
    pg.sql("ROLLBACK")
    assert announced() == []
    start_many(pg, "f", 50)
    assert announced() == ["a"]

    [claimed] = pg.call("flow_claim", "a")
    pg.call("flow_heartbeat", claimed["job_id"])
    pg.call("flow_signal", claimed["instance_id"], "unrelated")
    pg.call("flow_pause", claimed["instance_id"])
    pg.call("flow_unpause", claimed["instance_id"])
    pg.call("flow_resume", claimed["job_id"])
    pg.call("flow_cancel", pg.value("SELECT max(id) FROM flow_instances"))
    assert announced() == []
    pg.call("flow_resume", pg.pending_job(claimed["instance_id"], "w"))
    assert announced() == ["b"]


def test_a_task_is_announced_when_it_comes_back_on_offer(pg, announced):
    instance = start(pg, "f", task(retry={"attempts": 9, "delay": "1ms"}))
    pg.call("flow_pause", instance)
    assert announced() == ["q"]
    pg.call("flow_unpause", instance)
    assert announced() == ["q"]
    pg.call("flow_claim", "q", 1, 0.001)
    assert wait_until(announced) == ["q"]
    [claimed] = pg.call("flow_claim", "q")
    pg.call("flow_fail", claimed["job_id"])
    assert wait_until(announced) == ["q"]
    assert pg.call("flow_claim", "q")[0]["attempt"] == 3


def test_a_task_is_announced_only_when_it_has_passed_its_limit(pg, announced):
    first = start(pg, "f", task(limit=1))
    assert announced() == ["q"]
    pg.call("flow_start", "f", 2)
    assert announced() == []
    pg.call("flow_cancel", first)
    assert wait_until(announced) == ["q"]
    assert inputs(pg.call("flow_claim", "q")) == [2]
