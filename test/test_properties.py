"""Random nested flows, with results, failures, time-outs and an operator's moves in random order.

FLOWENGINE_SEEDS is how many seeds each test takes, or a range such as 17-17.
"""

import os
from contextlib import contextmanager
from itertools import count

import pytest

from harness.database import Error
from harness.support import dumps
from random_flows import CONFLUENT, LOCKSTEP, RACING, Case
from random_play import (SNAPSHOT, Play, Violation, check_agreement, check_end, check_moment,
                         prepare)

FIRST, _, LAST = os.environ.get("FLOWENGINE_SEEDS", "100").rpartition("-")
SEEDS = range(int(FIRST or 1), int(LAST) + 1)

pytestmark = pytest.mark.timeout(120 + 2 * len(SEEDS))


def describe(case):
    """The flows of a case, with a line for each node and the edges that leave it."""
    for name, document in case.documents.items():
        yield f"{name} {dumps({k: v for k, v in document.items() if k not in ('nodes', 'edges')})}"
        for node in document["nodes"]:
            data = {key: value for key, value in node["data"].items() if key != "query"}
            edges = [f"{edge['sourceHandle'] or ''}>{edge['target']}"
                     for edge in document["edges"] if edge["source"] == node["id"]]
            yield f"  {node['id']} {node['type']} {dumps(data)} {' '.join(edges)}"


@contextmanager
def reporting(play):
    try:
        yield
    except (Violation, Error) as error:
        print(*describe(play.case), "The last moves:", *play.moves[-20:], sep="\n")
        seed = play.case.seed
        raise pytest.fail.Exception(f"FLOWENGINE_SEEDS={seed}-{seed} on {play.db.host}: {error}",
                                    pytrace=False) from None


def played(db, case):
    play = Play(db, case)
    with reporting(play):
        check_end(play.run())
        play.forget()
    return play


@pytest.mark.parametrize("inline_steps", [1000, 2])
def test_the_invariants_hold_whatever_races(host, open_database, inline_steps):
    db = prepare(open_database(host, inline_steps=inline_steps))
    for seed in SEEDS:
        played(db, Case(seed, RACING))


@pytest.mark.postgres
@pytest.mark.sqlite
@pytest.mark.parametrize("style, inline_steps", [(LOCKSTEP, 1000), (CONFLUENT, 3)])
def test_the_hosts_agree(open_database, style, inline_steps):
    hosts = [prepare(open_database(host, inline_steps=inline_steps))
             for host in ("postgres", "sqlite")]
    for seed in SEEDS:
        first, second = (played(db, Case(seed, style)) for db in hosts)
        with reporting(second):
            check_agreement(first, second)


# Each check is shown to fail, on a real play whose record has been spoiled.

@pytest.fixture
def undone(lite):
    """A play whose only instance undid several sql nodes, and the log of those undos."""
    prepare(lite)
    for seed in count(1):
        play = played(lite, Case(seed, LOCKSTEP))
        firsts = {first for node, first in play.case.undos.items() if node in play.case.logs}
        undos = [visit for visit in play.visits if visit["node"] in firsts]
        if len(undos) > 1 and len(play.instances) == 1:
            return play, undos


def test_a_spoiled_record_is_noticed(undone):
    play, undos = undone
    visits = play.visits
    plain = next(v for v in visits if v["node"] not in play.case.undos.values())
    before = [visit for visit in visits if visit not in undos]
    for spoiled, complaint in [
        (visits + [undos[0]], "an undo ran twice"),
        (before + undos[1:], "the wrong visits were undone"),
        (before + undos[::-1], "undos ran out of order"),
        (visits + [{**plain, "node": "other"}] * 2, "a node ran twice for one visit"),
    ]:
        play.visits = spoiled
        with pytest.raises(Violation, match=complaint):
            check_end(play)
    play.visits = visits
    play.steps = [step for step in play.steps if step["node"] != undos[0]["node"]]
    with pytest.raises(Violation, match="writes and its steps differ"):
        check_end(play)


def test_a_disagreement_is_noticed(lite):
    prepare(lite)
    first, second = (played(lite, Case(1, CONFLUENT)) for _ in range(2))
    check_agreement(first, second)
    second.steps[-1]["status"] = "canceled"
    with pytest.raises(Violation, match="the hosts disagree"):
        check_agreement(first, second)


@pytest.mark.parametrize("damage, complaint", [
    ("UPDATE flowengine_instances SET status = 'resolved'", "a job outlives its instance"),
    ("DELETE FROM flowengine_jobs", "hangs with nothing pending"),
])
def test_a_damaged_instance_is_noticed(lite, damage, complaint):
    lite.call("flow_define", "f", {"nodes": [{"id": "w", "type": "wait"}]})
    instance = lite.call("flow_start", "f", {})
    check_moment(lite.sql(SNAPSHOT, instance))
    lite.sql(damage)
    with pytest.raises(Violation, match=complaint):
        check_moment(lite.sql(SNAPSHOT, instance))


def test_work_that_nobody_takes_up_is_noticed(lite):
    prepare(lite).stop_workers()
    case = Case(1, LOCKSTEP)
    case.documents = {case.name: {"nodes": [{"id": "d", "type": "delay", "data": {"for": 0.001}}]}}
    with pytest.raises(Violation, match="an instance hangs"):
        Play(lite, case, patience=0.1).run()
