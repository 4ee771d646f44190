"""Branches, retries and undo under races, crashes and load."""

import time
from datetime import datetime, timedelta, timezone
from threading import Barrier, Event

import pytest

from flows import NUMBERS, count, define, delay, edge, insert, node, numbers, together
from harness.mock import Response
from harness.support import DEADLINE, wait_until

PENDING = "flow_jobs WHERE status = 'pending'"
LOCK_WAITERS = ("pg_locks WHERE locktype = 'advisory' AND objid = 1 AND NOT granted AND database ="
                " (SELECT oid FROM pg_database WHERE datname = current_database())")


def calculate(id, expression, **data):
    return node(id, "calculate", expression=expression, **data)


def branches(opener, *targets):
    return [edge(opener, target, "branch") for target in targets]


def visits(db, instance):
    return [f"{step['node']}:{step['status']}" for step in db.steps(instance)]


def child_of(db, parent):
    return db.value("SELECT id FROM flow_instances WHERE parent_id = $1", parent)


def held(event, response):
    """A responder that answers once `event` is set."""
    return lambda _: event.wait(DEADLINE) and response


def test_two_branches_resumed_at_the_same_moment_join_once(db):
    db.script(NUMBERS)
    define(db, "f", node("p", "parallel"), node("a", "wait"), node("b", "wait"),
           insert("z", "${input + nodes.a + nodes.b}"),
           edges=[*branches("p", "a", "b"), edge("p", "z")])
    other = db.connect()
    for n in range(20):
        instance = db.call("flow_start", "f", n)
        a, b = (db.pending_job(instance, name) for name in "ab")
        assert together(lambda: db.call("flow_resume", a, 100),
                        lambda: other.call("flow_resume", b, 200)) == [True, True]
    assert numbers(db) == list(range(300, 320))


def test_two_people_who_answer_at_the_same_moment_are_both_heard(db):
    define(db, "f", node("p", "parallel"),
           *(node(name, "manual", assignees=[name]) for name in ("ana", "bo")), calculate("z", "1"),
           edges=[*branches("p", "ana", "bo"), edge("p", "z")])
    other = db.connect()
    for _ in range(10):
        instance = db.call("flow_start", "f", {})
        ana, bo = (db.pending_job(instance, name) for name in ("ana", "bo"))
        assert together(lambda: db.call("flow_answer", ana, "ana", True, {}),
                        lambda: other.call("flow_answer", bo, "bo", True, {})) == [True, True]
        assert visits(db, instance) == ["p:resolved", "ana:resolved", "bo:resolved", "z:resolved"]


def test_of_a_wait_and_a_timer_that_are_due_together_one_wins_each_round(db):
    db.script(NUMBERS)
    rounds = 40
    define(db, "f", node("l", "loop", over=str(rounds), collect=True),
           node("p", "parallel", mode="race"), node("w", "wait"), delay("d", "8ms"),
           insert("answered", "${index}"), insert("late", "${index}"),
           calculate("z", "nodes.p.map(each, each.status)"),
           edges=[*branches("l", "p"), *branches("p", "w", "d"), edge("w", "answered"),
                  edge("d", "late"), edge("p", "z")])
    db.start_workers()
    instance = db.call("flow_start", "f", {})
    won = []

    def answer():
        job = db.value("SELECT id FROM flow_jobs WHERE node = 'w' AND status = 'pending'")
        if job is not None:
            time.sleep(0.001 * (len(won) % 12))
            won.append(db.call("flow_resume", job, {}))
        return db.call("flow_status", instance) != "waiting"

    wait_until(answer)
    results = db.instance(instance)["output"]["results"]
    assert [sorted(result) for result in results] == [["canceled", "resolved"]] * rounds
    assert results.count(["resolved", "canceled"]) == sum(won)
    assert numbers(db) == list(range(rounds))
    assert count(db, PENDING) == 0


@pytest.mark.parametrize("opener", ["parallel", "loop"])
def test_requests_in_branches_are_in_flight_together(db, mock, opener):
    width = 30
    everyone = Barrier(width, timeout=DEADLINE)
    mock.on("/a", lambda _: Response(body=everyone.wait()))
    names = [f"h{n}" for n in range(width if opener == "parallel" else 1)]
    data = {"over": str(width), "concurrency": width} if opener == "loop" else {}
    define(db, "f", node("o", opener, **data),
           *(node(name, "http", url=f"{mock.url}/a") for name in names),
           edges=branches("o", *names))
    db.start_workers()
    instance = db.call("flow_start", "f", {})
    assert db.finished(instance)["status"] == "resolved"
    assert sorted(step["output"]["body"] for step in db.steps(instance)[1:]) == list(range(width))


def test_branches_nest_hundreds_deep(db):
    depth = 300
    openers = [node(f"o{n}", "loop", over="1") if n % 2 else node(f"o{n}", "parallel")
               for n in range(depth)]
    chain = [each["id"] for each in openers] + ["w"]
    define(db, "f", *openers, node("w", "wait"),
           edges=[edge(outer, inner, "branch") for outer, inner in zip(chain, chain[1:])])
    instance = db.call("flow_start", "f", {})
    db.call("flow_fail", db.pending_job(instance, "w"), {"code": "no"})
    assert db.instance(instance)["error"]["node"] == "w"
    db.call("flow_retry", instance)
    db.call("flow_resume", db.pending_job(instance, "w"), {})
    assert db.instance(instance)["status"] == "resolved"
    assert db.call("flow_cancel", db.call("flow_start", "f", {}))
    assert count(db, PENDING) == 0


def test_large_items_and_results_survive_waits_and_a_retry(db):
    items = [{"n": n, "text": chr(97 + n % 26) * (20_000 if n % 10 == 0 else 300)}
             for n in range(150)]
    define(db, "f", calculate("before", "input[0].text + input[10].text"),
           node("l", "loop", over="input", concurrency=7, on_failure="continue",
                collect="${[nodes.copy, item.n, size(nodes.before)]}"),
           calculate("copy", "item"), delay("d", "1ms"),
           calculate("check", "item.n % 5 == 0 ? 1 / config.divisor : 1"),
           edges=[edge("before", "l"), *branches("l", "copy"), edge("copy", "d"),
                  edge("d", "check")])
    db.call("flow_set_config", "divisor", 0)
    db.start_workers()
    instance = db.call("flow_start", "f", items)
    results = [[item, item["n"], 40_000] for item in items]
    assert db.finished(instance)["output"]["results"] == [
        result if result[1] % 5 else None for result in results]
    db.call("flow_set_config", "divisor", 1)
    db.call("flow_retry", instance)
    assert db.finished(instance)["output"] == {
        "looped": 150, "done": 150, "failed": 0, "results": results}


def test_thousands_of_rounds_are_undone_in_reverse(db):
    db.script("CREATE TABLE t (n integer PRIMARY KEY)")
    define(db, "f", node("l", "loop", over="2000"), insert("a", "${item}"), node("w", "wait"),
           node("u", "sql", expect="one",
                query="DELETE FROM t WHERE n = ${item} AND n = (SELECT max(n) FROM t)"),
           edges=[*branches("l", "a"), edge("a", "u", "undo"), edge("l", "w")])
    db.start_workers()
    instance = db.call("flow_start", "f", {})
    db.pending_job(instance, "w")
    assert count(db, "t") == 2000
    db.call("flow_cancel", instance)
    assert "undo" not in db.finished(instance)["error"]
    assert numbers(db) == []


def written(db):
    """Bytes of WAL on PostgreSQL; rows changed and pages in use on SQLite."""
    if db.host == "postgres":
        return [db.value("SELECT pg_current_wal_insert_lsn() - '0/0'")]
    return [db.value("SELECT total_changes()"), db.value("PRAGMA page_count")]


@pytest.mark.settings(inline_steps=100_000)
@pytest.mark.parametrize("body, size", [(calculate("b", "item"), 2000), (node("b", "wait"), 150)],
                         ids=["inline", "waiting"])
def test_what_a_loop_writes_grows_linearly(db, body, size):
    define(db, "f", node("l", "loop", over="input", collect="${item}"), body,
           edges=branches("l", "b"))

    def cost(rounds):
        items = [f"item {n * 2654435761 % 2 ** 32}" for n in range(rounds)]
        before = written(db)
        instance = db.call("flow_start", "f", items)
        for _ in range(rounds if body["type"] == "wait" else 0):
            db.call("flow_resume", db.pending_job(instance, "b"), {})
        after = written(db)
        assert db.call("flow_output", instance)["results"] == items
        return [end - start for start, end in zip(before, after)]

    for small, large in zip(cost(size), cost(4 * size)):
        assert large <= 6 * small


@pytest.mark.parametrize("delay_, factor", [("1ms", 2), ("1 day", 1000), (0, 1000)])
def test_a_node_that_fails_a_thousand_times_never_waits_past_the_cap(db, delay_, factor):
    define(db, "f", calculate("boom", "1 / 0", retry={
        "attempts": 1101, "delay": delay_, "factor": factor, "max_delay": "0.05ms"}))
    db.start_workers()
    instance = db.call("flow_start", "f", {})
    assert db.finished(instance, 4 * DEADLINE)["status"] == "error"
    assert max(job["attempt"] for job in db.jobs(instance)) == 1101
    assert visits(db, instance) == ["boom:error"]


@pytest.mark.parametrize("retry, longest", [
    ({"delay": "10 days"}, 10), ({"delay": "10 days", "max_delay": "4 days"}, 4)])
def test_a_delay_is_jittered_between_half_and_all_of_its_length(db, retry, longest):
    define(db, "f", calculate("boom", "1 / 0", retry=retry))
    before = datetime.now(timezone.utc) - timedelta(seconds=1)
    instances = [db.call("flow_start", "f", {}) for _ in range(30)]
    days = [(db.jobs(each)[-1]["due_at"] - before) / timedelta(days=1) for each in instances]
    assert longest / 2 <= min(days) and max(days) <= longest + 0.01
    assert max(days) - min(days) > longest / 8


def test_delays_grow_by_their_factor(db):
    define(db, "f", calculate("boom", "1 / 0", retry={
        "attempts": 9, "delay": "4ms", "factor": 1000, "max_delay": "9 days"}))
    instance = db.call("flow_start", "f", {})
    db.start_workers()
    [third] = wait_until(lambda: [job for job in db.jobs(instance) if job["attempt"] == 3])
    assert third["due_at"] - db.instance(instance)["started_at"] >= timedelta(seconds=2)


@pytest.mark.parametrize("answer, undone", [
    (Response(body={"id": 7}), [7]), (Response(402), []), (Response(drop=True), [0])],
    ids=["accepted", "refused", "dropped"])
def test_a_cancel_lets_the_request_in_flight_finish_before_undoing(db, mock, answer, undone):
    db.script(NUMBERS)
    may_answer = Event()
    mock.on("/charge", held(may_answer, answer))
    define(db, "f", calculate("reserve", "1"), insert("release", 100), insert("ship", 999),
           node("charge", "http", url=f"{mock.url}/charge", body={}, retry={"delay": 0}),
           insert("refund", "${nodes.charge.body.id ?? 0}"),
           edges=[edge("reserve", "charge"), edge("charge", "ship"),
                  edge("reserve", "release", "undo"), edge("charge", "refund", "undo")])
    db.start_workers()
    instance = db.call("flow_start", "f", {})
    mock.wait()
    assert db.call("flow_cancel", instance)
    assert (db.call("flow_status", instance), numbers(db)) == ("undoing", [])
    may_answer.set()
    assert db.finished(instance)["status"] == "canceled"
    assert numbers(db) == [*undone, 100]
    assert (len(mock.requests), count(db, PENDING)) == (1, 0)


def test_a_request_in_flight_is_undone_when_its_sibling_fails(db, mock):
    db.script(NUMBERS)
    may_answer = Event()
    mock.on("/charge", held(may_answer, Response(body=7)))
    define(db, "f", node("l", "loop", over="[10]"), node("p", "parallel"), node("w", "wait"),
           node("charge", "http", url=f"{mock.url}/charge", body={}),
           insert("refund", "${item + nodes.charge.body}"),
           edges=[*branches("l", "p"), *branches("p", "charge", "w"),
                  edge("charge", "refund", "undo")])
    db.start_workers()
    instance = db.call("flow_start", "f", {})
    mock.wait()
    db.call("flow_fail", db.pending_job(instance, "w"), {"code": "no"})
    assert db.call("flow_status", instance) == "undoing"
    may_answer.set()
    assert db.finished(instance)["error"]["code"] == "no"
    assert numbers(db) == [17]


def test_a_request_that_resolved_while_its_sibling_failed_is_not_sent_again(db, mock):
    """Unless under the same key, and either way there is one charge to undo."""
    db.script(NUMBERS)
    may_answer = Event()
    mock.on("/charge", held(may_answer, Response()))
    define(db, "f", node("p", "parallel", retry={"attempts": 2, "delay": 0}), node("w", "wait"),
           node("charge", "http", url=f"{mock.url}/charge", body={}), insert("refund", 1),
           node("z", "end", status="failed"),
           edges=[*branches("p", "charge", "w"), edge("charge", "refund", "undo"), edge("p", "z")])
    db.start_workers()
    instance = db.call("flow_start", "f", {})
    mock.wait()
    db.call("flow_fail", db.pending_job(instance, "w"), {})
    may_answer.set()
    db.call("flow_resume", db.pending_job(instance, "w"), {})
    assert db.finished(instance)["error"]["node"] == "z"
    keys = {request.headers["idempotency-key"] for request in mock.requests}
    assert (len(keys), numbers(db)) == (1, [1])


def test_a_parent_canceled_as_its_child_ends_has_one_outcome(db):
    db.script(NUMBERS)
    define(db, "child", node("w", "wait"))
    define(db, "f", node("k", "flow", flow="child"), insert("z", "${input}"))
    other = db.connect()
    resolved = []
    for n in range(25):
        parent = db.call("flow_start", "f", n)
        job = db.pending_job(child_of(db, parent), "w")
        resumed, canceled = together(lambda: db.call("flow_resume", job, {}),
                                     lambda: other.call("flow_cancel", parent))
        assert resumed != canceled
        assert db.call("flow_status", parent) == ("resolved" if resumed else "canceled")
        resolved += [n] * resumed
    assert (numbers(db), count(db, PENDING)) == (resolved, 0)


def test_a_parent_hears_of_its_childs_end_once_through_a_crash(cluster, pg):
    pg.script(NUMBERS)
    pg.stop_workers()
    define(pg, "child", node("w", "wait"), insert("last", "${input}", background=True))
    define(pg, "f", node("k", "flow", flow="child", input="${input}"),
           node("hold", "sql", query="SELECT 1 FROM pg_advisory_xact_lock_shared(1)"),
           insert("z", "${input + 100}"), insert("h", "${input + 200}"),
           edges=[edge("k", "hold"), edge("hold", "z"), edge("k", "h", "error")])
    ends = ["flow_resume", "flow_fail", "flow_cancel"] * 2
    parents = [pg.call("flow_start", "f", n) for n in range(len(ends))]

    def end(n):
        child = child_of(pg, parents[n])
        arguments = [child] if ends[n] == "flow_cancel" else [pg.pending_job(child, "w"), {}]
        assert pg.call(ends[n], *arguments)

    for n in 0, 1, 2:
        end(n)
    pg.begin()
    for n in 3, 4, 5:
        end(n)
    cluster.restart("immediate")
    pg.reconnect()
    assert [visits(pg, parent) for parent in parents[3:]] == [["k:pending"]] * 3
    for n in 3, 4, 5:
        end(n)

    # The second crash comes when a child has taken its last step and its parent is going on.
    pg.connect().sql("SELECT pg_advisory_lock(1)")
    pg.start_workers()
    wait_until(lambda: count(pg, LOCK_WAITERS), what="a parent to go on")
    cluster.restart("immediate")
    pg.reconnect()
    pg.call("flow_health")

    for parent in parents:
        pg.finished(parent)
    assert [pg.steps(parent)[0]["status"] for parent in parents] == [
        "resolved", "failed", "canceled"] * 2
    assert numbers(pg) == [0, 3, 100, 103, 201, 202, 204, 205]
    assert count(pg, PENDING) == 0


def test_background_queries_in_branches_run_at_once(pg):
    """Each query blocks on a lock that the test holds, until both are seen waiting for it."""
    query = "SELECT 1 FROM pg_advisory_xact_lock_shared(1)"
    define(pg, "f", node("p", "parallel"),
           *(node(name, "sql", query=query, background=True) for name in "ab"),
           edges=branches("p", "a", "b"))
    pg.sql("SELECT pg_advisory_lock(1)")
    pg.start_workers()
    instance = pg.call("flow_start", "f", {})
    try:
        wait_until(lambda: count(pg, LOCK_WAITERS) == 2, what="both queries to have begun")
    finally:
        pg.sql("SELECT pg_advisory_unlock(1)")
    assert pg.finished(instance)["status"] == "resolved"


@pytest.mark.parametrize("ending", ["cancel", "race", "retry"])
def test_a_background_query_whose_branch_is_canceled_meanwhile_leaves_no_write(pg, ending):
    pg.script(NUMBERS)
    define(pg, "f", node("p", "parallel", mode="race", retry={"attempts": 2, "delay": 0}),
           node("q", "sql", background=True,
                query="INSERT INTO t SELECT 1 FROM pg_advisory_xact_lock_shared(1)"),
           node("w", "wait"), edges=branches("p", "q", "w"))
    pg.sql("SELECT pg_advisory_lock(1)")
    instance = pg.call("flow_start", "f", {})
    try:
        wait_until(lambda: count(pg, LOCK_WAITERS), what="the query to have begun")
        pg.sql("SET lock_timeout = '15s'")
        if ending == "cancel":
            assert pg.call("flow_cancel", instance)
        else:
            function = "flow_resume" if ending == "race" else "flow_fail"
            assert pg.call(function, pg.pending_job(instance, "w"), {})
    finally:
        pg.sql("SELECT pg_advisory_unlock(1)")
    assert pg.finished(instance)["status"] == ("canceled" if ending == "cancel" else "resolved")
    pg.stop_workers()
    assert numbers(pg) == ([1] if ending == "retry" else [])


def test_background_queries_in_concurrent_rounds_each_take_effect_once(db):
    db.script(NUMBERS)
    define(db, "f", node("l", "loop", over="200", concurrency=16),
           insert("a", "${item}", background=True), edges=branches("l", "a"))
    db.start_workers()
    instance = db.call("flow_start", "f", {})
    assert db.finished(instance)["output"] == {"looped": 200, "done": 200, "failed": 0}
    assert numbers(db) == list(range(200))
