"""Read and run scenario files; test/README.md describes their format."""

import json
import re
import time
from decimal import Decimal
from pathlib import Path
from typing import Any, Iterable
from urllib.parse import parse_qsl, urlsplit

from .database import Database, Error, Row
from .mock import Mock, Response, send
from .pattern import check, partly
from .support import DEADLINE, ROOT, loads, wait_until

Object = dict[str, Any]

SCENARIO_KEYS = {"name", "note", "only", "settings", "config", "secrets", "tables", "mock", "flow",
                 "flows", "workers", "listen", "do"}
EXPECTATIONS = {"status", "output", "error", "vars", "steps", "jobs", "rows", "requests"}
OUTCOMES = {"returns", "raises", "as"}
# Each action, with the other keys that it takes.
ACTIONS: dict[str, set[str]] = {
    "start": {"flow", "options", *OUTCOMES},
    "run": {"flow", *OUTCOMES},
    "define": {"flow", *OUTCOMES},
    "validate": OUTCOMES,
    "resume": {"with", *OUTCOMES},
    "fail": {"with", *OUTCOMES},
    "cancel": OUTCOMES,
    "callback": {"with", "method", "headers", "returns", "as"},
    "call": OUTCOMES,
    "sql": OUTCOMES,
    "await": set(),
    "until": set(),
    "set": set(),
    "workers": set(),
    "sleep": set(),
}
MAIN_FLOW = "main"
PLACEHOLDER = re.compile(r"\{\{([\w.-]+)\}\}")


def read(path: Path) -> list[Object]:
    def without_repeats(pairs: list[tuple[str, Any]]) -> Object:
        assert len(dict(pairs)) == len(pairs), f"{path}: a key repeats in {[k for k, _ in pairs]}"
        return dict(pairs)

    return list(json.loads(path.read_text(), parse_float=Decimal,
                           object_pairs_hook=without_repeats))


def check_format(scenario: Object) -> None:
    """Refuse whatever the run would ignore."""
    _allow(scenario, SCENARIO_KEYS)
    assert scenario.get("only", "sqlite") in ("postgres", "sqlite"), "only: postgres or sqlite"
    assert scenario.get("do"), "a scenario needs steps under 'do'"
    for step in scenario["do"]:
        actions = set(step) & set(ACTIONS)
        assert len(actions) <= 1, f"one action to a step, not {sorted(actions)}"
        assert actions or EXPECTATIONS & set(step), f"the step {step} does nothing"
        companions = {key for action in actions for key in ACTIONS[action]}
        _allow(step, {"note", "of"} | EXPECTATIONS | actions | companions)
        assert "raises" not in step or not {"returns", "as"} & set(step), "it raises or returns"
        if "until" in step:
            assert step["until"], "'until' needs an expectation"
            _allow(step["until"], EXPECTATIONS)


def initial_settings(scenario: Object) -> Object:
    # Without a listener, callbacks go through flow_request, and nothing is sent to this URL.
    return {"public_url": "http://flowengine.invalid", **scenario.get("settings", {})}


class Run:
    """One scenario on one database."""

    def __init__(self, scenario: Object, db: Database, mock: Mock) -> None:
        self.scenario = scenario
        self.db = db
        self.mock = mock
        self.saved: Object = {"mock": mock.url}

    def run(self) -> None:
        self._set_up(self._expand({k: v for k, v in self.scenario.items() if k != "do"}))
        for number, step in enumerate(self.scenario["do"], 1):
            try:
                self._step(step)
            except (AssertionError, Error, TimeoutError) as error:
                raise AssertionError(f"step {number}: {error}\n{self._describe()}") from None

    def _set_up(self, scenario: Object) -> None:
        db = self.db
        for statements in _listed(scenario.get("tables", [])):
            statements = self._for_host(statements)
            db.script((ROOT / statements).read_text() if statements.endswith(".sql")
                      else statements)
        for route, responses in scenario.get("mock", {}).items():
            self.mock.on(route, *(Response(**response) for response in _listed(responses)))
        for name, value in scenario.get("config", {}).items():
            db.call("flow_set_config", name, value)
        for name, value in scenario.get("secrets", {}).items():
            db.call("flow_set_secret", name, value)
        main = {MAIN_FLOW: scenario["flow"]} if "flow" in scenario else {}
        for name, document in {**main, **scenario.get("flows", {})}.items():
            db.call("flow_define", name, _document(document))
        self._do_workers(scenario.get("workers", True), {})
        if scenario.get("listen"):
            db.listen()

    def _step(self, step: Object) -> None:
        if "of" in step:
            self.saved["id"] = self._look_up(step["of"])
        for action in set(step) & set(ACTIONS):
            self._act(action, step)
        self._expect(step)

    def _act(self, action: str, step: Object) -> None:
        given = self._expand({k: v for k, v in step.items()
                              if k not in EXPECTATIONS | OUTCOMES | {"until"}})
        try:
            result = getattr(self, f"_do_{action}")(given.get(action, step[action]), given)
        except Error as error:
            if "raises" not in step:
                raise
            expected = _error_pattern(self._expand(step["raises"]))
            if self.db.host == "sqlite":
                expected.pop("sqlstate", None)
            check(vars(error), expected, "raises")
            return
        assert "raises" not in step, f"returned {result!r} instead of raising"
        if "as" in step:
            self.saved[step["as"]] = result
        if "returns" in step:
            expected = self._expand(step["returns"])
            check(self._typed(result, expected) if action == "sql" else result, expected, "returns")
        elif action in ("resume", "fail", "cancel", "callback"):
            check(result, 202 if action == "callback" else True, "returns")

    # Actions

    def _do_start(self, value: Any, step: Object) -> Any:
        options = [step["options"]] if "options" in step else []
        self.saved["id"] = self.db.call("flow_start", step.get("flow", MAIN_FLOW), value, *options)
        return self.saved["id"]

    def _do_run(self, value: Any, step: Object) -> Any:
        return self.db.call("flow_run", step.get("flow", MAIN_FLOW), value)

    def _do_define(self, document: Any, step: Object) -> Any:
        return self.db.call("flow_define", step.get("flow", MAIN_FLOW), _document(document))

    def _do_validate(self, document: Any, step: Object) -> Any:
        return self.db.call("flow_validate", _document(document))

    def _do_resume(self, job: str | int, step: Object) -> Any:
        return self.db.call("flow_resume", self._job(job), step.get("with", {}))

    def _do_fail(self, job: str | int, step: Object) -> Any:
        return self.db.call("flow_fail", self._job(job), step.get("with", {}))

    def _do_cancel(self, _: Any, step: Object) -> Any:
        return self.db.call("flow_cancel", self.saved["id"])

    def _do_callback(self, url: str, step: Object) -> Any:
        method, headers = step.get("method", "POST"), step.get("headers", {})
        body = step.get("with", {})
        if self.scenario.get("listen"):
            return send(url, body, method, headers).status
        parts = urlsplit(url)
        content_type = "text/plain" if isinstance(body, str) else "application/json"
        return self.db.call("flow_request", {
            "method": method, "path": parts.path, "query": dict(parse_qsl(parts.query)),
            "headers": {"content-type": content_type, **headers}, "body": body})["status"]

    def _do_call(self, call: list[Any], step: Object) -> Any:
        return self.db.call(*call)

    def _do_sql(self, statement: Any, step: Object) -> Any:
        query, *arguments = _listed(statement)
        return self.db.value(self._for_host(query), *arguments)

    def _do_await(self, status: str, step: Object) -> None:
        check(self.db.finished(self.saved["id"])["status"], status, "status")

    def _do_until(self, expectations: Object, step: Object) -> None:
        def met() -> bool:
            try:
                self._expect(expectations)
            except AssertionError:
                return False
            return True

        try:
            wait_until(met)
        except TimeoutError:
            self._expect(expectations)

    def _do_set(self, settings: Object, step: Object) -> None:
        self.db.set(**settings)

    def _do_workers(self, running: bool, step: Object) -> None:
        if running:
            self.db.start_workers()
        else:
            self.db.stop_workers()

    def _do_sleep(self, seconds: Decimal, step: Object) -> None:
        time.sleep(min(float(seconds), DEADLINE))

    # Expectations

    def _expect(self, step: Object) -> None:
        for name in [name for name in step if name in EXPECTATIONS]:
            expected = self._expand(step[name])
            if name == "rows":
                for query, rows in expected.items():
                    actual = [list(row.values()) for row in self.db.sql(self._expand_text(query))]
                    check(self._typed(actual, rows), rows, query)
            elif name in ("steps", "jobs"):
                check(self._observe(name), [_visit_pattern(visit) for visit in expected], name)
            elif name == "requests" and isinstance(expected, int):
                check(len(self.mock.requests), expected, "the number of requests")
            elif name == "requests":
                check(self._observe(name), [_request_pattern(each) for each in expected], name)
            else:
                check(self._observe(name),
                      _error_pattern(expected) if name == "error" else expected, name)

    def _observe(self, name: str) -> Any:
        if name == "requests":
            return [{**vars(request), "body": request.body,
                     "raw": request.raw.decode(errors="replace")} for request in self.mock.requests]
        assert "id" in self.saved, f"no instance has been started, so there is no {name}"
        if name == "steps":
            return self.db.steps(self.saved["id"])
        if name == "jobs":
            return self.db.jobs(self.saved["id"])
        instance = self.db.instance(self.saved["id"])
        assert name in instance, f"nothing is called {name}"
        return instance[name]

    def _typed(self, actual: Any, expected: Any) -> Any:
        """Read SQLite's text as JSON, and its integers as booleans, where such are expected."""
        if isinstance(actual, list) and isinstance(expected, list):
            return [*map(self._typed, actual, expected), *actual[len(expected):]]
        if self.db.host == "postgres" or isinstance(expected, dict) and "$not" in expected:
            return actual
        if isinstance(actual, str) and isinstance(expected, (dict, list)):
            return loads(actual)
        return bool(actual) if isinstance(expected, bool) and actual in (0, 1) else actual

    def _describe(self) -> str:
        try:
            rows: list[Row] = [self.db.instance(self.saved["id"]), *self._observe("steps")]
        except (KeyError, ValueError, Error):
            return ""
        shown = ("node", "status", "output", "error")
        return "\n".join(
            "  " + " ".join(str(row[name]) for name in shown if row.get(name) is not None)[:500]
            for row in rows[:40])

    # Placeholders

    def _expand(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {name: self._expand(member) for name, member in value.items()}
        if isinstance(value, list):
            return [self._expand(item) for item in value]
        if isinstance(value, str):
            whole = PLACEHOLDER.fullmatch(value)
            return self._look_up(whole[1]) if whole else self._expand_text(value)
        return value

    def _expand_text(self, text: str) -> str:
        return PLACEHOLDER.sub(lambda found: str(self._look_up(found[1])), text)

    def _look_up(self, path: str) -> Any:
        root, *keys = path.split(".")
        value = self.saved[root] if root in self.saved else self._observe(root)
        try:
            for key in keys:
                value = value[int(key) if isinstance(value, list) else key]
        except (LookupError, TypeError, ValueError):
            raise AssertionError(f"{path} is not in {value!r}") from None
        return value

    def _job(self, job: str | int) -> int:
        return job if isinstance(job, int) else self.db.pending_job(self.saved["id"], job)

    def _for_host(self, statement: str | Object) -> str:
        if isinstance(statement, str):
            return statement
        _allow(statement, {"postgres", "sqlite"})
        return str(statement[self.db.host])


def _allow(keys: Iterable[str], known: set[str]) -> None:
    unknown = set(keys) - known
    assert not unknown, f"unknown keys {sorted(unknown)}; here they may be {sorted(known)}"


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _document(document: Any) -> Any:
    is_path = isinstance(document, str) and document.endswith(".json")
    return loads((ROOT / document).read_text()) if is_path else document


def _error_pattern(pattern: Any) -> Any:
    is_code = isinstance(pattern, str) and pattern != "..."
    return partly({"code": pattern} if is_code else pattern)


def _visit_pattern(pattern: Any) -> Any:
    if isinstance(pattern, str):
        return partly(dict(zip(("node", "status"), pattern.split(":"))))
    return partly({name: _error_pattern(value) if name == "error" else value
                   for name, value in pattern.items()})


def _request_pattern(pattern: Any) -> Any:
    if isinstance(pattern, str):
        return partly(dict(zip(("method", "path"), pattern.split(" "), strict=True)))
    return partly({name: partly(value) if name == "headers" else value
                   for name, value in pattern.items()})
