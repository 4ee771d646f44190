"""Hand three tasks to render.py, in a process of its own: `make demo EXAMPLE=worker`."""

import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator

from common import call, expect, install, show_tables
from harness.database import Database
from harness.sqlite import EXTENSION, SQLite


def address(db: Database) -> list[str]:
    if isinstance(db, SQLite):
        return [str(db.path), str(EXTENSION)]
    from harness.postgres import Postgres  # SQLite's demo does without psycopg

    assert isinstance(db, Postgres)
    return [db.connection.info.dsn]


@contextmanager
def outside_worker(db: Database) -> Iterator[None]:
    program = Path(__file__).with_name("render.py")
    with subprocess.Popen([sys.executable, str(program), db.host, *address(db)]) as process:
        try:
            yield
        finally:
            process.terminate()


def run(db: Database) -> None:
    install(db, "worker")
    with outside_worker(db):
        for comment, name, pages, status in [
            ("A short task", "daily", 1, "resolved"),
            ("One that outlasts its lease, and is kept by heartbeats", "annual", 25, "resolved"),
            ("One that the worker reports as failed", "blank", 0, "failed"),
        ]:
            print(f"-- {comment}")
            expect(db, call(db, "flow_start", "worker", {"name": name, "pages": pages}), status)
            print()
    show_tables(db, "reports")
