"""The sql node on PostgreSQL: its parameters, its time limits, its role, and what it leaves."""

from decimal import Decimal

import pytest

from flows import define, delay, node, query, start
from harness.database import Error
from harness.support import wait_until

BIG = 2 ** 40
PRICE = Decimal("19.99")


def rows(db, text, value=None):
    """The rows of a query in which ${v} is `value`."""
    define(db, "f", query("q", text.replace("${v}", "${input.v}")))
    return db.call("flow_run", "f", {"v": value})["rows"]


def test_a_parameter_takes_the_type_of_its_column(pg):
    pg.script("CREATE DOMAIN positive AS int CHECK (VALUE > 0); CREATE DOMAIN doc AS jsonb;"
              "CREATE TYPE mood AS ENUM ('calm')")
    uuid = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
    cases = [
        ("smallint", 7, 7), ("int", Decimal("3.0"), 3), ("int", "12", 12), ("int", None, None),
        ("bigint", 2 ** 63 - 1, 2 ** 63 - 1), ("numeric", 10 ** 40 + 1, 10 ** 40 + 1),
        ("numeric", PRICE, PRICE), ("float8", Decimal("0.5"), Decimal("0.5")),
        ("text", "it's $1 ${x} é", "it's $1 ${x} é"), ("text", PRICE, "19.99"),
        ("text", True, "true"), ("varchar(3)", 123, "123"), ("boolean", False, False),
        ("date", "2024-02-29", "2024-02-29"), ("interval", "90 minutes", "01:30:00"),
        ("timestamptz", "2024-02-29T12:00:00+02:00", "2024-02-29T10:00:00+00:00"),
        ("uuid", uuid, uuid), ("mood", "calm", "calm"), ("positive", 5, 5),
        ("jsonb", {"a": [PRICE, None]}, {"a": [PRICE, None]}), ("jsonb", "12", "12"),
        ("jsonb", 12, 12), ("json", [1, "a"], [1, "a"]), ("doc", "text", "text"),
    ]
    for column, value, stored in cases:
        pg.script(f"DROP TABLE IF EXISTS t; CREATE TABLE t (c {column})")
        assert rows(pg, "INSERT INTO t VALUES (${v}) RETURNING c", value) == [{"c": stored}], column


def test_a_value_that_does_not_fit_its_column_is_refused_and_not_rounded(pg):
    pg.script("CREATE DOMAIN positive AS int NOT NULL CHECK (VALUE > 0)")
    cases = [("int", Decimal("1.5"), "22P02"), ("int", BIG, "22003"), ("smallint", 40000, "22003"),
             ("int", "many", "22P02"), ("date", "2023-02-29", "22008"),
             ("varchar(3)", "four", "22001"), ("positive", 0, "23514"), ("positive", None, "23502"),
             ("positive", Decimal("1.5"), "22P02")]
    for column, value, sqlstate in cases:
        pg.script(f"DROP TABLE IF EXISTS t; CREATE TABLE t (c {column})")
        for text in "INSERT INTO t VALUES (${v})", "INSERT INTO t VALUES (${v}), (${v})":
            with pytest.raises(Error) as caught:
                rows(pg, text, value)
            assert (caught.value.code, caught.value.sqlstate) == ("sql_error", sqlstate), column


def test_a_parameter_keeps_its_own_type_where_the_statement_does_not_care(pg):
    for value in 7, BIG, PRICE, "7", True, None, [1, "a"], {"a": {"b": None}}:
        assert rows(pg, "SELECT ${v} AS v", value) == [{"v": value}]
        assert rows(pg, "SELECT jsonb_build_array(${v}) AS v", value) == [{"v": [value]}]
        assert rows(pg, "SELECT ${v} IS NULL AS v", value) == [{"v": value is None}]
        assert rows(pg, "SELECT to_jsonb(${v}) AS v", value) == [{"v": value}]


def test_a_number_beside_an_integer_keeps_its_value(pg):
    pg.script("CREATE TABLE t AS SELECT 3 AS qty, 3::smallint AS small")
    cases = [("qty * ${v}", PRICE, Decimal("59.97")), ("${v} * 3", PRICE, Decimal("59.97")),
             ("qty > ${v}", Decimal("2.5"), True), ("qty = ${v}", Decimal("3.4"), False),
             ("qty + ${v}", BIG, BIG + 3), ("qty + ${v}", 10 ** 30, 10 ** 30 + 3),
             ("small < ${v}", 40000, True), ("coalesce(${v}, 0)", PRICE, PRICE),
             ("${v} + ${v}", PRICE, Decimal("39.98"))]
    for expression, value, result in cases:
        assert rows(pg, f"SELECT {expression} AS v FROM t", value) == [{"v": result}], expression


def test_parameters_suit_the_functions_and_operators_around_them(pg):
    cases = [("repeat('a', ${v})", 3, "aaa"), ("'n' || ${v}", 3, "n3"), ("'3' = ${v}", "3", True),
             ("'3'::text = ${v}", 3, True), ("${v} ->> 'a'", {"a": 1}, "1"),
             ("'[5, 6]'::jsonb -> ${v}", 1, 6), ("substring('hello', ${v})", 4, "lo"),
             ("date '2024-02-28' + ${v}", 2, "2024-03-01"),
             ("jsonb_array_length(${v})", [1, 2], 2),
             ("${v}::date + 1", "2024-02-28", "2024-02-29"),
             ("(SELECT count(*) FROM generate_series(1, ${v}))", 4, 4)]
    for expression, value, result in cases:
        assert rows(pg, f"SELECT {expression} AS v", value) == [{"v": result}], expression


def test_a_mistake_in_a_query_is_reported_as_itself_and_not_as_one_of_typing(pg):
    for text in "SELECT ${v} + ${v}, nope", "SELECT current_date = ${v}, nope":
        with pytest.raises(Error, match='column "nope" does not exist'):
            rows(pg, text, 1)


def test_a_whole_number_of_any_size_finds_its_row_through_the_index(pg):
    pg.script("CREATE TABLE t (id bigint PRIMARY KEY); SET enable_seqscan = off")
    for value in 7, BIG:
        plan = rows(pg, "EXPLAIN SELECT * FROM t WHERE id = ${v}", value)
        assert "Index Cond" in plan[1]["QUERY PLAN"]
        plan = rows(pg, "EXPLAIN SELECT ${v} + ${v} FROM t WHERE id = ${v}", value)
        assert "Index Cond" in plan[1]["QUERY PLAN"]


def test_parameters_follow_a_table_that_another_session_alters(pg):
    other = pg.connect()
    other.sql("CREATE TABLE t (c int)")
    insert = "INSERT INTO t VALUES (${v}) RETURNING *"
    assert rows(pg, insert, "1") == [{"c": 1}]
    other.sql("ALTER TABLE t ALTER c TYPE date USING NULL")
    assert rows(pg, insert, "2024-02-29") == [{"c": "2024-02-29"}]
    other.sql("ALTER TABLE t ALTER c TYPE jsonb USING NULL, ADD d int DEFAULT 4")
    assert rows(pg, insert, "x") == [{"c": "x", "d": 4}]


def test_a_node_that_times_out_loses_its_own_writes_only(pg):
    pg.sql("CREATE TABLE t (n int)")
    nodes = [query("first", "INSERT INTO t VALUES (1)"),
             query("slow", "WITH w AS (INSERT INTO t VALUES (2) RETURNING n)"
                           " SELECT pg_sleep(60) FROM w", timeout="400ms")]
    for background in False, True:
        instance = pg.finished(start(pg, "f", *nodes, background=background))
        assert (instance["status"], instance["error"]["code"]) == ("timed_out", "timeout")
    assert pg.sql("SELECT n FROM t") == [{"n": 1}, {"n": 1}]


def test_a_timeout_that_was_not_reached_cancels_nothing_later(pg):
    instance = start(pg, "f", query("quick", "SELECT 1", timeout="500ms"),
                     query("slow", "SELECT pg_sleep(0.7)"))
    assert pg.call("flow_status", instance) == "resolved"


def test_a_timeout_covers_the_wait_for_a_lock(pg):
    pg.sql("CREATE TABLE t AS SELECT 1 AS n")
    pg.connect().script("BEGIN; UPDATE t SET n = 2")
    instance = start(pg, "f", query("blocked", "UPDATE t SET n = 3", timeout="50ms"))
    assert pg.call("flow_status", instance) == "timed_out"


@pytest.mark.parametrize("outer, inner, status, inner_rows", [
    ("1 hour", "100ms", "resolved", [{"status": "timed_out"}]),
    ("100ms", "1 hour", "timed_out", []),
    ("100ms", "100ms", "timed_out", []),
])
def test_of_nested_timeouts_the_first_to_pass_ends_its_own_node(pg, outer, inner, status,
                                                                inner_rows):
    define(pg, "inner", query("nap", "SELECT pg_sleep(60)", timeout=inner))
    instance = start(pg, "outer", query("call", "SELECT flow_start('inner')", timeout=outer))

    assert pg.call("flow_status", instance) == status
    assert pg.sql("SELECT status FROM flow_instances WHERE flow = 'inner'") == inner_rows


def test_an_outer_timeout_still_passes_after_inner_ones_have(pg):
    """The inner ones come so thick that the outer one often passes while one is being handled."""
    define(pg, "inner", query("nap", "SELECT pg_sleep(60)", timeout=0.0001))
    calls = query("calls", "SELECT count(flow_start('inner')) FROM generate_series(1, 5000)",
                  timeout="20ms")
    assert {pg.call("flow_status", start(pg, "outer", calls)) for _ in range(40)} == {"timed_out"}


def test_statement_timeout_is_not_taken_for_the_nodes_timeout(pg):
    define(pg, "f", query("nap", "SELECT pg_sleep(60)", timeout="1 hour"))
    pg.sql("SET statement_timeout = '100ms'")
    with pytest.raises(Error, match="due to statement timeout"):
        pg.call("flow_start", "f", {})


@pytest.fixture
def ana(pg):
    """A session of an author, who has a schema "shop" that is first on her search path."""
    role = f"{pg.name}_ana"
    pg.script(f"CREATE ROLE {role} LOGIN IN ROLE flowengine_author;"
              f"CREATE SCHEMA shop AUTHORIZATION {role}")
    session = pg.connect(role)
    session.script("SET search_path = shop, public; CREATE TABLE log (who name)")
    return session


def add_deferred_trigger(db):
    db.script("""
        CREATE TABLE orders (n int);
        CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN INSERT INTO log VALUES (current_user); RETURN NULL; END';
        CREATE CONSTRAINT TRIGGER note AFTER INSERT ON orders INITIALLY DEFERRED
            FOR EACH ROW EXECUTE FUNCTION note()""")


def test_a_flow_runs_as_its_owner_on_the_stored_path_whoever_moves_it(pg, ana):
    write = "INSERT INTO log VALUES (current_user)"
    define(ana, "f", query("started", write), node("approve", "wait"), query("resumed", write),
           delay("nap", "1ms"), query("woken", write))
    pg.script("CREATE TABLE public.log (who name); CREATE TEMP TABLE log (who name)")
    instance = pg.call("flow_start", "f", {})
    pg.call("flow_resume", pg.pending_job(instance, "approve"), None)

    assert pg.finished(instance)["status"] == "resolved"
    assert pg.sql("SELECT who FROM shop.log") == [{"who": ana.user}] * 3
    assert pg.sql("TABLE public.log UNION ALL TABLE pg_temp.log") == []


def test_a_temporary_table_does_not_capture_a_write_even_if_it_led_the_authors_path(ana):
    ana.script("CREATE TEMP TABLE log (who name); SET search_path = pg_temp, shop, public")
    start(ana, "f", query("write", "INSERT INTO log VALUES ('flow')"))

    assert ana.value("SELECT search_path FROM flow_definitions") == "shop, public, pg_temp"
    assert ana.sql("TABLE shop.log") == [{"who": "flow"}]


@pytest.mark.parametrize("background", [False, True])
def test_a_flow_has_its_owners_rights_and_no_more(pg, ana, background):
    pg.sql("CREATE TABLE public.payroll (n int)")
    for text in "TABLE payroll", "RESET ROLE", "RESET SESSION AUTHORIZATION":
        define(ana, "f", query("q", text))
        instance = pg.call("flow_start", "f", {}, {"background": background})
        assert pg.finished(instance)["error"]["sqlstate"] == "42501", text


def test_a_caller_gets_back_its_role_and_settings(pg, ana):
    define(ana, "fine", query("set", "SET work_mem = '77MB'"))
    define(ana, "broken", query("q", "SELECT set_config('work_mem', '77MB', false), 1 / n"
                                     " FROM generate_series(1, 0, -1) AS n"))
    state = "SELECT current_user, current_setting('work_mem') AS m, current_schemas(true)"
    pg.begin()
    before = pg.sql(state)
    for flow in "fine", "broken":
        pg.call("flow_start", flow, {})
        assert pg.sql(state) == before


def test_a_deferred_trigger_runs_as_the_owner_or_is_refused_with_the_cure(pg, ana):
    add_deferred_trigger(ana)
    define(ana, "inline", query("save", "INSERT INTO orders VALUES (1)"))
    define(ana, "later", query("save", "INSERT INTO orders VALUES (1)", background=True))

    error = pg.instance(pg.call("flow_start", "inline", {}))["error"]
    assert error["sqlstate"] == "42501"
    assert '"background": true' in error["hint"]
    assert pg.finished(pg.call("flow_start", "later", {}))["status"] == "resolved"
    assert ana.call("flow_run", "inline", {})["count"] == 1
    assert ana.sql("TABLE log") == [{"who": ana.user}] * 2


def test_a_flow_whose_owner_was_dropped_fails_and_runs_as_nobody_else(pg, ana):
    define(ana, "f", query("q", "SELECT 1"))
    pg.script(f"DROP OWNED BY {ana.user}; DROP ROLE {ana.user}")
    instance = pg.call("flow_start", "f", {}, {"background": True})
    assert "no longer exists" in pg.finished(instance)["error"]["message"]


LEFTOVERS = """SELECT current_setting('work_mem') = '77MB' AS setting,
                      to_regclass('scratch') IS NOT NULL AS temp_table,
                      EXISTS (TABLE pg_prepared_statements) AS prepared,
                      EXISTS (SELECT FROM pg_cursors WHERE name = 'held') AS cursor,
                      EXISTS (SELECT FROM pg_locks WHERE locktype = 'advisory'
                              AND pid = pg_backend_pid()) AS lock"""
NOTHING = dict.fromkeys(["setting", "temp_table", "prepared", "cursor", "lock"], False)
LITTER = [query("setting", "SET LOCAL work_mem = '77MB'"),
          query("temp_table", "CREATE TEMP TABLE scratch (n int)"),
          query("prepared", "PREPARE p AS SELECT 1"),
          query("cursor", "DECLARE held CURSOR WITH HOLD FOR SELECT 1"),
          query("lock", "SELECT pg_advisory_lock(1)")]


def test_instances_that_share_a_batch_see_nothing_of_each_other(pg):
    define(pg, "f", query("look", LEFTOVERS), *LITTER,
           query("batch", "SELECT pg_current_xact_id() AS id"))
    pg.sql("""SELECT flow_start('f', '{}', '{"background": true}') FROM generate_series(1, 30)""")
    wait_until(lambda: pg.value("SELECT every(finished_at IS NOT NULL) FROM flow_instances"))

    assert pg.sql("SELECT DISTINCT status FROM flow_instances") == [{"status": "resolved"}]
    assert pg.sql("SELECT DISTINCT output -> 'rows' AS seen FROM flow_steps"
                  " WHERE node = 'look'") == [{"seen": [NOTHING]}]
    assert pg.value("SELECT count(DISTINCT output) FROM flow_instances") < 30


def test_a_batch_that_was_rolled_back_leaves_nothing_for_the_next(pg):
    pg.script("""CREATE SEQUENCE tries;
                 CREATE FUNCTION conflict_once() RETURNS void LANGUAGE plpgsql AS $$ BEGIN
                     IF nextval('tries') = 1 THEN RAISE serialization_failure; END IF;
                 END $$""")
    instance = start(pg, "f", query("look", LEFTOVERS), *LITTER,
                     query("conflict", "SELECT conflict_once()"), background=True)

    assert pg.finished(instance)["error"] is None
    assert pg.steps(instance)[0]["output"]["rows"] == [NOTHING]
    assert pg.value("SELECT last_value FROM tries") == 2


def test_a_deferred_constraint_fails_its_own_instance_and_no_other_in_the_batch(pg):
    pg.script("CREATE TABLE parents (id int PRIMARY KEY);"
              "INSERT INTO parents SELECT n FROM generate_series(1, 20) AS n WHERE n <> 7;"
              "CREATE TABLE children (id int REFERENCES parents INITIALLY DEFERRED)")
    define(pg, "f", delay("nap", "1ms"), query("save", "INSERT INTO children VALUES (${input})"))
    pg.sql("SELECT flow_start('f', to_jsonb(n)) FROM generate_series(1, 20) AS n")
    wait_until(lambda: pg.value("SELECT every(finished_at IS NOT NULL) FROM flow_instances"))

    [failed] = pg.sql("SELECT input, error FROM flow_instances WHERE status <> 'resolved'")
    assert (failed["input"], failed["error"]["code"]) == (7, "commit_failed")
    assert "children_id_fkey" in failed["error"]["message"]
    assert pg.sql("SELECT id FROM children ORDER BY id") == pg.sql("TABLE parents ORDER BY id")


def test_a_list_binds_as_an_array_where_one_is_needed(pg):
    among = "SELECT id FROM generate_series(1, 4) AS id WHERE id = ANY(${v}) ORDER BY id"
    for ids, found in ([3, 1, 9], [1, 3]), ([2, None], [2]), ([], []), (None, []):
        assert rows(pg, among, ids) == [{"id": n} for n in found]
    texts = ['say "hi"', "it's", "a,b", "{c}", "back\\slash", "NULL", "", None]
    for value in texts, []:
        assert rows(pg, "SELECT ${v}::text[] AS v", value) == [{"v": value}]
    among = "SELECT s FROM (VALUES ('a'), ('b'), ('a,b')) AS t (s) WHERE s = ANY(${v})"
    assert rows(pg, among, ["a,b"]) == [{"s": "a,b"}]
