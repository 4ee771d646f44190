"""One role's signals, tasks, questions, limits and controls are out of another's reach."""

import pytest

from flows import count, define, node, query, start
from harness.database import Error


def log_in(pg, name, member_of="flowengine_author"):
    pg.sql(f"CREATE ROLE {pg.name}_{name} LOGIN IN ROLE {member_of}")
    return pg.connect(f"{pg.name}_{name}")


@pytest.fixture
def ana(pg):
    return log_in(pg, "ana")


@pytest.fixture
def bo(pg):
    return log_in(pg, "bo")


def refusal(db, *call):
    with pytest.raises(Error) as raised:
        db.call(*call)
    return raised.value.code


def test_only_the_owner_and_its_members_control_a_flow_and_its_instances(pg, ana, bo):
    asking = start(ana, "asks", node("m", "manual", assignees="cy"))
    working = start(ana, "works", node("t", "task", queue="q"))
    failed = start(ana, "fails", node("w", "wait"))
    define(ana, "idle", node("w", "wait"))
    ana.call("flow_fail", ana.pending_job(failed, "w"))
    [task] = ana.call("flow_claim", "q")
    calls = [
        (("flow_signal", asking, "e"), "queued"),
        (("flow_pause", asking), True),
        (("flow_unpause", asking), True),
        (("flow_answer", ana.pending_job(asking, "m"), "cy", True), True),
        (("flow_heartbeat", task["job_id"]), True),
        (("flow_resume", ana.pending_job(working, "t")), True),
        (("flow_retry", failed), True),
        (("flow_disable", "idle"), True),
        (("flow_enable", "idle"), True),
        (("flow_drop", "idle"), ""),
    ]
    member = log_in(pg, "member", ana.user)
    for call, result in calls:
        assert refusal(bo, *call) == "permission_denied", call
        assert member.call(*call) == result, call


def test_a_role_sees_only_its_own_assignments(pg, ana, bo):
    start(ana, "a", node("m", "manual", assignees=bo.user, title="salaries"))
    start(bo, "b", node("m", "manual", assignees="cy", title="lunch"))
    titles = "SELECT array_agg(title ORDER BY title) FROM flow_assignments"
    assert [each.value(titles) for each in (ana, bo, pg)] == [
        ["salaries"], ["lunch"], ["lunch", "salaries"]]


def test_no_role_may_touch_a_private_table(pg, ana):
    assert count(pg, "pg_class WHERE relnamespace = '_flowengine'::regnamespace AND relkind = 'r'"
                     f" AND has_table_privilege('{ana.user}', oid,"
                     " 'SELECT, INSERT, UPDATE, DELETE, TRUNCATE')") == 0


def test_a_role_claims_only_its_own_tasks_from_a_queue_of_a_shared_name(pg, ana, bo):
    for name, owner in ("a", ana), ("b", bo):
        define(owner, name, node("t", "task", queue="q", input=name))
        for _ in range(3):
            owner.call("flow_start", name, {})

    def claim(db, how_many):
        return sorted(task["input"] for task in db.call("flow_claim", "q", how_many))

    assert claim(log_in(pg, "cy"), 9) == []
    assert claim(bo, 2) == ["b", "b"]
    assert claim(ana, 1) == ["a"]
    assert claim(log_in(pg, "both", f"{ana.user}, {bo.user}"), 9) == ["a", "a", "b"]


def test_a_worker_for_two_roles_gets_their_tasks_in_order_of_priority_and_age(pg, ana, bo):
    for name, owner in ("a", ana), ("b", bo):
        define(owner, name, node("t", "task", queue="q", input="${input}"))
    bo.call("flow_start", "b", "old")
    ana.call("flow_start", "a", "new")
    bo.call("flow_start", "b", "urgent", {"priority": 1})
    assert [pg.call("flow_claim", "q")[0]["input"] for _ in range(3)] == ["urgent", "old", "new"]


@pytest.mark.parametrize("background", [False, True], ids=["inline", "on a worker"])
@pytest.mark.parametrize("reach", [
    node("n", "flow", flow="private"),
    node("n", "flow", flow="private", wait=False),
    node("n", "signal", flow="private", key="k", event="e"),
    node("n", "signal", flow="private", key="no such key", event="e"),
    query("n", "SELECT flow_signal(${input}, 'e')"),
    query("n", "SELECT flow_pause(${input})"),
], ids=["flow", "detached flow", "signal", "unknown key", "sql signal", "sql pause"])
def test_a_node_does_not_reach_another_roles_flow_even_for_a_superuser(pg, ana, bo, reach,
                                                                       background):
    define(ana, "private", node("w", "wait", event="e"))
    target = ana.call("flow_start", "private", {}, {"key": "k"})
    define(bo, "f", reach)
    instance = pg.finished(pg.call("flow_start", "f", target, {"background": background}))
    assert instance["status"] == "error"
    assert "permission denied" in instance["error"]["message"]
    assert ana.sql("SELECT status FROM flow_instances") == [{"status": "waiting"}]


def test_a_flow_that_a_member_starts_or_signals_runs_as_its_own_owner(pg, ana):
    lead = log_in(pg, "lead", ana.user)
    who = query("who", "SELECT current_user::text AS name")
    define(ana, "child", who)
    define(ana, "listens", node("w", "wait", event="e"), who)
    listener = ana.call("flow_start", "listens", {}, {"key": "k"})
    instance = start(lead, "f", node("c", "flow", flow="child"),
                     node("s", "signal", flow="listens", key="k", event="e"), who,
                     node("o", "output", value="${nodes.c.rows + nodes.who.rows}"))
    assert lead.call("flow_output", instance) == [{"name": ana.user}, {"name": lead.user}]
    assert ana.call("flow_output", listener)["rows"] == [{"name": ana.user}]


def test_a_role_cannot_use_up_another_roles_limit_by_its_key(ana, bo):
    for name, owner in ("a", ana), ("b", bo):
        start(owner, name, node("t", "task", queue="q", limit={"key": "api", "concurrency": 1}))
        assert len(owner.call("flow_claim", "q")) == 1


def test_a_role_cannot_drop_or_disable_the_version_that_another_added(pg, ana):
    define(ana, "f", node("w", "wait"))
    define(log_in(pg, "lead", ana.user), "f", node("v", "wait"))
    assert refusal(ana, "flow_drop", "f") == "permission_denied"
    assert refusal(ana, "flow_disable", "f") == "permission_denied"


def test_a_large_object_that_one_flow_opened_is_closed_for_the_next_in_the_batch(pg, ana, bo):
    pg.stop_workers()
    secret = ana.value("SELECT lo_from_bytea(0, 'for ana only')")
    define(ana, "opens", query("q", f"SELECT lo_open({secret}, 262144)"))
    define(bo, "reads", query("q", "SELECT loread(0, 100)"))
    readers = []
    for _ in range(5):
        ana.call("flow_start", "opens", {}, {"background": True})
        readers.append(bo.call("flow_start", "reads", {}, {"background": True}))
    pg.start_workers()
    assert [pg.finished(each)["status"] for each in readers] == ["error"] * 5
