"""Play a case of random_flows.py to its end with random moves, and check what happened."""

import random
import time
from collections import Counter
from itertools import combinations

from harness.database import UNFINISHED, Error
from harness.support import DEADLINE
from random_flows import CONFLUENT, LOCKSTEP, RACING

ANSWERED = ("wait", "task", "manual")
# One statement, so that it sees one moment.
SNAPSHOT = """
    SELECT i.id AS instance, i.status, j.id AS job, j.node, j.type, j.attempt,
        j.due_at IS NOT NULL AS is_due
    FROM flow_instances AS i
    LEFT JOIN (SELECT * FROM flow_jobs WHERE status = 'pending' AND instance_id >= $1) AS j
        ON j.instance_id = i.id
    WHERE i.id >= $1 ORDER BY i.id, j.id"""


class Violation(AssertionError):
    pass


def require(holds, invariant, facts):
    if not holds:
        raise Violation(f"{invariant}: {facts}")


def prepare(db):
    key = "bigserial" if db.host == "postgres" else "integer"
    db.sql(f"CREATE TABLE visits (id {key} PRIMARY KEY, instance bigint, node text, place text)")
    db.sql("CREATE INDEX visits_of_instance ON visits (instance)")
    db.sql("CREATE TABLE repairs (name text PRIMARY KEY)")
    if db.host == "postgres":
        db.sql("SET log_min_messages = fatal")  # refused moves would bury a failure's report
    db.start_workers()
    return db


class Play:
    def __init__(self, db, case, patience=DEADLINE):
        self.db = db
        self.case = case
        self.patience = patience
        self.random = random.Random(f"moves of {case.name}")
        self.moves = []
        self.interventions = self.random.choice([0, 1, 3, 6])
        self.retries = 2
        # A loop that is rerun has a second step for one visit, and is undone once.
        self.rerun_loops = Counter()

    def run(self):
        self.db.sql("DELETE FROM repairs")
        for name, document in self.case.documents.items():
            self.db.call("flow_define", name, document)
        self.top = self.db.call("flow_start", self.case.name, {"place": "top"}, '{"key": "top"}')
        seen, since = None, time.monotonic()
        while True:
            rows = self.db.sql(SNAPSHOT, self.top)
            check_moment(rows)
            if rows != seen:
                seen, since = rows, time.monotonic()
            require(time.monotonic() - since < self.patience, "an instance hangs",
                    [row for row in rows if row["status"] in UNFINISHED])
            if any(row["status"] in UNFINISHED for row in rows):
                self.move(rows)
            elif not self.retry(rows):
                return self.read()

    def read(self):
        def rows(source, column, order):
            return self.db.view(f"SELECT * FROM {source} WHERE {column} >= $1 ORDER BY {order}",
                                self.top)

        self.instances = rows("flow_instances", "id", "id")
        self.steps = rows("flow_steps", "instance_id", "instance_id, seq")
        self.assignments = rows("flow_assignments", "instance_id", "job_id")
        self.visits = rows("visits", "instance", "id")
        return self

    def forget(self):
        for name in self.case.documents:
            self.db.call("flow_drop", name)
        self.db.sql("DELETE FROM visits")

    def call(self, function, subject, *arguments, about="", may_refuse=False):
        """Note the move. Unless in lockstep, a job may not have begun, being at a gate or new."""
        try:
            result = self.db.call(function, subject, *arguments)
        except Error as error:
            if error.code != "wrong_state" or not (may_refuse or self.case.style != LOCKSTEP):
                raise
            result = "refused"
            time.sleep(0.001)
        shown = len(result) if function == "flow_claim" else result
        self.moves.append(" ".join(map(str, [function[5:], about, *arguments, "->", shown])))
        return result

    def control(self, function, instance, *arguments, **options):
        return self.call(function, instance, *arguments, about=f"#{self.number(instance)}",
                         **options)

    def number(self, instance):
        return self.db.value("SELECT count(*) FROM flow_instances WHERE id >= $1 AND id < $2",
                             self.top, instance)

    def move(self, rows):
        style = self.case.style
        paused = [row["instance"] for row in rows if row["status"] == "paused"]
        is_busy = any(row["is_due"] and row["status"] != "paused" for row in rows)
        jobs = [row for row in rows if row["type"] in ANSWERED
                and (style == RACING or row["node"] not in self.case.doomed)]
        if is_busy and (style == LOCKSTEP or self.random.random() < 0.5):
            time.sleep(0.001)
        elif paused and (style == LOCKSTEP or not jobs or self.random.random() < 0.3):
            # In lockstep, one answer at most piles up behind a pause.
            if style == LOCKSTEP and jobs and self.moves[-1].startswith("pause"):
                self.answer(self.random.choice(jobs))
            else:
                self.control("flow_unpause", self.random.choice(paused))
        elif self.interventions and self.random.random() < 0.2:
            self.interventions -= 1
            self.intervene(self.random.choice(rows))
        elif jobs:
            self.answer(self.random.choice(jobs))
        else:
            time.sleep(0.001)

    def intervene(self, row):
        kind = "pause" if self.case.style == CONFLUENT else self.random.choice(
            ["pause", "pause", "cancel", "signal", "retry"])
        if kind == "signal":
            self.control("flow_signal", row["instance"], self.random.choice(["ping", "pong"]), 1,
                         self.random.choice([None, "once"]))
        elif kind == "retry" and row["status"] != "resolved":
            self.control("flow_retry", row["instance"], may_refuse=True)
        elif kind != "retry":
            self.control(f"flow_{kind}", row["instance"])

    def luck(self, *subject):
        """From 0 to 1. In a confluent case it depends on the subject alone, not on the order."""
        if self.case.style == CONFLUENT:
            return random.Random(f"{self.case.name} {subject}").random()
        return self.random.random()

    def answer(self, row):
        node, job, attempt = row["node"], row["job"], row["attempt"]
        if row["type"] == "manual":
            assignee = self.random.choice("ab")
            self.call("flow_answer", job, assignee, self.luck(node) > 0.2, None, about=node)
            return
        if row["type"] == "task":
            abandons = self.luck(node) < 0.25
            tasks = self.call("flow_claim", f"{self.case.name}{node}", 1,
                              0.001 if abandons else 3600, about=node)
            if not tasks or abandons and (self.case.style != RACING or self.luck() < 0.7):
                return
            job, attempt = tasks[0]["job_id"], tasks[0]["attempt"]
        if node in self.case.events and self.luck() < 0.5:
            self.control("flow_signal", row["instance"], self.case.events[node], 1)
            return
        function = "flow_fail" if self.luck(node, attempt) < 0.2 else "flow_resume"
        if self.call(function, job, "word", about=node) is True and self.random.random() < 0.2:
            require(self.call("flow_resume", job, "again", about=node) is False,
                    "a job was settled twice", row)

    def retry(self, rows):
        """With all instances at their end, try the first again. Was that taken?"""
        if self.retries == 0:
            return False
        self.retries -= 1
        if self.retries == 0 or self.luck("repair") < 0.6:
            self.db.sql("INSERT INTO repairs VALUES ($1) ON CONFLICT DO NOTHING", self.case.name)
        if rows[0]["status"] == "resolved":
            self.read()
            self.rerun_loops = Counter(
                step["node"] for step in self.steps
                if step["instance_id"] == self.top and step["status"] == "resolved"
                and isinstance(step["output"], dict) and step["output"].get("failed"))
        return self.control("flow_retry", self.top, may_refuse=True) is True


def resolved_steps(play, instance):
    return Counter(step["node"] for step in play.steps
                   if step["instance_id"] == instance and step["status"] == "resolved")


def check_moment(rows):
    for row in rows:
        if row["status"] not in UNFINISHED:
            require(row["job"] is None, "a job outlives its instance", row)
        elif row["status"] in ("waiting", "undoing"):
            require(row["job"] is not None, "an instance hangs with nothing pending", row)


def check_end(play):
    for row in play.assignments + play.steps:
        require(row["status"] != "pending", "a job outlives its instance", row)
    for instance in play.instances:
        visits = [visit for visit in play.visits if visit["instance"] == instance["id"]]
        check_undos(play, instance, visits)
        check_visits(play, instance, visits)


def repeats(items):
    return [item for item, count in Counter(items).items() if count > 1]


def check_visits(play, instance, visits):
    twice = repeats((visit["node"], visit["place"]) for visit in visits)
    require(not twice, "a node ran twice for one visit", twice)
    twice = repeats(step["seq"] for step in play.steps if step["instance_id"] == instance["id"])
    require(not twice, "a visit has two steps", (instance["input"], twice))
    logged = Counter(visit["node"] for visit in visits)
    resolved = resolved_steps(play, instance["id"])
    for node in play.case.logs:
        require(logged[node] == resolved[node], "a node's writes and its steps differ",
                f"{node} in {instance['input']}: {logged[node]} rows, {resolved[node]} resolved")


def check_undos(play, instance, visits):
    undos = play.case.undos
    undone = {first: node for node, first in undos.items()}
    done = [(undone[v["node"]], v["place"]) for v in visits if v["node"] in undone]
    require(not repeats(done), "an undo ran twice", repeats(done))

    owed = resolved_steps(play, instance["id"])
    owed = Counter({node: owed[node] for node in undos if instance["status"] != "resolved"})
    least = owed - play.rerun_loops if instance["id"] == play.top else owed
    require(least <= Counter(node for node, _ in done) <= owed, "the wrong visits were undone",
            f"{instance['input']} is {instance['status']}, owed {dict(+owed)} and undid {done}")

    # The log tells when the visits to sql nodes resolved. A background statement runs before its
    # instance is locked, so it may resolve after rows that other branches logged later.
    logged = {(visit["node"], visit["place"]): visit["id"] for visit in visits}
    for newer, older in combinations([visit for visit in done if visit in logged], 2):
        require(logged[newer] > logged[older] or newer[0] in play.case.overlapping,
                "undos ran out of order", f"{newer} was both done and undone before {older}")


def outline(value):
    """A result without what may differ between hosts: ids, and the words of errors."""
    if isinstance(value, list):
        return [outline(item) for item in value]
    if isinstance(value, dict):
        return {key: value[key] if key in ("looped", "done", "failed") else outline(value[key])
                for key in sorted(value.keys() & {"status", "code", "node", "result", "results",
                                                  "looped", "done", "failed"})}
    return value if isinstance(value, str) else None


def story(play):
    """What has to be the same on both hosts, as lines."""
    places = {row["id"]: row["input"]["place"] for row in play.instances}
    lines = [f"{places[s['instance_id']]}: {s['node']} {s['status']}"
             f" {outline(s['error'] or s['output'])}" for s in play.steps]
    lines += [f"{v['node']} logged {v['place']}" for v in play.visits]
    lines += [f"{places[i['id']]} ended {i['status']} {outline(i['error'])} {outline(i['output'])}"
              f" {i['vars']}" for i in play.instances]
    return play.moves + lines if play.case.style == LOCKSTEP else sorted(lines)


def check_agreement(first, second):
    for one, other in zip(story(first) + ["the end"], story(second) + ["the end"]):
        require(one == other, "the hosts disagree",
                f"\n  {first.db.host}: {one}\n  {second.db.host}: {other}")
