"""What the examples share: setting one up, and showing what it does."""

from pathlib import Path
from typing import Any

from harness.database import Database
from harness.support import DEADLINE, dumps


def install(db: Database, name: str) -> None:
    """Create an example's tables, define its flow, and let the workers run."""
    directory = Path(__file__).parent / name
    db.script((directory / "tables.sql").read_text())
    db.sql("SELECT flow_define($1, $2)", name, (directory / f"{name}.json").read_text())
    db.start_workers()  # on SQLite, flow_worker_start(); PostgreSQL's start on demand


def call(db: Database, function: str, *arguments: Any) -> Any:
    """Call a flow_* function, and print the SQL that does so."""
    def literal(value: Any) -> str:
        text = value if isinstance(value, str) else dumps(value)
        return f"'{text}'" if isinstance(value, (str, dict, list)) else text

    print(f"SELECT {function}({', '.join(map(literal, arguments))})", flush=True)
    return db.call(function, *arguments)


def show_steps(db: Database, instance: int) -> None:
    print(f"\n{'node':10} {'type':10} {'status':9} output")
    for step in db.steps(instance):
        result = step["error"]["message"] if step["error"] else step["output"]
        if step["type"] in ("http", "webhook") and not step["error"]:
            result = result["body"]
        print(f"{step['node']:10} {step['type']:10} {step['status']:9} {dumps(result)}")
    print()


def show_tables(db: Database, *tables: str) -> None:
    for table in tables:
        print(f"{table}: {dumps(db.sql(f'SELECT * FROM {table}'))}")


def expect(db: Database, instance: int, status: str, seconds: float = DEADLINE) -> None:
    """Wait for the instance's end and print its status, which has to be this one."""
    row = db.finished(instance, seconds)
    print(f"Status: {row['status']}")
    if row["status"] != status:
        raise SystemExit(f"It should be {status}. Its error: {dumps(row['error'])}")
