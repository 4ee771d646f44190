"""One interface to a connection with flowengine, on either host."""

import time
from abc import ABC, abstractmethod
from datetime import datetime
from typing import Any, Mapping, Sequence

from .support import DEADLINE, dumps, free_port, loads, wait_until

Row = dict[str, Any]
Settings = Mapping[str, object]

# SQLite has no types for JSON, booleans or times, so these say where they stand.
JSON_ARGUMENT = {
    "flow_define": 1, "flow_validate": 0, "flow_start": 1, "flow_run": 1, "flow_resume": 1,
    "flow_fail": 1, "flow_request": 0, "flow_set_config": 1, "flow_signal": 2, "flow_answer": 3,
}
JSON_RESULTS = {
    "flow_validate", "flow_run", "flow_output", "flow_request", "flow_health", "flow_claim",
}
BOOLEAN_RESULTS = {
    "flow_resume", "flow_fail", "flow_cancel", "flow_pause", "flow_unpause", "flow_retry",
    "flow_answer", "flow_heartbeat", "flow_disable", "flow_enable",
}
JSON_COLUMNS = {"input", "output", "error", "vars", "changes", "document", "details", "values"}

UNFINISHED = {"queued", "waiting", "paused", "undoing"}
SETTINGS_LAG = 1.3  # seconds until a running worker has seen a new setting


class Error(Exception):
    """An error from the database. `code` is flowengine's, and None if it is not one of its own."""

    def __init__(self, code: str | None, message: str, hint: str | None = None,
                 sqlstate: str | None = None) -> None:
        super().__init__(f"{code or sqlstate}: {message}" + (f"\nHINT: {hint}" if hint else ""))
        self.code = code
        self.message = message
        self.hint = hint
        self.sqlstate = sqlstate


class Database(ABC):
    """A connection in autocommit mode: run BEGIN, or `begin()`, for a transaction."""

    host: str

    def __init__(self) -> None:
        self._others: list[Database] = []

    def sql(self, query: str, *arguments: Any) -> list[Row]:
        """Run a statement with the parameters $1, $2...; a dict or a list binds as JSON."""
        return self._execute(
            query, [dumps(a) if isinstance(a, (dict, list)) else a for a in arguments])

    def value(self, query: str, *arguments: Any) -> Any:
        """The first column of the first row, or None."""
        rows = self.sql(query, *arguments)
        return next(iter(rows[0].values())) if rows else None

    def call(self, function: str, *arguments: Any) -> Any:
        """Call a flow_* function, with Python values for its JSON arguments and result."""
        values = [dumps(a) if i == JSON_ARGUMENT.get(function) else a
                  for i, a in enumerate(arguments)]
        parameters = ", ".join(f"${i + 1}" for i in range(len(values)))
        result = self.value(f"SELECT {function}({parameters})", *values)
        if result is None or self.host == "postgres":
            return result
        if function in JSON_RESULTS:
            return loads(result)
        return bool(result) if function in BOOLEAN_RESULTS else result

    def view(self, query: str, *arguments: Any) -> list[Row]:
        """Like `sql`, for the flow_* views: JSON and times are decoded on SQLite too."""
        rows = self.sql(query, *arguments)
        if self.host == "postgres":
            return rows
        return [{name: _decode(name, value) for name, value in row.items()} for row in rows]

    def instance(self, instance_id: int) -> Row:
        [row] = self.view("SELECT * FROM flow_instances WHERE id = $1", instance_id)
        return row

    def steps(self, instance_id: int) -> list[Row]:
        return self.view("SELECT * FROM flow_steps WHERE instance_id = $1 ORDER BY seq",
                         instance_id)

    def jobs(self, instance_id: int) -> list[Row]:
        return self.view("SELECT * FROM flow_jobs WHERE instance_id = $1 ORDER BY id", instance_id)

    def pending_job(self, instance_id: int, node: str, seconds: float = DEADLINE) -> int:
        """Wait until the instance waits at `node`, and return that job's id."""
        query = ("SELECT id FROM flow_jobs"
                 " WHERE instance_id = $1 AND node = $2 AND status = 'pending' ORDER BY id")
        try:
            return int(wait_until(lambda: self.value(query, instance_id, node), seconds))
        except TimeoutError:
            raise TimeoutError(f"no job at {node}: {self.instance(instance_id)}") from None

    def finished(self, instance_id: int, seconds: float = DEADLINE) -> Row:
        """Wait until the instance has ended, and return its row."""
        wait_until(lambda: self.instance(instance_id)["status"] not in UNFINISHED, seconds,
                   f"instance {instance_id} to end")
        return self.instance(instance_id)

    def set(self, **settings: object) -> None:
        """Change settings (None: the default), and give running workers the time to notice."""
        running = self._has_workers()
        for name, value in settings.items():
            self._set(name, None if value is None else str(value))
        if running:
            time.sleep(SETTINGS_LAG)

    def listen(self) -> str:
        """Have workers listen for callbacks on a free port, and return its URL."""
        address = f"127.0.0.1:{free_port()}"
        self._set("public_url", f"http://{address}")
        self._set("listen", address)
        self.start_workers()
        wait_until(lambda: self.call("flow_health")["listening"] == address, what="the listener")
        return f"http://{address}"

    def connect(self) -> "Database":
        """Another connection to the same database, closed with this one."""
        self._others.append(self._connect())
        return self._others[-1]

    def close(self) -> None:
        for other in self._others:
            other.close()

    @abstractmethod
    def begin(self) -> None:
        """Open a transaction that may write."""

    @abstractmethod
    def script(self, statements: str) -> None:
        """Run several statements."""

    @abstractmethod
    def start_workers(self) -> None:
        """From now on, due jobs get done."""

    @abstractmethod
    def stop_workers(self) -> None:
        """Return once no worker runs; none starts before `start_workers`."""

    @abstractmethod
    def _has_workers(self) -> bool: ...

    @abstractmethod
    def _execute(self, query: str, arguments: Sequence[Any]) -> list[Row]: ...

    @abstractmethod
    def _set(self, name: str, value: str | None) -> None: ...

    @abstractmethod
    def _connect(self) -> "Database": ...


def _decode(column: str, value: Any) -> Any:
    if value is not None and column in JSON_COLUMNS:
        return loads(value)
    if value is not None and column.endswith("_at"):
        return datetime.fromisoformat(value.replace("Z", "+00:00"))
    return value
