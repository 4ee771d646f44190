"""Measure how many flows of one workload finish in a second."""

import json
import re
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from harness import postgres, sqlite
from harness.cluster import Cluster
from workloads import FIRST_ID, PAYLOAD, SETTINGS, Workload, drain, prepare, verify

CLIENTS = 8
WARM_UP = 2  # seconds, as for the peers


@dataclass
class Rate:
    per_second: float
    wal_bytes: float | None = None  # for each flow


def on_postgres(cluster: Cluster, workload: Workload, seconds: int, url: str) -> Rate:
    payload = "('" + PAYLOAD % "' || :id || '" + "')::jsonb"
    script = cluster.directory / "pgbench.sql"
    script.write_text(
        "\\set round :round + 1\n"
        f"\\set id :first + :round * {CLIENTS} + :client_id\n"
        + " \\gset\n".join(workload.statements).replace(":payload", payload) + ";\n")

    def drive(duration: int, first_id: int) -> tuple[int, float]:
        """The number of flows, and the seconds until the last had finished."""
        start = time.perf_counter()
        report = cluster.run(
            "pgbench", "--no-vacuum", "--protocol=prepared", f"--client={CLIENTS}", "--jobs=2",
            f"--time={duration}", "--define=round=0", f"--define=first={first_id}",
            f"--file={script}", cluster.url(db.name)).stdout
        drain(db)
        elapsed = time.perf_counter() - start
        [connecting] = re.findall(r"initial connection time = ([\d.]+)", report)
        [flows] = re.findall(r"actually processed: (\d+)", report)
        return int(flows), elapsed - float(connecting) / 1000

    wal_position = "SELECT pg_current_wal_insert_lsn() - '0/0'"
    with postgres.temporary_database(cluster, SETTINGS) as db:
        prepare(db, workload, url)
        warm_up, _ = drive(min(WARM_UP, seconds), FIRST_ID)
        db.sql("ANALYZE")
        wal_before = db.value(wal_position)
        flows, elapsed = drive(seconds, FIRST_ID + (warm_up + 1) * CLIENTS)
        wal = db.value(wal_position) - wal_before
        verify(db, workload, warm_up + flows)
    return Rate(flows / elapsed, float(wal) / flows)


def on_sqlite(workload: Workload, seconds: int, url: str) -> Rate:
    """One client, as SQLite has one writer at a time."""
    def drive(duration: int, first_id: int) -> tuple[int, float]:
        first, *others = workload.statements
        start = time.perf_counter()
        flows = 0
        while time.perf_counter() - start < duration:
            payload = PAYLOAD % (first_id + flows)
            rows = db.connection.execute(first, {"payload": payload}).fetchall()
            for statement in others:
                # It reads before it writes, which fails if the worker commits in between.
                db.connection.execute("BEGIN IMMEDIATE")
                db.connection.execute(statement, {"instance": rows[0][0]}).fetchall()
                db.connection.execute("COMMIT")
            flows += 1
        drain(db)
        return flows, time.perf_counter() - start

    with sqlite.temporary_database(SETTINGS, durable=True) as db:
        prepare(db, workload, url)
        warm_up, _ = drive(min(WARM_UP, seconds), FIRST_ID)
        flows, elapsed = drive(seconds, FIRST_ID + warm_up)
        verify(db, workload, warm_up + flows)
    return Rate(flows / elapsed)


def of_peer(cluster: Cluster, peer: str, workload: Workload, seconds: int, url: str) -> Rate:
    result = json.loads(subprocess.check_output(
        [Path(__file__).parent / "peers/run", peer, workload.name, "--db", cluster.url(),
         "--seconds", str(seconds), "--url", url]))
    return Rate(result["per_second"], result["wal_bytes_per_flow"])
