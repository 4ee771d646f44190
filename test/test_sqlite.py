"""The extension inside an application's SQLite connection."""

import json
import sqlite3
import subprocess
from contextlib import closing

import pytest

from flows import NUMBERS, count, define, delay, edge, insert, node, numbers
from harness.database import Error
from harness.sqlite import EXTENSION, SQLite
from harness.support import DEADLINE

pytestmark = pytest.mark.sqlite

DOUBLE = {"nodes": [node("c", "calculate", expression="input * 2")]}
# Statements that call flow_run() with `n`, from each kind of place.
CALLERS = {
    "select": "SELECT flow_run('f', $1)",
    "write": "INSERT INTO results SELECT flow_run('f', $1)",
    "trigger": "INSERT INTO events VALUES ($1)",
}


def connect(target, **options):
    connection = sqlite3.connect(target, isolation_level=None, **options)
    connection.enable_load_extension(True)
    connection.load_extension(str(EXTENSION))
    return closing(connection)


def shell(path, *commands):
    return subprocess.run(["sqlite3", "-init", "/dev/null", "-bail", path, f".load {EXTENSION}",
                           *commands], capture_output=True, text=True, timeout=DEADLINE)


@pytest.mark.parametrize("in_transaction", [False, True], ids=["alone", "in BEGIN"])
@pytest.mark.parametrize("caller", CALLERS)
def test_a_call_is_atomic_wherever_it_is_made(lite, caller, in_transaction):
    lite.script(f"""{NUMBERS}; CREATE TABLE results (r); CREATE TABLE events (n);
        CREATE TRIGGER run AFTER INSERT ON events BEGIN SELECT flow_run('f', new.n); END""")
    define(lite, "f", insert("save", "${input}"), node("c", "calculate", expression="1 / input"))
    if in_transaction:
        lite.begin()
    lite.sql(CALLERS[caller], 1)
    with pytest.raises(Error, match="expression_error"):
        lite.sql(CALLERS[caller], 0)
    assert lite.connection.in_transaction == in_transaction
    lite.sql(CALLERS[caller], 2)
    lite.connection.commit()
    other = lite.connect()
    assert (numbers(other), count(other, "flow_instances")) == ([1, 2], 2)
    assert count(other, "results") + count(other, "events") == (0 if caller == "select" else 2)


@pytest.mark.parametrize("in_transaction", [False, True], ids=["alone", "in BEGIN"])
def test_a_statement_that_fails_later_takes_its_flows_with_it(lite, in_transaction):
    lite.script(f"""{NUMBERS}; CREATE TABLE events (n CHECK (n < 3));
        CREATE TRIGGER run AFTER INSERT ON events BEGIN SELECT flow_start('f', new.n); END""")
    define(lite, "f", insert("save", "${input}"), node("w", "wait"))
    if in_transaction:
        lite.begin()
    with pytest.raises(Error, match="CHECK"):
        lite.sql("INSERT INTO events VALUES (1), (2), (3)")
    assert (numbers(lite), count(lite, "flow_jobs")) == ([], 0)


def test_rolling_back_to_a_savepoint_undoes_a_start(lite):
    lite.script(NUMBERS)
    define(lite, "f", insert("save", "${input}"), node("w", "wait"))
    lite.script("""BEGIN; SELECT flow_start('f', 1); SAVEPOINT s; SELECT flow_start('f', 2);
        ROLLBACK TO s; SELECT flow_start('f', 3); COMMIT""")
    assert (numbers(lite), count(lite, "flow_jobs")) == ([1, 3], 2)


def test_a_node_that_fails_with_or_fail_keeps_none_of_its_rows(lite):
    lite.script("CREATE TABLE t (n UNIQUE)")
    define(lite, "f", node("q", "sql", query="INSERT OR FAIL INTO t VALUES (1), (2), (1)"))
    assert lite.call("flow_status", lite.call("flow_start", "f", {})) == "error"
    assert numbers(lite) == []


@pytest.mark.parametrize("in_transaction", [False, True], ids=["alone", "in BEGIN"])
@pytest.mark.parametrize("query", ["INSERT OR ROLLBACK INTO t VALUES (1)", "DELETE FROM t"])
def test_nothing_is_written_after_a_node_ends_the_transaction(lite, query, in_transaction):
    lite.script("""CREATE TABLE t (n UNIQUE);
        CREATE TRIGGER keep BEFORE DELETE ON t BEGIN SELECT raise(ROLLBACK, 'kept'); END""")
    define(lite, "f", insert("first", 1), node("q", "sql", query=query), insert("handler", 2),
           edges=[edge("first", "q"), edge("q", "handler", "error")])
    if in_transaction:
        lite.begin()
    with pytest.raises(Error, match="(?s)rolled back the whole transaction.*ABORT") as raised:
        lite.call("flow_start", "f", {})
    assert not lite.connection.in_transaction
    assert (numbers(lite), count(lite, "flow_instances")) == ([], 0)
    assert 'flow "f": node "q"' in raised.value.message


def test_a_locked_database_is_raised_as_busy_and_the_job_is_kept(lite):
    define(lite, "f", node("w", "wait"))
    job = lite.pending_job(lite.call("flow_start", "f", {}), "w")
    with connect(lite.path, timeout=0) as other:
        lite.begin()
        with pytest.raises(sqlite3.OperationalError, match="(?s)locked.*busy timeout") as raised:
            other.execute("SELECT flow_resume(?)", [job])
        assert raised.value.sqlite_errorname == "SQLITE_BUSY"
        assert other.execute("SELECT flow_status(id) FROM flow_instances").fetchall() == [
            ("waiting",)]
        lite.sql("COMMIT")
        assert other.execute("SELECT flow_resume(?)", [job]).fetchall() == [(1,)]


def test_a_stale_snapshot_cannot_settle_a_job_again(lite):
    define(lite, "f", node("w", "wait"))
    instance = lite.call("flow_start", "f", {})
    lite.sql("BEGIN")
    job = lite.pending_job(instance, "w")
    assert lite.connect().call("flow_resume", job, "first")
    with pytest.raises(Error, match="(?s)locked.*BEGIN IMMEDIATE"):
        lite.call("flow_resume", job, "second")
    lite.sql("ROLLBACK")
    assert lite.call("flow_output", instance) == "first"


def test_a_full_database_is_raised_and_is_no_error_of_a_node(lite):
    lite.script(NUMBERS)
    define(lite, "f", insert("big", "zeroblob(1000000)"))
    lite.sql(f"PRAGMA max_page_count = {lite.value('PRAGMA page_count') + 10}")
    with pytest.raises(Error, match="full"):
        lite.call("flow_start", "f", {})
    assert count(lite, "flow_instances") == 0


def test_a_call_leaves_last_insert_rowid_alone(lite):
    lite.script(f"{NUMBERS}; CREATE TABLE mine (n)")
    define(lite, "f", insert("save", 1), delay("d", 0))
    lite.sql("INSERT INTO mine (rowid) VALUES (77)")
    lite.call("flow_start", "f", {})
    lite.call("flow_work")
    assert lite.value("SELECT last_insert_rowid()") == 77


def test_json_passes_between_sqlite_s_functions_and_ours(lite):
    define(lite, "f", node("q", "sql", query="SELECT json_array(${input.n}) AS a, x'00ff' AS b"))
    result = lite.value("SELECT json_object('r', flow_run('f', json_object('n', 1.5)))")
    assert json.loads(result) == {"r": {"count": 1, "rows": [{"a": [1.5], "b": "\\x00ff"}]}}


@pytest.mark.parametrize("text", ["'{'", "'word'", "''", "'[1,]'", "'1 2'", "x'22ff22'",
                                  "'\"\\u0000\"'", "'1' || char(0)", "'\"\\ud800\"'"])
def test_text_that_is_not_json_is_refused(lite, text):
    lite.call("flow_define", "f", DOUBLE)
    with pytest.raises(Error, match=r"invalid_json: flow_start\(\): input"):
        lite.sql(f"SELECT flow_start('f', {text})")


def test_plain_text_in_place_of_json_is_refused_with_the_cure(lite):
    with pytest.raises(Error, match="(?s)invalid_json: .*HINT: .*json_quote"):
        lite.sql("SELECT flow_set_config('city', 'Lisbon')")


def test_a_broken_document_is_refused_with_its_line(lite):
    with pytest.raises(Error, match="invalid_json: .*line 3"):
        lite.sql("SELECT flow_define('f', $1)", '{\r\n"nodes": [\r\n{"id" "a"}]}')


@pytest.mark.parametrize("name, value, complaint", [
    ("max_step", 1, 'Did you mean "max_steps"'), ("max_steps", 0, "from 1 to"),
    ("workers", "many", "whole number"), ("listen", "127.0.0.1", "host:port"),
    ("public_url", "shop.invalid", "https://"), ("http_allow", "127.0.0.1/99", "http_allow"),
])
def test_a_bad_setting_is_refused(lite, name, value, complaint):
    with pytest.raises(Error, match=f"(?s)invalid_argument: .*{complaint}"):
        lite.call("flow_configure", name, value)


def test_a_trigger_cannot_change_a_setting(lite):
    lite.script(f"""{NUMBERS};
        CREATE TRIGGER c AFTER INSERT ON t BEGIN SELECT flow_configure('workers', 0); END""")
    with pytest.raises(Error, match="unsafe use"):
        lite.sql("INSERT INTO t VALUES (1)")


def test_loading_twice_changes_nothing(lite):
    define(lite, "f", delay("d", 0))
    lite.start_workers()
    lite.connection.load_extension(str(EXTENSION))
    assert lite.call("flow_worker_start") == 0
    assert lite.finished(lite.call("flow_start", "f", {}))["status"] == "resolved"


def test_loading_again_makes_the_tables_that_a_lock_kept_from_being_made(tmp_path):
    with closing(sqlite3.connect(tmp_path / "app.db")) as writer, \
            closing(sqlite3.connect(tmp_path / "app.db", timeout=0)) as app:
        app.enable_load_extension(True)
        writer.execute("BEGIN IMMEDIATE")
        with pytest.raises(sqlite3.Error, match="locked"):
            app.load_extension(str(EXTENSION))
        writer.rollback()
        app.load_extension(str(EXTENSION))
        assert app.execute("SELECT flow_define('f', ?)", [json.dumps(DOUBLE)]).fetchall() == [(1,)]


def test_loading_again_makes_the_tables_that_were_rolled_back():
    with closing(sqlite3.connect(":memory:")) as app:
        app.enable_load_extension(True)
        app.execute("BEGIN")
        app.load_extension(str(EXTENSION))
        app.rollback()
        app.load_extension(str(EXTENSION))
        assert app.execute("SELECT flow_define('f', ?)", [json.dumps(DOUBLE)]).fetchall() == [(1,)]


def test_a_read_only_database_can_be_looked_at(lite):
    lite.call("flow_define", "f", DOUBLE)
    lite.call("flow_start", "f", 21)
    with connect(f"file:{lite.path}?mode=ro", uri=True) as reader:
        assert reader.execute("SELECT flow_output(instance_id) FROM flow_steps").fetchall() == [
            ("42",)]
        for call in "flow_start('f', 1)", "flow_work()", "flow_worker_start()":
            with pytest.raises(sqlite3.Error, match="read-?only"):
                reader.execute(f"SELECT {call}")


def test_a_read_only_database_without_the_tables_says_why_it_cannot_load(tmp_path):
    (tmp_path / "empty.db").touch()
    with pytest.raises(sqlite3.Error, match="flowengine: .*read-?only"):
        connect(f"file:{tmp_path}/empty.db?mode=ro", uri=True)


def test_a_database_in_memory_is_served_by_flow_work():
    with closing(SQLite(":memory:")) as db:
        define(db, "f", delay("d", "10ms"))
        instance = db.call("flow_start", "f", {})
        with pytest.raises(Error, match=r"(?s)wrong_state.*flow_work\(\)"):
            db.call("flow_worker_start")
        assert db.call("flow_work", 5) == 1
        assert db.call("flow_status", instance) == "resolved"


@pytest.mark.parametrize("pragma", ["journal_mode = DELETE", "encoding = 'UTF-16'",
                                    "trusted_schema = OFF", "reverse_unordered_selects = ON",
                                    "count_changes = ON", "locking_mode = EXCLUSIVE"])
def test_a_flow_runs_whatever_the_application_s_pragmas(tmp_path, pragma):
    with closing(sqlite3.connect(tmp_path / "app.db", isolation_level=None)) as app:
        app.execute(f"PRAGMA {pragma}")
        app.enable_load_extension(True)
        app.load_extension(str(EXTENSION))
        app.execute("SELECT flow_define('é', ?)", [json.dumps({"nodes": [
            delay("d", 0), node("q", "sql", query="SELECT ${input} AS s")]})])
        app.execute("SELECT flow_start('é', '\"🙂\"')")
        app.execute("SELECT flow_work(1)")
        assert app.execute("SELECT output ->> '$.rows[0].s' FROM flow_steps"
                           " WHERE node = 'q'").fetchall() == [("🙂",)]


def test_count_changes_adds_no_row_to_a_sql_node_s_result(lite):
    lite.script("CREATE TABLE t (n); INSERT INTO t VALUES (1), (2)")
    define(lite, "f", node("q", "sql", query="UPDATE t SET n = 0"))
    lite.sql("PRAGMA count_changes = ON")
    assert lite.call("flow_run", "f", {}) == {"count": 2, "rows": []}


def test_a_waiting_instance_survives_vacuum_and_a_dump(lite, tmp_path):
    define(lite, "f", node("c", "calculate", expression="input"), node("w", "wait"),
           node("o", "output", value="${nodes.c + nodes.w}"))
    instance = lite.call("flow_start", "f", 40, {"key": "k"})
    lite.sql("VACUUM")
    with closing(sqlite3.connect(tmp_path / "copy.db")) as restored:
        restored.executescript(shell(lite.path, ".dump").stdout)
    with closing(SQLite(tmp_path / "copy.db")) as copy:
        assert copy.call("flow_start", "f", 0, {"key": "k"}) == instance
        copy.call("flow_resume", copy.pending_job(instance, "w"), 2)
        assert copy.call("flow_output", instance) == 42


def test_the_shell_defines_a_file_saved_on_windows(tmp_path):
    saved = tmp_path / "flow.json"
    saved.write_text(json.dumps(DOUBLE, indent=2) + "\n", encoding="utf-8-sig", newline="\r\n")
    result = shell(":memory:", f"SELECT flow_define('f', readfile('{saved}'))",
                   f"SELECT flow_define('f', '{json.dumps(DOUBLE)}')", "SELECT flow_run('f', 21)")
    assert (result.stdout.split(), result.stderr) == (["1", "1", "42"], "")


def test_sqlite3_close_succeeds_with_cached_statements_and_a_worker(tmp_path):
    """The shell complains if it does not, and only a closed database loses its WAL file."""
    document = json.dumps({"nodes": [insert("a", 1), delay("d", 0), insert("b", 2)]})
    result = shell(tmp_path / "app.db", "PRAGMA journal_mode = WAL", NUMBERS,
                   f"SELECT flow_define('f', '{document}')", "SELECT flow_worker_start()",
                   "SELECT flow_await(flow_start('f'), 10)")
    assert (result.stdout.split(), result.stderr) == (["wal", "1", "1", "resolved"], "")
    assert not (tmp_path / "app.db-wal").exists()


def test_ids_do_not_come_again_after_a_drop_and_reopening(tmp_path):
    def run_and_drop():
        with closing(SQLite(tmp_path / "flows.db")) as db:
            define(db, "f", node("w", "wait"))
            instance = db.call("flow_start", "f", {})
            job = db.pending_job(instance, "w")
            db.call("flow_resume", job)
            db.call("flow_drop", "f")
            return instance, job

    first = run_and_drop()
    assert min(run_and_drop()) > max(first)
