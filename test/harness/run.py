"""Run a command with PG* variables that point to a throwaway cluster."""

import argparse
import subprocess
import sys

from .cluster import Cluster, deaths
from .support import exit_on_signals


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--extension", action="append", default=[], help="create it first")
    parser.add_argument("--preload", action="store_true", help="preload flowengine")
    parser.add_argument("command", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    if not options.command:
        parser.error("give a command")

    exit_on_signals()
    with Cluster(preload=options.preload) as cluster:
        for extension in options.extension:
            cluster.psql(f"CREATE EXTENSION {extension}")
        status = subprocess.call(options.command, env=cluster.environment(), close_fds=False)
        if deaths(cluster.log()):
            print(cluster.log(), file=sys.stderr)
            return 1
        return status


if __name__ == "__main__":
    sys.exit(main())
