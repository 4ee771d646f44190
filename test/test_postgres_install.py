"""The extension as it is installed: its library, its declarations, and dumps of its data."""

import re
import subprocess

import pytest

from flows import define, delay, node, query
from harness.database import Error
from harness.postgres import Postgres
from harness.support import ROOT

SQL_TYPES = {"TEXT": "text", "INTEGER": "bigint", "NUMBER": "double precision", "JSON": "jsonb",
             "DOCUMENT": "jsonb", "BOOLEAN": "boolean", "VOID": "void"}


@pytest.fixture
def new_database(pg):
    """A function that makes a database beside `pg`, without the extension."""
    made = []

    def make(options=""):
        name = f"{pg.name}_{len(made)}"
        pg.sql(f"CREATE DATABASE {name} {options}")
        made.append(Postgres(pg.cluster, name))
        return made[-1]

    yield make
    for db in made:
        db.close()
        pg.sql(f"DROP DATABASE {db.name} WITH (FORCE)")


@pytest.mark.postgres
def test_the_library_exports_only_its_entry_points():
    """The server loads libraries globally, so any other name could capture another's calls."""
    symbols = subprocess.check_output(
        ["nm", "--dynamic", "--defined-only", "--format=just-symbols", ROOT / "flowengine.so"],
        text=True).split()
    assert sorted(symbols) == [
        "Pg_magic_func", "_PG_init", "flowengine_call", "flowengine_launcher_main",
        "flowengine_role_out", "flowengine_worker_main", "pg_finfo_flowengine_call",
        "pg_finfo_flowengine_role_out"]


def functions_of_the_core():
    """Each function's result type and parameters (name, type, default), from the table in C."""
    source = re.sub(r"#include.*", "", (ROOT / "src/api/table.c").read_text())
    table = subprocess.check_output(["cc", "-E", "-P", "-"], input=source, text=True)
    return {
        name: (SQL_TYPES[result], [
            (parameter, SQL_TYPES[kind], None if initial == "NULL" else initial.strip('"'))
            for parameter, kind, initial
            in re.findall(r'\{"(\w+)", FLOW_TYPE_(\w+), \w+, (NULL|"[^"]*")\}', rest)])
        for name, result, rest in re.findall(r'\{"(flow_\w+)", +\w+, +FLOW_TYPE_(\w+),(.*)', table)}


def test_the_sql_declarations_match_the_cores_table(pg):
    """One entry point reads every function's arguments as the table says they are typed."""
    declared = {}
    for row in pg.sql("""
            SELECT proname, prorettype::regtype::text AS result, proisstrict,
                   ARRAY(SELECT ARRAY[proargnames[n], proargtypes[n - 1]::regtype::text,
                                      pg_get_function_arg_default(oid, n)]
                         FROM generate_series(1, pronargs) AS n) AS parameters
            FROM pg_proc WHERE prosrc = 'flowengine_call'"""):
        assert not row["proisstrict"], "the core decides what NULL means"
        declared[row["proname"]] = (row["result"], [
            (name, kind, default and pg.value(f"SELECT coalesce(({default})::text, 'null')"))
            for name, kind, default in row["parameters"]])

    assert "flow_start" in declared
    assert declared == functions_of_the_core()


def test_a_database_that_is_not_utf8_is_refused_with_the_cure(new_database):
    db = new_database("ENCODING 'LATIN1' TEMPLATE template0")
    with pytest.raises(Error, match="needs a database whose encoding is UTF8") as caught:
        db.sql("CREATE EXTENSION flowengine")
    assert caught.value.sqlstate == "0A000"
    assert "CREATE DATABASE" in caught.value.hint


def test_a_client_may_use_another_encoding(pg):
    pg.sql("SET client_encoding = 'LATIN1'")
    define(pg, "café", query("q", "SELECT upper('a') || 'é' || ${input} AS v"))
    assert pg.value("SELECT flow_run('café', '\"ü\"') #>> '{rows,0,v}'") == "Aéü"


def test_the_extension_works_from_a_schema_of_its_own(new_database):
    db = new_database()
    db.script("CREATE SCHEMA flows; CREATE EXTENSION flowengine SCHEMA flows")
    db.sql("SELECT flows.flow_define('f', $1)", {"nodes": [delay("nap", "1ms")]})
    instance = db.value("SELECT flows.flow_start('f')")
    assert db.value("SELECT flows.flow_await($1, 15)", instance) == "resolved"


def test_a_dump_restores_waiting_instances_that_then_finish(pg, new_database, tmp_path):
    role = f"{pg.name}_ana"
    pg.stop_workers()
    pg.script(f"CREATE ROLE {role} IN ROLE flowengine_author; CREATE TABLE log (who name, n int);"
              f"GRANT INSERT ON log TO {role}; SET ROLE {role}")
    pg.call("flow_set_config", "bonus", 100)
    write = query("write", "INSERT INTO log VALUES (current_user, ${input + config.bonus})")
    define(pg, "approval", node("approve", "wait"), write)
    define(pg, "timer", delay("nap", "1ms"), write)
    approval = pg.call("flow_start", "approval", 1, {"key": "k"})
    timer = pg.call("flow_start", "timer", 2)
    pg.sql("RESET ROLE")
    pg.cluster.run("pg_dump", "--file", tmp_path / "dump.sql", database=pg.name)

    copy = new_database()
    pg.cluster.run("psql", "-X", "--set=ON_ERROR_STOP=1", "--file", tmp_path / "dump.sql",
                   database=copy.name)
    for view in "flow_definitions", "flow_instances", "flow_jobs", "flow_steps":
        assert copy.sql(f"TABLE {view} ORDER BY 1, 2") == pg.sql(f"TABLE {view} ORDER BY 1, 2")

    copy.sql(f"SET ROLE {role}")
    assert copy.call("flow_start", "approval", 1, {"key": "k"}) == approval
    assert copy.call("flow_resume", copy.pending_job(approval, "approve"), None) is True
    assert copy.finished(timer)["status"] == "resolved"
    define(copy, "new", write)
    assert copy.call("flow_start", "new", 3) > timer
    copy.sql("RESET ROLE")
    assert copy.sql("TABLE log ORDER BY n") == [{"who": role, "n": n} for n in (101, 102, 103)]


def test_a_dump_gives_what_a_dropped_role_owned_to_nobody(pg, new_database, tmp_path):
    """Its OID may be another role's where the dump is restored."""
    role = f"{pg.name}_gone"
    pg.script(f"CREATE ROLE {role} IN ROLE flowengine_author; SET ROLE {role}")
    pg.call("flow_set_config", "c", 1)
    pg.call("flow_set_secret", "s", "v")
    define(pg, "f", node("t", "task", queue="q"))
    pg.call("flow_start", "f", {})
    pg.script(f"RESET ROLE; DROP ROLE {role}")
    pg.cluster.run("pg_dump", "--file", tmp_path / "dump.sql", database=pg.name)

    copy = new_database()
    pg.cluster.run("psql", "-X", "--set=ON_ERROR_STOP=1", "--file", tmp_path / "dump.sql",
                   database=copy.name)
    owners = " UNION ALL ".join(f"SELECT owner::oid::bigint FROM _flowengine.{table}"
                                for table in ("definitions", "jobs", "config", "secrets"))
    assert copy.sql(owners) == [{"owner": 0}] * 2
    copy.call("flow_cancel", copy.value("SELECT id FROM flow_instances"))
    copy.call("flow_drop", "f")
