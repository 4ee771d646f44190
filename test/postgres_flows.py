"""More short ways to write flows, for the tests of the PostgreSQL host."""

from flows import define, node


def query(id, text, **data):
    return node(id, "sql", query=text, **data)


def start(db, name, *nodes, **options):
    """Define a flow whose nodes run in the order given, and start it with an empty input."""
    define(db, name, *nodes)
    return db.call("flow_start", name, {}, options)
