"""The SQLite host."""

import os
import re
import sqlite3
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Iterator, Sequence

from .database import Database, Error, Row, Settings
from .support import DEADLINE, ROOT

EXTENSION = ROOT / os.environ.get("FLOWENGINE_SQLITE", "build/sqlite/flowengine.so")


class SQLite(Database):
    host = "sqlite"

    def __init__(self, path: Path | str) -> None:
        super().__init__()
        self.path = path
        self._started_worker = False
        self.connection = sqlite3.connect(path, timeout=DEADLINE, isolation_level=None,
                                          check_same_thread=False)
        self.connection.execute("PRAGMA journal_mode = WAL")
        self.connection.enable_load_extension(True)
        self.connection.load_extension(str(EXTENSION))

    def begin(self) -> None:
        self.sql("BEGIN IMMEDIATE")

    def script(self, statements: str) -> None:
        with _translated_errors():
            self.connection.executescript(statements)

    def start_workers(self) -> None:
        if not self._started_worker:
            self.call("flow_worker_start")
            self._started_worker = True

    def stop_workers(self) -> None:
        if self._started_worker:
            self.call("flow_worker_stop")
            self._started_worker = False

    def close(self) -> None:
        super().close()
        if self._started_worker:
            self.connection.rollback()
            self.stop_workers()
        self.connection.close()

    def _has_workers(self) -> bool:
        return self._started_worker

    def _execute(self, query: str, arguments: Sequence[Any]) -> list[Row]:
        if arguments:
            query = re.sub(r"\$(\d+)", r"?\1", query)
        with _translated_errors():
            cursor = self.connection.execute(
                query, [float(a) if isinstance(a, Decimal) else a for a in arguments])
            rows = cursor.fetchall()
        return [{column[0]: Decimal(repr(value)) if isinstance(value, float) else value
                 for column, value in zip(cursor.description, row)} for row in rows]

    def _set(self, name: str, value: str | None) -> None:
        self.call("flow_configure", name, value)

    def _connect(self) -> "SQLite":
        return SQLite(self.path)


@contextmanager
def _translated_errors() -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        text, _, hint = str(error).partition("\nHINT: ")
        coded = re.fullmatch(r"([a-z_]+): (.*)", text, re.DOTALL)
        raise Error(coded[1] if coded else None, coded[2] if coded else text,
                    hint or None) from None


@contextmanager
def temporary_database(settings: Settings = {}, durable: bool = False) -> Iterator[SQLite]:
    """A new database file. Its worker is not started."""
    with TemporaryDirectory(prefix="flowengine-") as directory:
        db = SQLite(Path(directory, "flows.db"))
        try:
            if not durable:
                db.sql("PRAGMA synchronous = OFF")
            db.set(**{name: value for name, value in settings.items() if value is not None})
            yield db
        finally:
            db.close()
