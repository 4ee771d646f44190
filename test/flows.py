"""Short ways to write flows, and to make calls at the same time, in the Python tests."""

import threading
from concurrent.futures import ThreadPoolExecutor

from harness.support import DEADLINE, wait_until

NUMBERS = "CREATE TABLE t (n integer)"
# A query that takes far longer than any test waits.
ENDLESS_QUERY = ("WITH RECURSIVE r (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 1e9)"
                 " SELECT count(*) FROM r")


def node(id, type, **data):
    return {"id": id, "type": type, "data": data}


def delay(id, duration):
    return node(id, "delay", **{"for": duration})


def query(id, text, **data):
    return node(id, "sql", query=text, **data)


def insert(id, value, **data):
    """A node that adds `value`, which is SQL, to the table of NUMBERS."""
    return query(id, f"INSERT INTO t VALUES ({value})", **data)


def edge(source, target, handle=None):
    return {"source": source, "target": target, "sourceHandle": handle}


def define(db, name, *nodes, **keys):
    return db.call("flow_define", name, {"nodes": list(nodes), **keys})


def start(db, name, *nodes, **options):
    """Define a flow whose nodes run in the order given, and start it with an empty input."""
    define(db, name, *nodes)
    return db.call("flow_start", name, {}, options)


def numbers(db):
    return [row["n"] for row in db.sql("SELECT n FROM t ORDER BY n")]


def count(db, rows):
    return db.value(f"SELECT count(*) FROM {rows}")


def wait_for_all(db, seconds=DEADLINE):
    """Wait until every instance has ended, and return how many have each status."""
    wait_until(lambda: not count(db, "flow_instances WHERE finished_at IS NULL"), seconds,
               "all instances to end")
    rows = db.sql("SELECT status, count(*) AS n FROM flow_instances GROUP BY status")
    return {row["status"]: row["n"] for row in rows}


def wait_until_blocked_by(pg):
    """Wait until another session waits for a lock that this one holds."""
    wait_until(lambda: count(pg, "pg_locks WHERE pg_backend_pid() = ANY (pg_blocking_pids(pid))"),
               what="a session to be blocked")


def private(db, table):
    """The name of one of the engine's own tables."""
    return f"_flowengine.{table}" if db.host == "postgres" else f"flowengine_{table}"


def start_many(db, name, how_many, options="{}"):
    """Start instances with the inputs 1, 2... in one statement."""
    json = "to_jsonb(n)" if db.host == "postgres" else "n"
    db.sql(f"WITH RECURSIVE r (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < {how_many})"
           f" SELECT count(flow_start('{name}', {json}, '{options}')) FROM r")


def together(*functions):
    """Call each function on a thread of its own, all at once, and return their results."""
    barrier = threading.Barrier(len(functions))

    def call(function):
        barrier.wait()
        return function()

    with ThreadPoolExecutor(len(functions)) as pool:
        return list(pool.map(call, functions))
