"""Compare values with the patterns of scenario files."""

import re
from datetime import datetime
from typing import Any


def check(actual: Any, pattern: Any, path: str) -> None:
    """Raise an AssertionError that names the first place where `actual` does not fit."""
    if isinstance(pattern, dict) and set(pattern) == {"$not"}:
        fits = not _fits(actual, pattern["$not"])
    elif isinstance(pattern, dict) and isinstance(actual, dict):
        members = {name: member for name, member in pattern.items() if name != "..."}
        fits = set(members) <= set(actual) if "..." in pattern else set(members) == set(actual)
        for name in members if fits else ():
            check(actual[name], members[name], f"{path}.{name}")
    elif isinstance(pattern, list) and isinstance(actual, list):
        fits = len(actual) == len(pattern)
        for index in range(len(actual)) if fits else ():
            check(actual[index], pattern[index], f"{path}[{index}]")
    elif pattern == "...":
        fits = actual is not None
    elif isinstance(pattern, str) and pattern.startswith("~"):
        text = actual.isoformat() if isinstance(actual, datetime) else actual
        fits = isinstance(text, str) and bool(re.search(pattern[1:], text, re.DOTALL))
    else:
        fits = actual == pattern and isinstance(actual, bool) == isinstance(pattern, bool)
    if not fits:
        raise AssertionError(f"{path} is {actual!r}\n  expected {pattern!r}")


def partly(pattern: Any) -> Any:
    """An object's pattern that ignores the members that it does not name."""
    if isinstance(pattern, dict) and "$not" in pattern:
        return {"$not": partly(pattern["$not"])}
    return {**pattern, "...": True} if isinstance(pattern, dict) else pattern


def _fits(actual: Any, pattern: Any) -> bool:
    try:
        check(actual, pattern, "")
    except AssertionError:
        return False
    return True
