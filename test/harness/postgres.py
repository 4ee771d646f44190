"""The PostgreSQL host."""

import re
from contextlib import contextmanager
from itertools import count
from typing import Any, Iterator, Sequence

import psycopg
from psycopg import sql
from psycopg.rows import dict_row
from psycopg.types.json import set_json_loads

from .cluster import SUPERUSER, Cluster
from .database import Database, Error, Row, Settings
from .support import loads, wait_until

_database_numbers = count(1)


class Postgres(Database):
    host = "postgres"

    def __init__(self, cluster: Cluster, name: str = "postgres", user: str = SUPERUSER) -> None:
        super().__init__()
        self.cluster = cluster
        self.name = name
        self.user = user
        self.notices: list[str] = []
        self._open()

    def _open(self) -> None:
        with _translated_errors():
            self.connection = psycopg.connect(
                host=str(self.cluster.directory), port=self.cluster.port, dbname=self.name,
                user=self.user, autocommit=True, prepare_threshold=None, row_factory=dict_row)
        set_json_loads(loads, self.connection)
        self.connection.add_notice_handler(lambda n: self.notices.append(n.message_primary or ""))

    def reconnect(self) -> None:
        """Start a new session, as is needed after the server has restarted."""
        self.connection.close()
        self._open()

    def connect(self, user: str | None = None) -> "Postgres":
        """Another connection, closed with this one; any role that may log in needs no password."""
        other = Postgres(self.cluster, self.name, user or self.user)
        self._others.append(other)
        return other

    def worker_pids(self) -> list[int]:
        """The workers in this database. Unlike flow_health(), looking starts none."""
        self.sql("SELECT pg_stat_clear_snapshot()")
        rows = self.sql("SELECT pid FROM pg_stat_activity"
                        " WHERE datname = $1 AND backend_type = 'flowengine worker'", self.name)
        return [row["pid"] for row in rows]

    def begin(self) -> None:
        self.sql("BEGIN")

    def script(self, statements: str) -> None:
        self.sql(statements)

    def start_workers(self) -> None:
        if self.value("SELECT current_setting('flowengine.workers', true)") == "0":
            self._set("workers", None)
            self.reconnect()  # RESET returns to the value with which the session began
            self.call("flow_health")

    def stop_workers(self) -> None:
        self._set("workers", "0")
        wait_until(lambda: not self.worker_pids(), what="the workers to stop")

    def close(self) -> None:
        super().close()
        self.connection.close()

    def _has_workers(self) -> bool:
        return bool(self.worker_pids())

    def _execute(self, query: str, arguments: Sequence[Any]) -> list[Row]:
        if arguments:
            query = re.sub(r"\$(\d+)", r"%(\1)s", query.replace("%", "%%"))
        with _translated_errors():
            cursor = self.connection.execute(
                query, {str(i): a for i, a in enumerate(arguments, 1)} or None)
            return cursor.fetchall() if cursor.description else []

    def _set(self, name: str, value: str | None) -> None:
        literal = "DEFAULT" if value is None else sql.quote(value)
        self.sql(f'ALTER DATABASE "{self.name}" SET flowengine.{name} = {literal}')
        self.sql(f"SET flowengine.{name} = {literal}")

    def _connect(self) -> "Postgres":
        return self.connect()


@contextmanager
def _translated_errors() -> Iterator[None]:
    try:
        yield
    except psycopg.Error as error:
        report = error.diag
        code = re.search(r"Error code: (\w+)\.", report.message_detail or "")
        raise Error(code[1] if code else None, report.message_primary or str(error),
                    report.message_hint, report.sqlstate) from None


def create_database(cluster: Cluster, settings: Settings = {}) -> Postgres:
    """A new database with the extension. Its workers start on demand."""
    name = f"flows_{next(_database_numbers)}"
    cluster.psql(f"CREATE DATABASE {name}")
    db = Postgres(cluster, name)
    for setting, value in settings.items():
        if value is not None:
            db._set(setting, str(value))
    db.sql("CREATE EXTENSION flowengine")
    return db


@contextmanager
def temporary_database(cluster: Cluster, settings: Settings = {}) -> Iterator[Postgres]:
    db = create_database(cluster, settings)
    try:
        yield db
    finally:
        db.close()
        if cluster.running:
            cluster.wait_until_ready()
            cluster.psql(f"DROP DATABASE IF EXISTS {db.name} WITH (FORCE)")
