"""Run an example on a throwaway database: `make demo [EXAMPLE=saga] [DB=postgres]`."""

import argparse
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path

from harness import sqlite
from harness.database import Database
from harness.support import exit_on_signals

EXAMPLES = sorted(path.parent.name for path in Path(__file__).parent.glob("*/demo.py"))
SETTINGS = {"http_allow": "127.0.0.1"}  # by default, requests reach only public addresses


def open_database(host: str, stack: ExitStack) -> Database:
    if host == "sqlite":
        return stack.enter_context(sqlite.temporary_database(SETTINGS))
    from harness import cluster, postgres  # SQLite's demo does without psycopg

    server = stack.enter_context(cluster.Cluster())
    return stack.enter_context(postgres.temporary_database(server, SETTINGS))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("example", choices=EXAMPLES)
    parser.add_argument("host", choices=["sqlite", "postgres"])
    options = parser.parse_args()
    exit_on_signals()
    with ExitStack() as stack:
        import_module(f"{options.example}.demo").run(open_database(options.host, stack))


if __name__ == "__main__":
    main()
