"""Signals and answers that race each other, and the order in which their locks are taken."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from flows import (NUMBERS, count, define, delay, edge, insert, node, numbers, private, start,
                   start_many, together, wait_for_all, wait_until_blocked_by)
from harness.database import Error
from harness.support import wait_until

SERIALIZATION_FAILURE = "40001"


def test_a_signal_that_races_the_start_of_its_wait_is_used_once(db):
    db.script(NUMBERS)
    define(db, "f", node("hold", "wait"), node("w", "wait", event="e"),
           insert("save", "${nodes.w}"))
    start_many(db, "f", 1000)
    sender = db.connect()
    for job in db.sql("SELECT id, instance_id FROM flow_jobs"):
        together(partial(db.call, "flow_resume", job["id"]),
                 partial(sender.call, "flow_signal", job["instance_id"], "e", job["instance_id"]))
    assert count(db, "flow_instances WHERE status = 'resolved'") == 1000
    assert numbers(db) == [row["id"] for row in db.sql("SELECT id FROM flow_instances ORDER BY id")]
    assert count(db, private(db, "letters")) == 0


def test_a_signal_that_races_a_worker_to_the_wait_is_not_lost(db):
    define(db, "f", delay("d", 0), node("w", "wait", event="e", timeout="10s"))
    db.start_workers()
    for n in range(300):
        db.call("flow_signal", db.call("flow_start", "f", n), "e", n)
    assert wait_for_all(db) == {"resolved": 300}
    assert count(db, "flow_instances WHERE input = output") == 300


def test_of_racing_signals_with_one_id_only_one_counts(db):
    define(db, "f", node("w", "wait", event="e"), edges=[edge("w", "w")], start="w")
    instance = db.call("flow_start", "f", {})
    senders = [db.connect() for _ in range(3)]
    for n in range(20):
        answers = together(*(partial(each.call, "flow_signal", instance, "e", n, f"message {n}")
                             for each in senders))
        assert sorted(answers) == ["delivered", "duplicate", "duplicate"]
    assert [step["output"] for step in db.steps(instance)] == [*range(20), None]


def test_instances_that_signal_each_other_on_workers_all_finish(db):
    define(db, "f", node("s", "signal", flow="f", key="${input}", event="e", background=True),
           node("w", "wait", event="e"))
    db.begin()
    for n in range(100):
        db.call("flow_start", "f", n ^ 1, {"key": n})
    db.sql("COMMIT")
    db.start_workers()
    assert wait_for_all(db) == {"resolved": 100}
    assert count(db, private(db, "letters")) == 0


@pytest.mark.parametrize("mode, votes, counted, statuses", [
    ("single", [True, False, True], {1}, {"resolved", "rejected"}),
    ("all", [True, True, True], {3}, {"resolved"}),
    ("all", [True, False, True], {1, 2, 3}, {"rejected"}),
    ("any", [False, False, False], {3}, {"rejected"}),
    ("any", [True, True, True], {1}, {"resolved"}),
], ids=["single", "all agree", "all but one", "any refuse", "any agree"])
def test_answers_at_the_same_moment_decide_once(db, mode, votes, counted, statuses):
    people = {name: db.connect() for name in ("ana", "bo", "cy")}
    db.script(NUMBERS)
    define(db, "f", node("m", "manual", assignees=list(people), mode=mode), insert("save", 1))
    for _ in range(10):
        instance = db.call("flow_start", "f", {})
        job = db.pending_job(instance, "m")
        accepted = together(*(partial(people[name].call, "flow_answer", job, name, vote)
                              for name, vote in zip(people, votes)))
        step = db.steps(instance)[0]
        answers = (step["output"] or step["error"])["answers"]
        assert sum(accepted) in counted and step["status"] in statuses
        assert {answer["assignee"]: answer["approved"] for answer in answers} == {
            name: vote for name, vote, counts in zip(people, votes, accepted) if counts}
    assert count(db, "t") == count(db, "flow_instances WHERE status = 'resolved'")
    assert count(db, "flow_assignments WHERE status = 'pending'") == 0


def test_two_branches_answered_at_the_same_moment_join_once(db):
    db.script(NUMBERS)
    define(db, "f", node("p", "parallel"), node("ana", "manual", assignees="ana"),
           node("bo", "manual", assignees="bo"), insert("save", "${input}"),
           edges=[edge("p", "ana", "branch"), edge("p", "bo", "branch"), edge("p", "save")])
    people = {"ana": db, "bo": db.connect()}
    for n in range(30):
        instance = db.call("flow_start", "f", n)
        assert together(*(partial(each.call, "flow_answer", db.pending_job(instance, name), name,
                                  True) for name, each in people.items())) == [True, True]
    assert numbers(db) == list(range(30))


@pytest.mark.parametrize("missed", ["signal", "answer", "pause"])
def test_a_snapshot_that_misses_a_change_to_the_instance_cannot_carry_it_on(pg, missed):
    define(pg, "f", node("m", "manual", assignees=["ana", "bo"], mode="all"),
           node("w", "wait", event="e"))
    instance = pg.call("flow_start", "f", {})
    job = pg.pending_job(instance, "m")
    changes = {"signal": ("flow_signal", instance, "e"), "answer": ("flow_answer", job, "bo", True),
               "pause": ("flow_pause", instance)}
    stale = pg.connect()
    stale.sql("BEGIN ISOLATION LEVEL REPEATABLE READ")
    stale.sql("SELECT 1")
    pg.call(*changes[missed])
    with pytest.raises(Error) as raised:
        stale.call("flow_answer", job, "ana", True)
    assert raised.value.sqlstate == SERIALIZATION_FAILURE


def test_a_snapshot_that_misses_a_wait_cannot_leave_its_signal_unread(pg):
    instance = start(pg, "f", node("hold", "wait"), node("w", "wait", event="e"))
    stale = pg.connect()
    stale.sql("BEGIN ISOLATION LEVEL REPEATABLE READ")
    stale.sql("SELECT 1")
    pg.call("flow_resume", pg.pending_job(instance, "hold"))
    with pytest.raises(Error) as raised:
        stale.call("flow_signal", instance, "e")
    assert raised.value.sqlstate == SERIALIZATION_FAILURE


def start_family(db, *nodes):
    """Start a root, which waits for a child, which waits for a leaf that runs `nodes`."""
    define(db, "leaf", *nodes)
    define(db, "child", node("c", "flow", flow="leaf"))
    root = start(db, "root", node("c", "flow", flow="child"))
    return root, db.value("SELECT max(id) FROM flow_instances WHERE flow = 'leaf'")


@pytest.mark.parametrize("call", ["flow_resume", "flow_signal", "flow_cancel", "flow_pause"])
def test_a_caller_that_waits_for_the_root_holds_neither_child_nor_job(pg, call):
    root, leaf = start_family(pg, node("w", "wait", event="e"))
    arguments = {"flow_resume": [pg.pending_job(leaf, "w")], "flow_signal": [leaf, "e"]}
    other = pg.connect()
    pg.begin()
    pg.call("flow_signal", root, "unrelated")
    with ThreadPoolExecutor() as pool:
        blocked = pool.submit(other.call, call, *arguments.get(call, [leaf]))
        try:
            wait_until_blocked_by(pg)
            pg.sql("SELECT FROM _flowengine.instances, _flowengine.jobs FOR UPDATE NOWAIT")
            assert pg.call("flow_cancel", root)
        finally:
            pg.sql("COMMIT")
    assert blocked.result() == ("ended" if call == "flow_signal" else False)
    assert wait_for_all(pg) == {"canceled": 3}


def test_a_worker_passes_over_a_child_whose_root_is_locked(pg):
    pg.stop_workers()
    root, leaf = start_family(pg, delay("d", 0))
    holder = pg.connect()
    holder.begin()
    holder.call("flow_signal", root, "unrelated")
    pg.start_workers()
    assert pg.finished(start(pg, "other", delay("d", "50ms")))["status"] == "resolved"
    assert pg.call("flow_status", leaf) == "waiting"
    holder.sql("COMMIT")
    assert wait_for_all(pg) == {"resolved": 4}


def test_a_cancel_of_the_root_that_races_the_end_of_a_leaf_never_deadlocks(db):
    other = db.connect()
    for _ in range(50):
        root, leaf = start_family(db, node("w", "wait"))
        canceled, resumed = together(partial(db.call, "flow_cancel", root),
                                     partial(other.call, "flow_resume", db.pending_job(leaf, "w")))
        assert canceled != resumed
        assert {db.call("flow_status", each) for each in (root, leaf)} == {
            "canceled" if canceled else "resolved"}


def test_a_worker_that_wants_a_callers_row_gives_up_the_root_to_that_caller(pg):
    pg.script(f"{NUMBERS}; INSERT INTO t VALUES (0)")
    caller = pg.connect()
    caller.begin()
    caller.sql("UPDATE t SET n = n + 1")
    root, _ = start_family(pg, delay("d", 0), node("add", "sql", query="UPDATE t SET n = n + 10"))
    wait_until(lambda: count(pg, "pg_locks WHERE NOT granted"))
    assert caller.call("flow_signal", root, "unrelated") == "queued"
    caller.sql("COMMIT")
    assert wait_for_all(pg) == {"resolved": 3}
    assert numbers(pg) == [11]


@pytest.mark.settings(inline_steps=10_000)
def test_a_signal_reads_each_waiter_once(db):
    def cost(waiters):
        """The rows that PostgreSQL reads, or the hundreds of instructions that SQLite runs."""
        instance = db.call("flow_start", "f", waiters)
        read = ("SELECT sum(seq_tup_read + idx_tup_fetch) FROM pg_stat_xact_all_tables"
                " WHERE relid = '_flowengine.jobs'::regclass")
        ticks = []
        db.begin()
        if db.host == "sqlite":
            db.connection.set_progress_handler(lambda: ticks.append(1), 100)
        before = 0 if db.host == "sqlite" else db.value(read)
        assert db.call("flow_signal", instance, "paid", waiters - 1) == "delivered"
        after = len(ticks) if db.host == "sqlite" else db.value(read)
        db.sql("COMMIT")
        return after - before

    define(db, "f", node("l", "loop", over="input", concurrency=1000),
           node("w", "wait", event="paid", valid="value == item"), edges=[edge("l", "w", "branch")])
    few = cost(100)
    assert 0 < cost(400) < 8 * few
