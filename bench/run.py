"""flowengine's rates beside a bare INSERT and other engines, its loops, fairness and memory."""

import argparse
import os
import sqlite3
import subprocess
import sys
from contextlib import contextmanager
from typing import Iterator

import fairness
import loops
import memory
import rates
from harness.cluster import Cluster, deaths
from harness.support import ROOT, exit_on_signals
from workloads import INSERT, WORKLOADS, Workload

PARTS = ["postgres", "peers", "sqlite", "loops", "fairness", "memory"]
PEERS = ["dbos", "openworkflow"]
PEERS_NODE = 20


@contextmanager
def http_mock() -> Iterator[str]:
    with subprocess.Popen([ROOT / "build/bench/mock"], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as server:
        assert server.stdout
        yield f"http://127.0.0.1:{int(server.stdout.readline())}/"


def usable_peers() -> list[str]:
    version = subprocess.check_output(["node", "--version"], text=True).strip()
    if int(version[1:].split(".")[0]) >= PEERS_NODE:
        return PEERS
    print(f"Skipping the peers: they need Node {PEERS_NODE}, and this is {version}")
    return []


def ratio(value: float, target: float | None = None) -> str:
    verdict = "" if target is None else f" ({'meets' if value >= target else 'MISSES'} {target:g})"
    return f"{value:.2f}{verdict}"


def row(workload: str, engine: str, rate: rates.Rate | None, *ratios: str) -> None:
    speed = f"{rate.per_second:,.0f}" if rate else "flows/s"
    wal = "WAL B/flow" if not rate else f"{rate.wal_bytes:,.0f}" if rate.wal_bytes else "-"
    line = f"{workload:9} {engine:13} {speed:>8} {wal:>11}   " + "".join(f"{r:21}" for r in ratios)
    print(line.rstrip(), flush=True)


def report_postgres(cluster: Cluster, workloads: list[Workload], peers: list[str], seconds: int,
                    url: str) -> None:
    print(f"\nPostgreSQL {cluster.psql('SHOW server_version')}, {rates.CLIENTS} clients")
    row("workload", "engine", None, "/ INSERT", "/ fastest peer")
    bare = rates.on_postgres(cluster, INSERT, seconds, url)
    row(INSERT.name, "-", bare)
    for workload in workloads:
        ours = rates.on_postgres(cluster, workload, seconds, url)
        ratios = [ratio(ours.per_second / bare.per_second, workload.targets.get("insert"))]
        theirs = []
        for peer in peers if "peer" in workload.targets else []:
            theirs.append(rates.of_peer(cluster, peer, workload, seconds, url))
            row(workload.name, peer, theirs[-1])
        if theirs:
            fastest = max(rate.per_second for rate in theirs)
            ratios.append(ratio(ours.per_second / fastest, workload.targets["peer"]))
        row(workload.name, "flowengine", ours, *ratios)


def report_sqlite(workloads: list[Workload], seconds: int, url: str) -> None:
    print(f"\nSQLite {sqlite3.sqlite_version}, 1 client")
    row("workload", "engine", None, "/ INSERT")
    bare = rates.on_sqlite(INSERT, seconds, url)
    row(INSERT.name, "-", bare)
    for workload in workloads:
        ours = rates.on_sqlite(workload, seconds, url)
        row(workload.name, "flowengine", ours, ratio(ours.per_second / bare.per_second))


def main() -> None:
    names = [workload.name for workload in WORKLOADS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--workloads", nargs="+", choices=names, default=names)
    parser.add_argument("--seconds", type=int, default=10, help="of each rate (default: 10)")
    parser.add_argument("--flows", type=int, default=10**6, help="for memory (default: a million)")
    parser.add_argument("--items", type=int, default=10**5,
                        help="of the longer loop, and jobs in the backlog (default: 100,000)")
    parser.add_argument("--sql-seconds", type=int, default=5,
                        help="of the long sql node, for fairness (default: 5)")
    options = parser.parse_args()
    if min(options.seconds, options.sql_seconds) < 1:
        parser.error("--seconds and --sql-seconds must be at least 1")
    if options.items < 10:
        parser.error("--items must be at least 10")
    workloads = [workload for workload in WORKLOADS if workload.name in options.workloads]
    peers = usable_peers() if "peers" in options.parts else []

    exit_on_signals()
    print(f"{len(os.sched_getaffinity(0))} cores, {options.seconds} s for each rate")
    with http_mock() as url, Cluster(durable=True) as cluster:
        if "postgres" in options.parts or peers:
            report_postgres(cluster, workloads, peers, options.seconds, url)
        if "sqlite" in options.parts:
            report_sqlite(workloads, options.seconds, url)
        if "loops" in options.parts:
            loops.report(cluster, options.items)
        if "fairness" in options.parts:
            fairness.report(cluster, options.items, options.sql_seconds, url)
        if "memory" in options.parts:
            memory.report(cluster, options.flows, url)
        if deaths(cluster.log()):
            sys.exit(cluster.log())


if __name__ == "__main__":
    main()
