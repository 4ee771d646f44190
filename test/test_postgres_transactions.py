"""Flows inside their callers' transactions: locks, snapshots, cancels and the graph cache."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from flows import define, delay, node, query, start
from harness.database import Error
from harness.support import wait_until

WAIT = node("approve", "wait")
ACCOUNTS = ("CREATE TABLE accounts (id int PRIMARY KEY, balance int);"
            "INSERT INTO accounts VALUES (1, 0), (2, 0)")
CREDIT = "UPDATE accounts SET balance = balance + 1 WHERE id = 1"
CYCLE = {"start": "a", "nodes": [node(name, "calculate", expression="1") for name in "ab"],
         "edges": [{"source": "a", "target": "b"}, {"source": "b", "target": "a"}]}


@pytest.fixture
def threads(pg):
    with ThreadPoolExecutor() as pool:
        yield pool
        pg.cluster.psql("SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
                        f" WHERE datname = '{pg.name}' AND backend_type = 'client backend'")


def pid(db):
    return db.connection.info.backend_pid


def wait_for_event(db, event, backend_type="client backend"):
    """Wait until a process waits on `event`, or on an event of that type, and return its pid."""
    return wait_until(lambda: db.value(
        "SELECT pid FROM pg_stat_activity WHERE datname = current_database()"
        " AND $1 IN (wait_event, wait_event_type) AND backend_type = $2", event, backend_type),
        what=f"a wait on {event}")


def refusal(function, *arguments):
    with pytest.raises(Error) as caught:
        function(*arguments)
    return caught.value


def test_a_caller_wins_a_deadlock_with_a_worker(pg):
    """The caller holds a business row and wants the instance, and the worker does the reverse."""
    pg.script(ACCOUNTS)
    caller = pg.connect()
    caller.begin()
    caller.sql("UPDATE accounts SET balance = 100 WHERE id = 1")
    instance = start(pg, "f", query("credit", CREDIT), background=True)
    wait_for_event(pg, "Lock", "flowengine worker")

    assert caller.call("flow_cancel", instance) is True
    caller.sql("COMMIT")
    assert pg.finished(instance)["status"] == "canceled"
    assert pg.value("SELECT balance FROM accounts WHERE id = 1") == 100


def test_a_worker_that_gave_up_a_lock_tries_again_without_spending_an_attempt(pg):
    pg.script(ACCOUNTS + "; CREATE SEQUENCE tries")
    holder = pg.connect()
    holder.begin()
    holder.sql(CREDIT)
    instance = start(pg, "f", query("before", "SELECT 1"),
                     query("credit", f"{CREDIT} AND (SELECT nextval('tries')) > 0"),
                     background=True)
    wait_until(lambda: pg.value("SELECT last_value FROM tries") >= 4)
    holder.sql("COMMIT")

    assert pg.finished(instance)["status"] == "resolved"
    assert [step["status"] for step in pg.steps(instance)] == ["resolved", "resolved"]
    assert {job["attempt"] for job in pg.jobs(instance)} == {1}
    assert pg.value("SELECT balance FROM accounts WHERE id = 1") == 2


def test_instances_that_wait_for_a_locked_row_do_not_starve_others_of_their_flow(pg):
    pg.script(ACCOUNTS + "; CREATE SEQUENCE tries")
    pg.connect().script(f"BEGIN; {CREDIT}")
    define(pg, "f", delay("nap", "1ms"), query("count", "SELECT nextval('tries')"),
           query("credit", "UPDATE accounts SET balance = balance + 1 WHERE id = ${input}"))
    pg.sql("SELECT flow_start('f', '1') FROM generate_series(1, 20)")
    wait_until(lambda: pg.value("SELECT last_value FROM tries") > 5)

    assert pg.finished(pg.call("flow_start", "f", 2))["status"] == "resolved"


def test_a_worker_passes_over_a_locked_instance_and_comes_back(pg):
    pg.stop_workers()
    locked = start(pg, "f", delay("nap", "1ms"))
    other = pg.call("flow_start", "f", {})
    holder = pg.connect()
    holder.begin()
    holder.call("flow_cancel", locked)
    pg.start_workers()

    assert pg.finished(other)["status"] == "resolved"
    holder.sql("ROLLBACK")
    assert pg.finished(locked)["status"] == "resolved"


def test_a_deadlock_is_raised_to_the_caller_and_not_recorded(pg, threads):
    pg.script(ACCOUNTS)
    define(pg, "f", query("credit", CREDIT))
    caller, rival = pg.connect(), pg.connect()
    caller.script("BEGIN; UPDATE accounts SET balance = 5 WHERE id = 2")
    rival.script(f"SET deadlock_timeout = '1h'; BEGIN; {CREDIT}")
    blocked = threads.submit(rival.sql, "UPDATE accounts SET balance = 7 WHERE id = 2")
    wait_for_event(pg, "Lock")

    caller.sql("SET deadlock_timeout = '10ms'")
    assert refusal(caller.call, "flow_start", "f", {}).sqlstate == "40P01"
    blocked.result()
    assert pg.value("SELECT count(*) FROM flow_instances") == 0


def test_a_serialization_failure_is_raised_to_the_caller_and_not_recorded(pg):
    pg.script(ACCOUNTS)
    define(pg, "f", query("credit", CREDIT))
    caller = pg.connect()
    caller.script("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    pg.sql(CREDIT)

    assert refusal(caller.call, "flow_start", "f", {}).sqlstate == "40001"
    caller.sql("ROLLBACK")
    assert caller.call("flow_run", "f", {}) == {"count": 1, "rows": []}


def test_a_lock_timeout_is_the_callers_while_nowait_is_the_nodes(pg):
    pg.script(ACCOUNTS)
    holder = pg.connect()
    holder.script(f"BEGIN; {CREDIT}")
    pg.sql("SET lock_timeout = '50ms'")

    assert refusal(start, pg, "waits", query("credit", CREDIT)).sqlstate == "55P03"
    instance = start(pg, "nowait", query("lock", "SELECT FROM accounts FOR UPDATE NOWAIT"))
    assert pg.instance(instance)["error"]["sqlstate"] == "55P03"


def test_canceling_a_workers_query_is_no_error_of_the_node(pg):
    pg.script("CREATE TABLE naps AS SELECT 60 AS seconds; CREATE SEQUENCE tries")
    nap = query("nap", "SELECT nextval('tries'), pg_sleep(seconds) FROM naps")
    pg.set(workers=1)
    instance = start(pg, "f", nap, background=True)
    worker = wait_for_event(pg, "PgSleep", "flowengine worker")
    pg.sql("UPDATE naps SET seconds = 0")
    pg.sql("SELECT pg_cancel_backend($1)", worker)

    assert pg.finished(instance)["output"]["rows"] == [{"nextval": 2, "pg_sleep": ""}]
    assert pg.worker_pids() == [worker]


@pytest.mark.settings(public_url="http://127.0.0.1")
def test_a_stale_snapshot_fails_rather_than_miss_an_early_callback(pg):
    instance = start(pg, "f", node("url", "set", vars={"url": "${callback_url('paid')}"}),
                     WAIT, node("paid", "webhook"))
    job = pg.pending_job(instance, "approve")
    path = pg.instance(instance)["vars"]["url"].removeprefix("http://127.0.0.1")
    caller = pg.connect()
    caller.script("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    assert pg.call("flow_request", {"path": path, "body": {"n": 1}})["status"] == 202

    assert refusal(caller.call, "flow_resume", job, None).sqlstate == "40001"
    caller.sql("ROLLBACK")
    assert caller.call("flow_resume", job, None) is True
    assert pg.call("flow_output", instance)["body"] == {"n": 1}


def test_workers_ignore_the_databases_defaults_for_transactions(pg):
    pg.stop_workers()
    pg.script(ACCOUNTS)
    instance = start(pg, "f", query("credit", CREDIT),
                     query("show", "SHOW transaction_isolation"), background=True)
    pg.sql(f"CREATE ROLE {pg.name}_app")
    for setting in ("default_transaction_isolation = serializable",
                    "default_transaction_read_only = on", f"role = {pg.name}_app",
                    "flowengine.workers = 1"):
        pg.sql(f"ALTER DATABASE {pg.name} SET {setting}")
    pg.connect().call("flow_health")

    assert pg.finished(instance)["output"]["rows"] == [{"transaction_isolation": "read committed"}]


def test_of_two_racing_starts_with_one_key_only_the_first_runs(pg, threads):
    pg.script(ACCOUNTS)
    define(pg, "f", query("credit", CREDIT))
    first, second = pg.connect(), pg.connect()
    first.begin()
    instance = first.call("flow_start", "f", {}, {"key": "k"})
    repeat = threads.submit(second.call, "flow_start", "f", {}, {"key": "k"})
    wait_for_event(pg, "Lock")
    first.sql("COMMIT")

    assert repeat.result() == instance
    assert pg.value("SELECT balance FROM accounts WHERE id = 1") == 1


@pytest.mark.settings(max_steps=1000000000, inline_steps=1000000000)
@pytest.mark.parametrize("function", ["flow_run", "flow_start"])
def test_statement_timeout_stops_a_cycle_that_never_waits(pg, function):
    pg.call("flow_define", "f", CYCLE)
    pg.sql("SET statement_timeout = '100ms'")
    error = refusal(pg.call, function, "f", {})
    pg.sql("RESET statement_timeout")

    assert error.message == "canceling statement due to statement timeout"
    assert pg.value("SELECT count(*) FROM flow_instances") == 0
    assert pg.call("flow_output", start(pg, "g", node("n", "calculate", expression="6 * 7"))) == 42


@pytest.mark.settings(max_steps=1000000000)
@pytest.mark.parametrize("flow", ["cycle", "sleep", "sleep_with_timeout"])
def test_a_cancel_stops_a_call_and_is_not_recorded(pg, threads, flow):
    pg.call("flow_define", "cycle", CYCLE)
    define(pg, "sleep", query("nap", "SELECT pg_sleep(60)"))
    define(pg, "sleep_with_timeout", query("nap", "SELECT pg_sleep(60)", timeout="1 hour"))
    caller = pg.connect()
    call = threads.submit(refusal, caller.call, "flow_run", flow, {})
    wait_until(lambda: pg.value(
        "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE pid = $1"
        " AND state = 'active' AND query_start < now() - interval '100ms'", pid(caller)))

    assert call.result().message == "canceling statement due to user request"
    assert caller.value("SELECT count(*) FROM flow_instances") == 0


def test_a_cycle_with_a_zero_delay_starves_nothing_and_can_be_canceled(pg):
    pg.call("flow_define", "spin", {**CYCLE, "nodes": [delay("a", 0), delay("b", 0)]})
    spinning = pg.call("flow_start", "spin", {}, {"background": True})
    wait_until(lambda: len(pg.steps(spinning)) > 20)

    assert pg.finished(start(pg, "timer", delay("nap", "10ms")))["status"] == "resolved"
    assert pg.call("flow_cancel", spinning) is True
    assert pg.call("flow_status", spinning) == "canceled"


def test_a_rolled_back_version_does_not_linger_in_the_cache(pg):
    pg.begin()
    define(pg, "f", node("n", "calculate", expression="'old'"))
    assert pg.call("flow_run", "f", {}) == "old"
    pg.sql("ROLLBACK")

    assert refusal(pg.call, "flow_run", "f", {}).code == "unknown_flow"
    define(pg, "f", node("n", "calculate", expression="'new'"))
    assert pg.call("flow_run", "f", {}) == "new"


def test_a_session_sees_at_once_what_another_defines_and_configures(pg):
    other = pg.connect()
    for version in 1, 2:
        other.script("DROP EXTENSION flowengine; CREATE EXTENSION flowengine")
        define(other, "f", node("n", "calculate", expression=f"[{version}, config.rate]"))
        for rate in 10, 20:
            other.call("flow_set_config", "rate", rate)
            assert pg.call("flow_run", "f", {}) == [version, rate]


def test_the_cache_is_bounded_and_keeps_a_flow_that_is_running(pg):
    """The inner flows push each other out of the cache, and their plans go with them."""
    pg.sql("""SELECT flow_define('f' || n, jsonb_build_object('nodes', jsonb_build_array(
                  jsonb_build_object('id', 'q', 'type', 'sql', 'data',
                                     jsonb_build_object('query', 'SELECT ' || n || ' AS n')))))
              FROM generate_series(1, 1200) AS n""")
    define(pg, "outer",
           query("all", "SELECT sum((flow_run('f' || n) #>> '{rows,0,n}')::int)"
                        " FROM generate_series(1, 1200) AS n"),
           node("sum", "calculate", expression="nodes.all.rows[0].sum"))

    assert pg.call("flow_run", "outer", {}) == 1200 * 1201 // 2
    assert pg.value("SELECT count(*) FROM pg_backend_memory_contexts"
                    " WHERE name = 'CachedPlanSource'") < 600


def test_starts_without_sql_nodes_take_no_subtransactions_and_no_locks_of_their_own(pg):
    define(pg, "f", node("n", "calculate", expression="1"), WAIT)
    pg.begin()
    pg.sql("SELECT count(flow_start('f', '{}', jsonb_build_object('key', n::text)))"
           " FROM generate_series(1, 5000) AS n")

    assert pg.value("SELECT count(*) FROM pg_locks WHERE pid = pg_backend_pid()") < 100
    assert pg.sql("SELECT count(*), count(DISTINCT xmin::text) AS writers"
                  " FROM _flowengine.instances") == [{"count": 5000, "writers": 1}]


@pytest.mark.parametrize("instances, nodes", [(300, 1), (20, 23), (2, 150)])
def test_a_worker_commits_before_its_64th_subtransaction(pg, instances, nodes):
    pg.sql("CREATE TABLE writes (top xid8 DEFAULT pg_current_xact_id())")
    define(pg, "f", *(query(f"n{i}", "INSERT INTO writes DEFAULT VALUES") for i in range(nodes)))
    pg.sql("""SELECT flow_start('f', '{}', '{"background": true}') FROM generate_series(1, $1)""",
           instances)
    wait_until(lambda: pg.value("SELECT bool_and(status = 'resolved') FROM flow_instances"))

    sizes = [row["count"] for row in pg.sql("SELECT count(*) FROM writes GROUP BY top")]
    assert sum(sizes) == instances * nodes
    assert 1 < max(sizes) < 64


def test_await_returns_the_final_status_or_the_current_one_when_time_is_up(pg):
    assert pg.call("flow_await", start(pg, "timer", delay("nap", "50ms")), 15) == "resolved"
    assert pg.call("flow_await", start(pg, "f", WAIT), 0.05) == "waiting"


def test_await_refuses_an_instance_that_its_own_transaction_holds(pg):
    pg.begin()
    error = refusal(pg.call, "flow_await", start(pg, "new", WAIT), 15)
    assert (error.code, error.sqlstate) == ("wrong_state", "55000")
    assert error.hint.startswith("Commit first")
    pg.sql("ROLLBACK")

    instance = start(pg, "f", WAIT, node("again", "wait"))
    job = pg.pending_job(instance, "approve")
    for resumed in True, False:  # a repeat changes nothing, but still takes the lock
        pg.script("BEGIN; SAVEPOINT s")
        assert pg.call("flow_resume", job, None) is resumed
        pg.script("RELEASE s; SAVEPOINT t")
        assert "this transaction holds it" in refusal(pg.call, "flow_await", instance, 15).message
        pg.script("ROLLBACK TO t; COMMIT")


def test_await_refuses_a_fixed_snapshot_unless_the_instance_has_ended(pg):
    ended = start(pg, "f", node("n", "calculate", expression="1"))
    waiting = start(pg, "g", WAIT)
    pg.sql("BEGIN ISOLATION LEVEL REPEATABLE READ")

    assert pg.call("flow_await", ended, 15) == "resolved"
    assert "READ COMMITTED" in refusal(pg.call, "flow_await", waiting, 15).hint


def test_await_is_refused_in_a_sql_node_and_obeys_statement_timeout(pg):
    waiting = start(pg, "f", WAIT)
    define(pg, "g", query("await", f"SELECT flow_await({waiting}, 15)"))
    assert "a sql node cannot await" in refusal(pg.call, "flow_run", "g", {}).message

    pg.sql("SET statement_timeout = '100ms'")
    assert refusal(pg.call, "flow_await", waiting, 60).sqlstate == "57014"
