"""Short ways to write flows, and to make calls at the same time, in the Python tests."""

import threading
from concurrent.futures import ThreadPoolExecutor

NUMBERS = "CREATE TABLE t (n integer)"
# A query that takes far longer than any test waits.
ENDLESS_QUERY = ("WITH RECURSIVE r (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 1e9)"
                 " SELECT count(*) FROM r")


def node(id, type, **data):
    return {"id": id, "type": type, "data": data}


def delay(id, duration):
    return node(id, "delay", **{"for": duration})


def insert(id, value, **data):
    """A node that adds `value`, which is SQL, to the table of NUMBERS."""
    return node(id, "sql", query=f"INSERT INTO t VALUES ({value})", **data)


def edge(source, target, handle=None):
    return {"source": source, "target": target, "sourceHandle": handle}


def define(db, name, *nodes, **keys):
    return db.call("flow_define", name, {"nodes": list(nodes), **keys})


def numbers(db):
    return [row["n"] for row in db.sql("SELECT n FROM t ORDER BY n")]


def count(db, rows):
    return db.value(f"SELECT count(*) FROM {rows}")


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
