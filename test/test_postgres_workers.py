"""Background workers: when they come and go, and what they do not stand in the way of."""

import re
import signal
from pathlib import Path

import pytest

from flows import define, delay, node, query, start, start_many
from harness.mock import Response
from harness.postgres import Postgres
from harness.support import wait_until

IDLE_DEADLINE = 30  # workers retire after ten idle seconds, unless a job is due within ten more
BACKGROUND = '{"background": true}'
LOG = "CREATE TABLE log (n int)"
WRITE = query("write", "INSERT INTO log VALUES (1)")
SLOW_WRITE = query("write", "INSERT INTO log SELECT 1 FROM pg_sleep(0.5)")


def wait_for_rows(db, count, seconds=15):
    """Watches the table, as a call of a flow_ function could itself start a worker."""
    wait_until(lambda: db.value("SELECT count(*) FROM log") >= count, seconds, f"row {count}")
    assert db.value("SELECT count(*) FROM log") == count


def wait_for_sleeper(db):
    """Wait until a worker has been in pg_sleep() for longer than a leader would be."""
    wait_until(lambda: db.value(
        "SELECT true FROM pg_stat_activity WHERE datname = current_database()"
        " AND wait_event = 'PgSleep' AND xact_start < now() - interval '400ms'"))


def wait_for_worker(db):
    return wait_until(db.worker_pids, what="a worker")


def test_workers_start_on_demand_retire_when_idle_and_return_for_a_distant_timer(pg):
    pg.sql(LOG)
    assert pg.worker_pids() == []
    start(pg, "distant", delay("nap", "30s"), WRITE)
    start(pg, "slow", SLOW_WRITE, background=True)
    wait_for_rows(pg, 1)
    assert len(pg.worker_pids()) > 1

    wait_until(lambda: not pg.worker_pids(), IDLE_DEADLINE, "the workers to retire")
    assert pg.value("SELECT count(*) FROM log") == 1
    wait_for_rows(pg, 2, IDLE_DEADLINE)


@pytest.mark.settings(workers=0)
def test_with_no_workers_jobs_wait_and_health_says_why(pg, open_database):
    instance = start(pg, "f", delay("nap", "1ms"))
    neighbour = open_database("postgres", workers=1)
    assert neighbour.finished(start(neighbour, "f", delay("nap", "300ms")))["status"] == "resolved"

    health = pg.call("flow_health")
    assert (health["workers"], health["backlog"]) == (0, 1)
    assert "The setting workers is 0, so no job is served." in health["notices"]
    pg.start_workers()
    assert pg.finished(instance)["status"] == "resolved"


@pytest.mark.settings(workers=1)
def test_one_worker_serves_timers_requests_and_slow_sql(pg, mock):
    mock.on("/ping")
    pg.sql(LOG)
    start(pg, "f", delay("nap", "1ms"), node("ping", "http", url=f"{mock.url}/ping"), SLOW_WRITE)

    wait_for_rows(pg, 1)
    assert len(pg.worker_pids()) == 1


def test_a_slow_sql_node_holds_up_no_timer_and_no_request(pg, mock):
    mock.on("/ping")
    slow = start(pg, "slow", query("nap", "SELECT pg_sleep(600)"), background=True)
    for _ in range(3):
        pg.call("flow_start", "slow", {}, {"background": True})
    wait_for_sleeper(pg)
    quick = start(pg, "quick", delay("nap", "10ms"), node("ping", "http", url=f"{mock.url}/ping"),
                  query("read", "SELECT 1"))

    assert pg.finished(quick)["status"] == "resolved"
    assert pg.instance(slow)["finished_at"] is None


def test_a_slow_deferred_trigger_holds_up_no_timer(pg):
    pg.script(f"""{LOG};
        CREATE FUNCTION nap() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN PERFORM pg_sleep(600); RETURN NULL; END';
        CREATE CONSTRAINT TRIGGER nap AFTER INSERT ON log INITIALLY DEFERRED
            FOR EACH ROW EXECUTE FUNCTION nap()""")
    start(pg, "slow", WRITE, background=True)
    wait_for_sleeper(pg)

    assert pg.finished(start(pg, "quick", delay("nap", "10ms")))["status"] == "resolved"


def test_two_databases_keep_their_work_apart(open_database, mock):
    """Their ids and flow names are the same."""
    mock.on("/ping")
    databases = [open_database("postgres") for _ in range(2)]
    for number, db in enumerate(databases):
        db.sql(LOG)
        define(db, "f", delay("nap", "10ms"), node("ping", "http", url=f"{mock.url}/ping"),
               query("write", f"INSERT INTO log VALUES ({number})"))
    for db in databases:
        start_many(db, "f", 20, BACKGROUND)

    for number, db in enumerate(databases):
        wait_for_rows(db, 20)
        assert db.sql("SELECT DISTINCT n FROM log") == [{"n": number}]
    assert len({request.headers["idempotency-key"] for request in mock.requests}) == 40


def test_without_a_free_slot_jobs_wait_for_one_and_slow_sql_needs_no_second(cluster, pg,
                                                                            open_database):
    """Of the two slots, the launcher takes one."""
    cluster.configure({"max_worker_processes": 2, "max_logical_replication_workers": 0})
    cluster.restart()
    pg.reconnect()
    pg.sql(LOG)
    pg.listen()  # keeps its worker
    start(pg, "slow", SLOW_WRITE, background=True)
    wait_for_rows(pg, 1)

    other = open_database("postgres")
    other.sql(LOG)
    start(other, "f", WRITE, background=True)
    assert "Raise max_worker_processes" in str(other.call("flow_health")["notices"])
    assert other.worker_pids() == []
    pg.stop_workers()
    wait_for_rows(other, 1)


def test_a_prepared_transactions_jobs_run_once_it_commits_however_late(cluster, pg):
    cluster.configure({"max_prepared_transactions": 2})
    cluster.restart()
    pg.reconnect()
    pg.sql(LOG)
    define(pg, "f", query("write", "INSERT INTO log VALUES (${input})", background=True))
    for number in 1, 2:
        pg.script(f"BEGIN; SELECT flow_start('f', '{number}'); PREPARE TRANSACTION 't{number}'")
    pg.sql("SELECT pg_sleep(12.5)")  # longer than an idle worker stays
    pg.sql("ROLLBACK PREPARED 't1'")
    pg.sql("COMMIT PREPARED 't2'")

    wait_for_rows(pg, 1)
    assert pg.sql("TABLE log") == [{"n": 2}]


def test_a_recreated_extension_gets_nothing_of_the_old_ones_work(pg, mock):
    """The new instance and its job have the ids of the old ones, whose request is in flight."""
    mock.on("/old", Response(body="old", delay=0.5))
    mock.on("/new", Response(body="new", delay=1))
    old = start(pg, "f", node("call", "http", url=f"{mock.url}/old"))
    mock.wait(1)
    pg.script("DROP EXTENSION flowengine; CREATE EXTENSION flowengine")
    new = start(pg, "f", node("call", "http", url=f"{mock.url}/new"))

    assert new == old
    assert pg.finished(new)["output"]["body"] == "new"


def test_busy_workers_let_the_extension_be_dropped_and_leave(pg):
    pg.call("flow_define", "spin", {"start": "a", "nodes": [delay("a", "1ms")],
                                    "edges": [{"source": "a", "target": "a"}]})
    start_many(pg, "spin", 20, BACKGROUND)
    wait_until(lambda: pg.value("SELECT count(*) FROM flow_steps") > 100)
    pg.sql("DROP EXTENSION flowengine")
    wait_until(lambda: not pg.worker_pids(), what="the workers to leave")

    pg.sql("CREATE EXTENSION flowengine")
    assert pg.finished(start(pg, "f", delay("nap", "1ms")))["status"] == "resolved"


def test_workers_make_way_for_drop_database(pg):
    pg.listen()
    start(pg, "f", delay("nap", "1 hour"))
    pg.close()

    pg.cluster.psql(f"DROP DATABASE {pg.name}")


def test_workers_make_way_for_a_copy_of_their_database_and_come_back(pg, mock):
    mock.on("/ping", Response(delay=600), Response())
    pg.sql(LOG)
    start(pg, "f", node("ping", "http", url=f"{mock.url}/ping"), WRITE)
    mock.wait(1)
    pg.close()
    pg.cluster.psql(f"CREATE DATABASE {pg.name}_copy TEMPLATE {pg.name}")
    pg.cluster.psql(f"DROP DATABASE {pg.name}_copy")

    pg.reconnect()
    wait_for_rows(pg, 1)


def test_busy_workers_delay_neither_an_unrelated_drop_nor_a_fast_shutdown(cluster, pg, mock):
    mock.on("/ping", Response(delay=600), Response())
    pg.script(f"{LOG}; CREATE TABLE naps AS SELECT 600 AS seconds")
    start(pg, "request", node("ping", "http", url=f"{mock.url}/ping"), WRITE)
    start(pg, "sql", query("nap", "SELECT pg_sleep(seconds) FROM naps"), WRITE, background=True)
    mock.wait(1)
    wait_for_sleeper(pg)
    pg.sql("UPDATE naps SET seconds = 0")

    pg.sql("SET statement_timeout = '15s'")
    pg.sql("CREATE DATABASE unrelated")
    pg.sql("DROP DATABASE unrelated")
    cluster.stop("fast", seconds=15)
    cluster.start()
    pg.reconnect()
    pg.call("flow_health")
    wait_for_rows(pg, 2)


def test_shutdowns_are_not_held_against_a_job(cluster, pg):
    pg.sql("CREATE TABLE naps AS SELECT 600 AS seconds")
    instance = start(pg, "f", query("nap", "SELECT pg_sleep(seconds) FROM naps"), background=True)
    for seconds in 600, 600, 600, 0:
        wait_for_sleeper(pg)
        pg.sql("UPDATE naps SET seconds = $1", seconds)
        cluster.stop("fast", seconds=15)
        cluster.start()
        pg.reconnect()
        pg.call("flow_health")

    assert pg.finished(instance)["status"] == "resolved"


@pytest.mark.parametrize("preload", [False, True], ids=["on_demand", "preloaded"])
def test_terminated_processes_return_unaided_and_a_timer_fires_once(cluster, pg, preload):
    if preload:
        cluster.configure({"shared_preload_libraries": "flowengine"})
        cluster.restart()
        pg.reconnect()
    pg.sql(LOG)
    start(pg, "f", delay("nap", "3s"), WRITE)
    for victims in "flowengine worker", "flowengine launcher", "flowengine %":
        wait_for_worker(pg)
        wait_until(lambda: pg.value("SELECT count(pg_terminate_backend(pid, 5000))"
                                    " FROM pg_stat_activity WHERE backend_type LIKE $1", victims))

    wait_for_worker(pg)
    wait_for_rows(pg, 1)


def test_a_database_can_be_dropped_by_force_and_made_again_and_again(pg, mock):
    mock.on("/ping", Response(delay=600))
    name = f"{pg.name}_again"
    for turn in range(1, 6):
        pg.sql(f"CREATE DATABASE {name}")
        db = Postgres(pg.cluster, name)
        db.script("CREATE EXTENSION flowengine")
        db.set(http_allow="127.0.0.1")
        start(db, "request", node("ping", "http", url=f"{mock.url}/ping"))
        assert db.finished(start(db, "timer", delay("nap", "1ms")))["status"] == "resolved"
        mock.wait(turn)
        db.close()
        pg.sql(f"DROP DATABASE {name} WITH (FORCE)")


def test_a_job_that_kills_its_workers_ends_in_an_error_and_the_others_go_on(pg):
    pg.script(f"{LOG}; CREATE SEQUENCE deaths")
    risk = query("risk", "SELECT nextval('deaths'), pg_terminate_backend(pg_backend_pid()),"
                         " pg_sleep(1) WHERE ${input} = 5")
    define(pg, "f", risk, WRITE)
    pg.sql("""SELECT flow_start('f', to_jsonb(n), '{"background": true}')"""
           " FROM generate_series(1, 10) AS n")

    deadly = pg.finished(pg.value("SELECT id FROM flow_instances WHERE input = '5'"))
    assert (deadly["status"], deadly["error"]["code"]) == ("error", "worker_died")
    assert pg.value("SELECT last_value FROM deaths") == 3
    wait_for_rows(pg, 9)


@pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="needs Linux's /proc")
def test_the_network_thread_takes_no_signal_and_ends_with_its_worker(pg, mock):
    mock.on("/ping", Response(delay=600), Response())
    instance = start(pg, "f", node("ping", "http", url=f"{mock.url}/ping"))
    mock.wait(1)
    [worker] = pg.worker_pids()
    threads = [task for task in Path(f"/proc/{worker}/task").iterdir() if task.name != str(worker)]
    assert threads
    for thread in threads:
        blocked = int(re.search(r"SigBlk:\s*(\w+)", (thread / "status").read_text())[1], 16)
        for name in "HUP", "INT", "QUIT", "TERM", "ALRM", "USR1", "USR2", "URG":
            assert blocked >> (signal.Signals[f"SIG{name}"] - 1) & 1, name

    assert pg.value("SELECT pg_terminate_backend($1, 15000)", worker)
    assert pg.finished(instance)["status"] == "resolved"


def test_statistics_and_autovacuum_learn_of_what_only_workers_write(cluster, pg):
    cluster.configure({"autovacuum_naptime": 1})
    pg.script("SELECT pg_reload_conf(); CREATE TABLE counter AS SELECT 0 AS n")
    pg.listen()  # keeps the worker, whose exit would report for it
    define(pg, "f", query("count", "UPDATE counter SET n = n + 1"))
    start_many(pg, "f", 500, BACKGROUND)

    wait_until(lambda: pg.value("SELECT n_tup_upd = 500 AND autovacuum_count > 0"
                                " FROM pg_stat_user_tables WHERE relname = 'counter'"), 30)
    wait_until(lambda: pg.value("SELECT sum(autovacuum_count) > 0 FROM pg_stat_user_tables"
                                " WHERE schemaname = '_flowengine'"), 30)


def test_claims_do_not_wade_through_the_dead_rows_behind_an_old_snapshot(pg):
    dead, claims = 3000, 100

    def index_entries_read():
        pg.stop_workers()  # a process reports its counts as it exits
        count = pg.value("SELECT sum(idx_tup_read) FROM pg_stat_user_indexes")
        pg.start_workers()
        return count

    pg.sql(LOG)
    define(pg, "f", WRITE)
    pg.connect().script("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    start_many(pg, "f", dead, BACKGROUND)
    wait_for_rows(pg, dead, 60)
    before = index_entries_read()
    for done in range(1, claims + 1):
        start_many(pg, "f", 1, BACKGROUND)
        wait_for_rows(pg, dead + done)

    # The periodic sweep does read them all.
    assert claims < index_entries_read() - before < dead * claims / 5
