"""Run one order through order.json on a throwaway database: `make demo [DB=postgres]`."""

import sys
from contextlib import ExitStack
from pathlib import Path

from harness import sqlite
from harness.database import Database
from harness.support import dumps, exit_on_signals, wait_until
from payments import API_KEY, payment_service

HERE = Path(__file__).parent
ORDER = '{"order": "A-1", "sku": "teapot", "qty": 3, "price": 19.99}'
SETTINGS = {"http_allow": "127.0.0.1"}  # by default, requests reach only public addresses


def set_up(db: Database, payments_url: str) -> None:
    db.script((HERE / "tables.sql").read_text())
    db.sql("SELECT flow_define('order', $1)", (HERE / "order.json").read_text())
    db.call("flow_set_config", "payments_url", payments_url)
    db.call("flow_set_secret", "payments_key", API_KEY)
    db.listen()  # sets `listen` and `public_url`; on SQLite, also calls flow_worker_start()


def place_order(db: Database) -> int:
    # This computes the total and reserves the stock, in our transaction.
    print(f"SELECT flow_start('order', '{ORDER}')")
    instance: int = db.value("SELECT flow_start('order', $1)", ORDER)

    # A worker calls the payment service, takes its callback and lets the delay pass.
    approval = "SELECT id FROM flow_jobs WHERE node = 'approve' AND status = 'pending'"
    wait_until(lambda: db.value(approval) or db.call("flow_status", instance) != "waiting")

    # This writes the order, again in our transaction.
    if job := db.value(approval):
        print(f"""SELECT flow_resume({job}, '{{"by": "ana"}}')""")
        db.call("flow_resume", job, {"by": "ana"})
    return instance


def show(db: Database, instance: int) -> None:
    print(f"\n{'node':10} {'type':10} {'status':9} output")
    for step in db.steps(instance):
        result = step["error"] or step["output"]
        if step["type"] in ("http", "webhook") and not step["error"]:
            result = result["body"]
        print(f"{step['node']:10} {step['type']:10} {step['status']:9} {dumps(result)}")
    print()
    for table in "stock", "orders":
        print(f"{table}: {dumps(db.sql(f'SELECT * FROM {table}'))}")


def open_database(host: str, stack: ExitStack) -> Database:
    if host == "sqlite":
        return stack.enter_context(sqlite.temporary_database(SETTINGS))
    from harness import cluster, postgres  # SQLite's demo does without psycopg

    server = stack.enter_context(cluster.Cluster())
    return stack.enter_context(postgres.temporary_database(server, SETTINGS))


def main(host: str = "sqlite") -> int:
    exit_on_signals()
    with ExitStack() as stack:
        db = open_database(host, stack)
        set_up(db, stack.enter_context(payment_service()).url)
        instance = place_order(db)
        show(db, instance)
        status = db.call("flow_status", instance)
    print(f"Status: {status}")
    return 0 if status == "resolved" else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
