"""Values and documents that are too large to write out in a scenario, on both hosts."""

import pytest

from flows import NUMBERS, count, define, edge, insert, node, numbers
from harness.database import Error


def nested(depth):
    return [nested(depth - 1)] if depth else 1


def test_a_value_at_the_depth_limit_is_stored_and_a_deeper_one_is_refused(db):
    define(db, "f", node("c", "calculate", expression="input"), node("w", "wait"),
           node("o", "output", value="${nodes.c}"))
    with pytest.raises(Error, match="limit_exceeded: .*input.*100"):
        db.call("flow_start", "f", nested(101))
    instance = db.call("flow_start", "f", nested(100))
    assert db.call("flow_resume", db.pending_job(instance, "w"), nested(100))
    assert [step["output"] for step in db.steps(instance)] == [nested(100)] * 3


@pytest.mark.settings(max_value_bytes=2000, max_document_bytes=2000)
def test_what_is_too_large_is_refused_with_its_setting_and_nothing_is_lost(db):
    with pytest.raises(Error, match="(?s)limit_exceeded: .*max_document_bytes"):
        define(db, "f", node("w", "wait", label="x" * 2000))
    define(db, "f", node("w", "wait"))
    instance = db.call("flow_start", "f", {})
    job = db.pending_job(instance, "w")
    for call in ("flow_start", "f"), ("flow_resume", job), ("flow_fail", job):
        with pytest.raises(Error, match="(?s)limit_exceeded: .*max_value_bytes"):
            db.call(*call, "x" * 2000)
    assert db.call("flow_resume", job, "x" * 1998)
    assert db.call("flow_output", instance) == "x" * 1998


@pytest.mark.settings(max_value_bytes=2000)
def test_a_lower_limit_does_not_strand_an_instance(db):
    db.set(max_value_bytes=10_000)
    define(db, "f", node("w", "wait"), node("c", "calculate", expression="size(input)"))
    instance = db.call("flow_start", "f", "x" * 5000)
    db.set(max_value_bytes=2000)
    db.call("flow_resume", db.pending_job(instance, "w"), {})
    assert db.call("flow_output", instance) == 5000


def test_names_and_keys_have_a_longest_length(db):
    define(db, "f" * 200, node("w", "wait"))
    instance = db.call("flow_start", "f" * 200, {}, {"key": "é" * 512})
    assert db.call("flow_find", "f" * 200, "é" * 512) == instance
    with pytest.raises(Error, match="at most 1024 bytes"):
        db.call("flow_start", "f" * 200, {}, {"key": "é" * 513})
    with pytest.raises(Error, match="at most 200 bytes"):
        define(db, "f" * 201, node("w", "wait"))


def test_the_longest_flow_runs_and_keeps_every_step(db):
    chain = [node(f"n{n}", "calculate", expression=f"nodes.n{n - 1} + 1" if n else "1")
             for n in range(10_001)]
    with pytest.raises(Error, match="limit is 10000"):
        define(db, "f", *chain)
    define(db, "f", *chain[:-1])
    assert db.call("flow_run", "f", {}) == 10_000
    steps = db.view("SELECT output FROM flow_steps ORDER BY seq")
    assert [step["output"] for step in steps] == list(range(1, 10_001))


def test_an_error_that_quotes_a_long_name_is_cut_between_characters(db):
    for padding in range(4):
        with pytest.raises(Error, match="invalid_document: .*unknown key"):
            define(db, "f", node("w", "wait", **{"x" * padding + "🙂" * 500: 1}))


def test_more_flows_than_the_cache_holds_each_run_their_own_graph(db):
    """The outer flow is in use while the others push it out."""
    db.script(NUMBERS)
    db.begin()
    for n in range(1, 601):
        define(db, f"f{n}", insert("save", n))
    define(db, "outer", node("all", "sql", query="SELECT count(flow_run(name, '{}'))"
                             " FROM flow_definitions WHERE name <> 'outer'"), insert("save", 0))
    db.sql("COMMIT")
    for _ in range(2):
        db.call("flow_run", "outer", {})
    assert numbers(db) == sorted(list(range(601)) * 2)


def test_the_rows_written_do_not_grow_with_the_steps_taken(db):
    def rows_written(steps):
        query = ("SELECT total_changes()" if db.host == "sqlite" else
                 "SELECT sum(n_tup_ins + n_tup_upd + n_tup_del) FROM pg_stat_xact_user_tables")
        db.begin()
        before = db.value(query)
        db.call("flow_start", "f", steps)
        written = db.value(query) - before
        db.sql("COMMIT")
        return written

    define(db, "f", node("add", "set", vars={"n": "${(vars.n ?? 0) + 1}"}), node("e", "end"),
           edges=[{**edge("add", "add"), "data": {"when": "vars.n < input"}},
                  edge("add", "e", "else")], start="add")
    assert rows_written(1) == rows_written(500) == 1
    assert count(db, "flow_steps") == 503


def test_a_collected_value_that_is_too_deep_fails_the_loop_and_not_the_caller(db):
    template = "${nodes.w}"
    for _ in range(20):
        template = [template]
    define(db, "f", node("l", "loop", over="2", collect=template), node("w", "wait"),
           edges=[edge("l", "w", "branch")])
    instance = db.call("flow_start", "f", {})
    assert db.call("flow_resume", db.pending_job(instance, "w"), nested(98))
    error = db.instance(instance)["error"]
    assert (error["status"], error["code"], error["node"]) == ("error", "limit_exceeded", "l")
