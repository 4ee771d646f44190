"""Paths, ports, polling and exact JSON."""

import json
import random
import signal
import socket
import sys
import time
from decimal import Decimal
from pathlib import Path
from typing import Any, Callable

ROOT = Path(__file__).resolve().parents[2]
DEADLINE = 15.0


def loads(text: str | bytes) -> Any:
    """Parse JSON, with fractions as Decimal."""
    return json.loads(text, parse_float=Decimal)


def dumps(value: Any) -> str:
    """Write JSON, with every digit of a Decimal."""
    if isinstance(value, Decimal):
        return str(value)
    if isinstance(value, dict):
        return "{" + ",".join(f"{dumps(k)}:{dumps(v)}" for k, v in value.items()) + "}"
    if isinstance(value, (list, tuple)):
        return "[" + ",".join(map(dumps, value)) + "]"
    return json.dumps(value, ensure_ascii=False)


def wait_until(condition: Callable[[], Any], seconds: float = DEADLINE, what: str = "") -> Any:
    """Poll until `condition` returns something true, and return that."""
    deadline = time.monotonic() + seconds
    pause = 0.002
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds:g} s for {what or 'a condition'}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.05)
    return result


def free_port() -> int:
    """A loopback port below the ephemeral range, where no outgoing connection will take it."""
    while True:
        port = random.SystemRandom().randrange(10000, 32000)
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
        return port


def exit_on_signals() -> None:
    """Make signals unwind the stack, so that clean-up runs."""
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
        signal.signal(number, lambda received, _: sys.exit(128 + received))
