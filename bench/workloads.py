"""flowengine's side of the workloads that peers/README.md defines. To add one, extend WORKLOADS."""

from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any

from harness import postgres, sqlite
from harness.cluster import Cluster
from harness.database import Database
from harness.support import wait_until

Node = dict[str, Any]

FIRST_ID = 100_000
SETTINGS = {"http_allow": "127.0.0.1"}
# 200 bytes of JSON once the spaces are gone; with them, pgbench sees no :variable.
PAYLOAD = '{"id": %s, "n": 0, "pad": "' + "x" * 172 + '"}'


@dataclass(frozen=True)
class Workload:
    """`statements` make one flow, each in its own transaction. The first takes `:payload`; the
    others take the first's result as `:instance`."""

    name: str
    nodes: list[Node]
    changes: dict[str, Any]  # how the output differs from the input
    statements: tuple[str, ...] = ("SELECT flow_start('bench', :payload) AS instance",)
    rows: int = 0  # written to user_rows
    targets: dict[str, float] = field(default_factory=dict)  # least ratios to "insert" and "peer"
    edges: list[Node] | None = None  # without them, the nodes run in order


def step(name: str, source: str, add: str = "1", more: str = "") -> Node:
    """Yield the whole payload at `source`, with more in `n`."""
    members = f"'id': {source}.id, 'n': {source}.n + {add}, 'pad': {source}.pad{more}"
    return {"id": name, "type": "calculate", "data": {"expression": "{" + members + "}"}}


def insert(name: str, number: int, source: str) -> Node:
    query = f"INSERT INTO user_rows VALUES (${{input.id}}, {number}, ${{{source}}})"
    return {"id": name, "type": "sql", "data": {"query": query}}


def before(index: int) -> str:
    return f"nodes.s{index - 1}" if index else "input"


def edge(source: str, target: str, handle: str | None = None) -> Node:
    return {"source": source, "target": target, "sourceHandle": handle}


def fan_out(width: int) -> Workload:
    names = [f"s{i}" for i in range(width)]
    total = " + ".join(f"nodes.fan[{i}].result.n" for i in range(width))
    return Workload(
        f"fanout{width}",
        [{"id": "fan", "type": "parallel"}, *(step(name, "input") for name in names),
         step("join", "input", total)],
        {"n": width}, targets={"peer": 100},
        edges=[*(edge("fan", name, "branch") for name in names), edge("fan", "join")])


POST: Node = {"id": "post", "type": "http", "data": {"url": "${config.url}", "body": "${input}"}}
INSERT = Workload("insert", [], {}, ("INSERT INTO bare (body) VALUES (:payload)",))
WORKLOADS = [
    Workload("chain10", [step(f"s{i}", before(i)) for i in range(10)], {"n": 10},
             targets={"insert": 0.55, "peer": 30}),
    Workload("sql3",
             [node for i in range(3)
              for node in (insert(f"insert{i}", i, before(i)), step(f"s{i}", before(i)))],
             {"n": 3}, rows=3, targets={"peer": 10}),
    Workload("resume",
             [step("before", "input"), {"id": "signal", "type": "wait"},
              step("after", "nodes.before", "nodes.signal.add + 1")],
             {"n": 42},
             (*Workload.statements,
              """SELECT flow_resume(id, '{"add": 40}') FROM flow_jobs"""
              " WHERE instance_id = :instance AND status = 'pending'"),
             targets={"peer": 10}),
    Workload("http1", [POST, step("after", "input", "2", ", 'reply': nodes.post.body")],
             {"n": 2, "reply": {"ok": True}}, targets={"peer": 6}),
    fan_out(100),
]


def new_database(cluster: Cluster, host: str) -> AbstractContextManager[Database]:
    if host == "sqlite":
        return sqlite.temporary_database(SETTINGS, durable=True)
    return postgres.temporary_database(cluster, SETTINGS)


def at_most(value: float, target: float, digits: int = 2) -> str:
    return f"{value:.{digits}f} ({'meets' if value <= target else 'MISSES'} {target:g})"


def prepare(db: Database, workload: Workload, url: str) -> None:
    key, json = ("bigserial", "jsonb") if db.host == "postgres" else ("integer", "text")
    db.sql(f"CREATE TABLE bare (id {key} PRIMARY KEY, body {json})")
    db.sql(f"CREATE TABLE user_rows (flow int, step int, body {json}, PRIMARY KEY (flow, step))")
    if workload.nodes:
        db.call("flow_set_config", "url", url)
        edges = {"edges": workload.edges} if workload.edges else {}
        db.call("flow_define", "bench", {"nodes": workload.nodes, **edges})
        db.start_workers()


def drain(db: Database) -> None:
    """Wait until every flow has finished."""
    pending = "SELECT 1 FROM flow_jobs WHERE status = 'pending' LIMIT 1"
    wait_until(lambda: not db.value(pending), 600, "the flows to finish")


def verify(db: Database, workload: Workload, flows: int) -> None:
    """Raise unless all that `flows` runs should have stored is there, and right."""
    def require(what: str, found: int, expected: int) -> None:
        if found != expected:
            raise RuntimeError(f"{workload.name} on {db.host}: {found} {what}, not {expected}")

    if not workload.nodes:
        return require("rows", db.value("SELECT count(*) FROM bare"), flows)
    instances = db.view("SELECT status, input, output, error FROM flow_instances")
    for row in instances:
        if row["status"] != "resolved" or row["output"] != {**row["input"], **workload.changes}:
            raise RuntimeError(f"{workload.name} on {db.host} stored {row}")
    require("instances", len(instances), flows)
    require("distinct inputs", len({row["input"]["id"] for row in instances}), flows)
    require("steps with a result",
            db.value("SELECT count(output) FROM flow_steps WHERE status = 'resolved'"),
            flows * len(workload.nodes))
    require("rows", db.value("SELECT count(*) FROM user_rows"), flows * workload.rows)
