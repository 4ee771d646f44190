"""Watch the private memory of one backend and of the workers while many flows run."""

import re
from pathlib import Path

from harness import postgres
from harness.cluster import Cluster
from workloads import PAYLOAD, POST, SETTINGS, Node, drain, step

SAMPLES = 10
BATCH = 50  # flows of one kind in a transaction


def sql(query: str) -> Node:
    return {"id": "query", "type": "sql", "data": {"query": query}}


FIRST = step("first", "input")
# The nodes of each kind of flow, and how it ends. All run inline and on workers.
KINDS: dict[str, tuple[list[Node], str]] = {
    "good": ([FIRST, sql("SELECT ${nodes.first}::jsonb AS body")], "resolved"),
    "bad_expression": ([FIRST, step("second", "nodes.first.absent")], "error"),
    "bad_sql": ([FIRST, sql("SELECT 1 / ${input.n}::int, ${input}::jsonb")], "error"),
    "request": ([FIRST, POST], "resolved"),
}
START = f"SELECT count(flow_start($1, $2, $3)) FROM generate_series(1, {BATCH})"
# An error that is raised leaves the engine by another way than one that is recorded.
RAISE = f"""DO $$ BEGIN FOR i IN 1..{BATCH // 10} LOOP
    BEGIN PERFORM flow_run('bad_expression', '{PAYLOAD % 1}'); EXCEPTION WHEN OTHERS THEN END;
    BEGIN PERFORM flow_run('bad_sql', '{PAYLOAD % 1}'); EXCEPTION WHEN OTHERS THEN END;
END LOOP; END $$"""


def private_kilobytes(pid: int) -> int:
    [size] = re.findall(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(size)


def report(cluster: Cluster, flows: int, url: str) -> None:
    rounds = max(1, flows // (SAMPLES * BATCH * len(KINDS)))
    print("\nPrivate memory (RssAnon, kB); that many flows start inline, and as many on workers")
    print(f"{'flows':>10} {'backend':>8}  workers (pid: kB)", flush=True)
    with postgres.temporary_database(cluster, SETTINGS) as db:
        db.call("flow_set_config", "url", url)
        for name, (nodes, _) in KINDS.items():
            db.call("flow_define", name, {"nodes": nodes})
        backend = db.connect()
        backend_pid = backend.value("SELECT pg_backend_pid()")
        for sample in range(1, SAMPLES + 1):
            for _ in range(rounds):
                backend.sql(RAISE)
                for name in KINDS:
                    for background in False, True:
                        backend.sql(START, name, PAYLOAD % 1, {"background": background})
            drain(db)
            workers = "  ".join(f"{p}: {private_kilobytes(p)}" for p in sorted(db.worker_pids()))
            print(f"{sample * rounds * BATCH * len(KINDS):10,} {private_kilobytes(backend_pid):8}"
                  f"  {workers}", flush=True)

        ends = db.sql("SELECT flow, status, count(*) FROM flow_instances GROUP BY 1, 2")
        if ({tuple(row.values()) for row in ends}
                != {(name, end, 2 * SAMPLES * rounds * BATCH) for name, (_, end) in KINDS.items()}):
            raise RuntimeError(f"the flows ended as {ends}")
