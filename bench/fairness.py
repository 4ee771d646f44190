"""Measure how much one flow's load delays another flow, and whether waiting branches overlap."""

import time
from datetime import datetime, timezone
from typing import Callable

from harness.cluster import Cluster
from harness.database import Database
from harness.mock import Mock, Request, Response
from workloads import Node, at_most, drain, edge, new_database

UTC = timezone.utc
MOST_LATENESS = 1  # seconds
PROBES = 20
PROBE_INTERVAL = 0.1  # seconds
PARALLEL_REQUESTS = 100

# Queues the instances of the flow "load", and returns how many.
Load = Callable[[Database], int]


def node(type: str, data: Node, name: str = "") -> Node:
    return {"id": name or type, "type": type, "data": data}


def counting(limit: int) -> str:
    return f"WITH RECURSIVE r (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < {limit})"


def queue(db: Database, work: Node, instances: int) -> int:
    db.sql("CREATE TABLE user_rows (n bigint)")
    db.call("flow_define", "load", {"nodes": [work]})
    db.sql(f"{counting(instances)} SELECT count(flow_start('load', '{{}}', $1)) FROM r",
           {"background": True})
    return instances


def long_query(db: Database, seconds: int) -> Node:
    if db.host == "postgres":
        return node("sql", {"query": f"SELECT 1 FROM pg_sleep({seconds})"})
    start = time.perf_counter()
    db.sql(f"{counting(10**6)} SELECT count(*) FROM r")
    limit = int(10**6 * seconds / (time.perf_counter() - start))
    return node("sql", {"query": f"{counting(limit)} SELECT count(*) FROM r"})


def require_resolved(db: Database, flow: str, instances: int) -> None:
    ends = db.sql("SELECT status, count(*) AS n FROM flow_instances WHERE flow = $1 GROUP BY 1",
                  flow)
    if ends != [{"status": "resolved", "n": instances}]:
        raise RuntimeError(f"the instances of {flow} on {db.host} ended as {ends}")


def lateness(db: Database, load: Load) -> tuple[float, float, float]:
    """The worst of a timer and of a request while the load lasts, and how long that is."""
    arrivals: dict[int, float] = {}

    def note(request: Request) -> Response:
        arrivals.setdefault(request.body["id"], time.time())
        return Response()

    with Mock() as mock:
        mock.on("/", note)
        db.stop_workers()
        instances = load(db)
        db.call("flow_define", "probe", {"nodes": [
            node("delay", {"until": "${input}"}),
            node("http", {"url": f"{mock.url}/", "body": {"id": "${instance.id}"}})]})
        start = time.time()
        moments = [start + (i + 1) * PROBE_INTERVAL for i in range(PROBES)]
        db.begin()
        probes = [db.call("flow_start", "probe", datetime.fromtimestamp(moment, UTC).isoformat())
                  for moment in moments]
        db.sql("COMMIT")
        db.start_workers()
        drain(db)
    require_resolved(db, "load", instances)
    require_resolved(db, "probe", PROBES)

    [last] = db.view("SELECT max(finished_at) AS last_at FROM flow_instances WHERE flow = 'load'")
    end = last["last_at"].timestamp()
    timers: list[float] = []
    requests: list[float] = []
    for probe, due in zip(probes, moments):
        delay = db.steps(probe)[0]
        fired = delay["started_at"].timestamp() + float(delay["duration_ms"]) / 1000
        if due < end or not timers:
            timers.append(fired - due)
            requests.append(arrivals[probe] - fired)
    return max(timers), max(requests), end - start


def overlap(db: Database) -> float:
    """The seconds that parallel requests of one second each take together."""
    names = [f"r{i}" for i in range(PARALLEL_REQUESTS)]
    with Mock() as mock:
        mock.on("/", lambda request: Response(body=request.body, delay=1))
        db.call("flow_define", "fan", {
            "nodes": [node("parallel", {}),
                      *(node("http", {"url": f"{mock.url}/", "body": [n]}, n) for n in names)],
            "edges": [edge("parallel", name, "branch") for name in names]})
        db.start_workers()
        start = time.perf_counter()
        row = db.finished(db.call("flow_start", "fan", {}), 2 * PARALLEL_REQUESTS)
        seconds = time.perf_counter() - start
    require_resolved(db, "fan", 1)
    if [branch["result"]["body"] for branch in row["output"]] != [[name] for name in names]:
        raise RuntimeError(f"parallel requests on {db.host} gave {row['output']}")
    return seconds


def report(cluster: Cluster, jobs: int, sql_seconds: int, url: str) -> None:
    insert = node("sql", {"query": "INSERT INTO user_rows VALUES (${instance.id})"})
    loads: dict[str, Load] = {
        f"{jobs:,} sql jobs": lambda db: queue(db, insert, jobs),
        f"{jobs:,} requests": lambda db: queue(db, node("http", {"url": url}), jobs),
        f"a sql node of {sql_seconds} s": lambda db: queue(db, long_query(db, sql_seconds), 1),
    }
    print("\nThe worst lateness of another flow, in seconds")
    print(f"{'host':9}{'behind':22}{'lasting':>8}   {'timer':19}request", flush=True)
    for host in "postgres", "sqlite":
        for name, load in loads.items():
            with new_database(cluster, host) as db:
                timer, request, seconds = lateness(db, load)
            print(f"{host:9}{name:22}{seconds:8.1f}   {at_most(timer, MOST_LATENESS, 3):19}"
                  f"{at_most(request, MOST_LATENESS, 3)}", flush=True)
    print(f"\n{PARALLEL_REQUESTS} parallel requests of 1 s each")
    for host in "postgres", "sqlite":
        with new_database(cluster, host) as db:
            print(f"{host:9}{overlap(db):.2f} s", flush=True)
