"""An outside worker. It needs only a database driver, and runs until it is stopped.

    python3 render.py postgres CONNECTION_STRING
    python3 render.py sqlite DATABASE_FILE EXTENSION_FILE
"""

import json
import select
import sqlite3
import sys
import time
from typing import Any

QUEUE = "reports"
LEASE = 2  # seconds; if this process dies, its task is offered again after so long
SECONDS_PER_PAGE = 0.1


class Postgres:
    def __init__(self, connection_string: str) -> None:
        import psycopg

        self.connection = psycopg.connect(connection_string, autocommit=True)
        self.has_news = False
        self.connection.add_notify_handler(lambda notice: self.hear(notice.payload))
        # Before the first claim, so that no task falls between the two.
        self.connection.execute("LISTEN flowengine_tasks")

    def hear(self, queue: str) -> None:
        self.has_news |= queue == QUEUE

    def call(self, function: str, *arguments: object) -> Any:
        query = f"SELECT {function}({', '.join(['%s'] * len(arguments))})"
        return self.connection.execute(query, arguments).fetchall()[0][0]

    def claim(self) -> Any:
        self.has_news = False
        return self.call("flow_claim", QUEUE, 1, LEASE)

    def wait(self) -> None:
        while not self.has_news:
            select.select([self.connection], [], [])
            self.connection.execute("")  # has the driver read what came


class SQLite:
    def __init__(self, database: str, extension: str) -> None:
        self.connection = sqlite3.connect(database, isolation_level=None, timeout=30)
        self.connection.enable_load_extension(True)
        self.connection.load_extension(extension)

    def call(self, function: str, *arguments: object) -> Any:
        query = f"SELECT {function}({', '.join(['?'] * len(arguments))})"
        return self.connection.execute(query, arguments).fetchall()[0][0]

    def claim(self) -> Any:
        return json.loads(self.call("flow_claim", QUEUE, 1, LEASE))

    def wait(self) -> None:
        time.sleep(0.1)  # SQLite has no notifications


def render(db: Postgres | SQLite, job: int, name: str, pages: int) -> None:
    if pages < 1:
        db.call("flow_fail", job, json.dumps({"code": "empty", "message": f"{name} has no pages"}))
        return
    for _ in range(pages):
        time.sleep(SECONDS_PER_PAGE)  # stands for the real work
        if not db.call("flow_heartbeat", job):
            return  # it was canceled, or the lease ran out and another worker has it
    db.call("flow_resume", job, json.dumps({"file": f"{name}.pdf"}))


def main(host: str, *arguments: str) -> None:
    db: Postgres | SQLite = Postgres(*arguments) if host == "postgres" else SQLite(*arguments)
    while True:
        tasks = db.claim()
        for task in tasks:
            print(f"worker: attempt {task['attempt']} at {task['input']}", flush=True)
            render(db, task["job_id"], **task["input"])
        if not tasks:
            db.wait()


if __name__ == "__main__":
    main(*sys.argv[1:])
