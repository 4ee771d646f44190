"""Every scenario in scenarios/ runs on both hosts, against the same expectations."""

from pathlib import Path

import pytest

from harness import scenario as scenarios


def cases():
    for path in sorted(Path(__file__).with_name("scenarios").glob("*.json")):
        for scenario in scenarios.read(path):
            for host in [scenario["only"]] if "only" in scenario else ["postgres", "sqlite"]:
                name = "_".join(scenario["name"].split())
                yield pytest.param(scenario, host, id=f"{path.stem}-{name}-{host}",
                                   marks=getattr(pytest.mark, host))


@pytest.mark.parametrize("scenario, host", list(cases()))
def test_scenario(scenario, host, open_database, mock):
    scenarios.check_format(scenario)
    db = open_database(host, **scenarios.initial_settings(scenario))
    scenarios.Run(scenario, db, mock).run()


@pytest.mark.parametrize("step, complaint", [
    ({"start": {}, "statsu": "resolved"}, "unknown keys"),
    ({"start": {}, "with": {}}, "unknown keys"),
    ({"until": {"ouptut": 1}}, "unknown keys"),
    ({"start": {}, "cancel": True}, "one action"),
    ({"start": {}, "raises": "unknown_flow"}, "instead of raising"),
    ({"start": {}, "status": "waiting"}, "status is 'resolved'"),
    ({"start": {"a": 1, "b": 2}, "output": {"a": 1}}, "output is"),
    ({"start": {"a": 1}, "output": {"a": True}}, r"output\.a is 1"),
    ({"start": {}, "steps": []}, "steps is"),
    ({"start": {}, "steps": [{"stauts": "resolved"}]}, r"steps\[0\] is"),
    ({"start": {}, "rows": {"SELECT 1, 2": [[1]]}}, r"is \[1, 2\]"),
    ({"start": "{{missing}}"}, "missing"),
])
def test_a_wrong_scenario_fails(step, complaint, lite, mock):
    flow = {"nodes": [{"id": "echo", "type": "calculate", "data": {"expression": "input"}}]}
    scenario = {"name": "wrong", "flow": flow, "do": [step]}
    with pytest.raises(AssertionError, match=complaint):
        scenarios.check_format(scenario)
        scenarios.Run(scenario, lite, mock).run()
