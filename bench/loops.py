"""Check that the cost of a loop grows no faster than its length."""

import re
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from harness.cluster import Cluster
from harness.database import Database
from harness.postgres import Postgres
from harness.support import dumps
from workloads import Node, at_most, edge, new_database

MOST_GROWTH = 13  # for ten times the items
MOST_MEGABYTES = 256
SHORT_RUNS = 3
FACTOR = 3
PATIENCE = 600  # seconds

SCALE: Node = {"id": "scale", "type": "calculate", "data": {"expression": "item * input.factor"}}
NAP: Node = {"id": "nap", "type": "delay", "data": {"for": "1ms"}}
BODIES = {"inline": ([SCALE], 1), "waiting": ([NAP, SCALE], 100)}  # with their concurrency


@dataclass
class Cost:
    seconds: float
    wal_bytes: float
    megabytes: float


def define(db: Database, body: list[Node], concurrency: int) -> None:
    loop: Node = {"id": "each", "type": "loop",
                  "data": {"over": "input.items", "concurrency": concurrency, "collect": True}}
    db.call("flow_define", "bench", {
        "nodes": [loop, *body],
        "edges": [edge("each", body[0]["id"], "branch"),
                  *(edge(a["id"], b["id"]) for a, b in zip(body, body[1:]))]})


def wal_position(db: Database) -> int:
    if db.host == "sqlite":
        return 0
    return int(db.value("SELECT pg_current_wal_insert_lsn() - '0/0'"))


def peak_megabytes(db: Database) -> float:
    """Of the largest worker. SQLite's is a thread of this process, so it has no figure."""
    if not isinstance(db, Postgres):
        return 0
    statuses = [Path(f"/proc/{pid}/status").read_text() for pid in db.worker_pids()]
    return max(int(size) for size in re.findall(r"VmHWM:\s*(\d+)", "".join(statuses))) / 1024


def run(db: Database, items: int) -> Cost:
    text = dumps({"items": list(range(items)), "factor": FACTOR})
    wal = wal_position(db)
    start = time.perf_counter()
    instance = db.value("SELECT flow_start('bench', $1, $2)", text, {"background": True})
    while db.call("flow_status", instance) in ("queued", "waiting"):
        if time.perf_counter() - start > PATIENCE:
            raise TimeoutError(f"a loop over {items} items on {db.host} does not end")
        time.sleep(0.002)
    cost = Cost(time.perf_counter() - start, wal_position(db) - wal, peak_megabytes(db))

    if db.call("flow_output", instance) != {"looped": items, "done": items, "failed": 0,
                                            "results": [i * FACTOR for i in range(items)]}:
        raise RuntimeError(f"a loop over {items} items on {db.host} has the wrong output;"
                           f" its error is {db.instance(instance)['error']}")
    steps = db.value("SELECT count(*) FROM flow_steps WHERE instance_id = $1"
                     " AND node = 'scale' AND status = 'resolved'", instance)
    if steps != items:
        raise RuntimeError(f"a loop over {items} items on {db.host} has {steps} steps")
    return cost


def measure(cluster: Cluster, host: str, body: str, items: int) -> Cost:
    with new_database(cluster, host) as db:
        define(db, *BODIES[body])
        db.start_workers()
        run(db, 10)  # so that starting a worker is not counted
        return run(db, items)


def report(cluster: Cluster, items: int) -> None:
    print(f"\nA loop over {items:,} items against one over {items // 10:,}")
    print(f"{'host':9}{'body':8}{'measure':11}{items // 10:>9,}{items:>9,}   ratio", flush=True)
    for host in "postgres", "sqlite":
        for body in BODIES:
            def line(what: str, short: float, long: float, verdict: str) -> None:
                print(f"{host:9}{body:8}{what:11}{short:9.3f}{long:9.3f}   {verdict}", flush=True)

            shorts = [measure(cluster, host, body, items // 10) for _ in range(SHORT_RUNS)]
            cost = measure(cluster, host, body, items)
            seconds = median(short.seconds for short in shorts)
            line("seconds", seconds, cost.seconds, at_most(cost.seconds / seconds, MOST_GROWTH))
            if host == "postgres":
                wal = median(short.wal_bytes for short in shorts)
                line("WAL, MB", wal / 2**20, cost.wal_bytes / 2**20,
                     at_most(cost.wal_bytes / wal, MOST_GROWTH))
                line("worker, MB", median(short.megabytes for short in shorts), cost.megabytes,
                     at_most(cost.megabytes, MOST_MEGABYTES, 0))
