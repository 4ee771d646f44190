"""Random nested flows for test_properties.py. A seed and a style always give the same ones.

The graphs have no cycles, and every round and child has a `place` of its own, such as "top/n3.1".
So an instance, a node and a place name one visit, and that is what the sql nodes log.
"""

import random
from dataclasses import dataclass, replace

from flows import edge

# Workers never have two things to do at once, so the moves decide everything.
LOCKSTEP = "lockstep"
# Workers do as they like, but nothing cancels anything, so the order does not change the end.
CONFLUENT = "confluent"
# Anything goes.
RACING = "racing"

MAX_DEPTH = 3
LEAVES = {"log": 8, "wait": 5, "task": 3, "manual": 1, "failing": 1.5, "broken": 1.5, "delay": 0.5,
          "signal": 0.5, "set": 0.5}
OPENERS = {"parallel": 6, "loop": 5, "flow": 3}


@dataclass(frozen=True)
class Site:
    """Where a node stands."""

    document: dict
    place: str = "input.place"  # an expression
    depth: int = 0
    is_concurrent: bool = False
    is_undo: bool = False
    may_end: bool = True


class Case:
    def __init__(self, seed, style):
        self.seed = seed
        self.style = style
        self.name = f"{style}{seed}"
        self.documents = {}
        self.logs = set()  # the nodes that log their visits
        self.undos = {}  # for a node, the first of its undo branch, which logs
        self.doomed = set()  # the waits with a short time-out
        self.overlapping = set()  # the background nodes that other branches may overtake
        self.events = {}  # for a wait, the signal that it takes
        self._random = random.Random(self.name)
        self._count = 0
        self._budget = self._random.choice([6, 12, 20, 30])
        self._undo_share = self._pick(0, 0.2, 0.7)
        self._flow(self.name, Site({}))

    def _chance(self, probability):
        return self._random.random() < probability

    def _pick(self, *options):
        return self._random.choice(options)

    def _moment(self):
        return self._pick("1ms", "5ms", "15ms")

    def _may_use_workers(self, site):
        return self.style != LOCKSTEP or not site.is_concurrent

    def _flow(self, name, site):
        document = self.documents[name] = {"nodes": [], "edges": []}
        site = replace(site, document=document, place="input.place", is_undo=False, may_end=True)
        document["start"] = self._sequence(site, None, 4 if site.depth == 0 else 3)
        if self.style != LOCKSTEP and self._chance(0.2):
            document["concurrency"] = {"limit": self._pick(1, 2)}
        if self.style == RACING and self._chance(0.1):
            document["timeout"] = self._pick("5ms", "30ms", "100ms")

    def _add(self, site, type, **data):
        self._count += 1
        node = {"id": f"n{self._count}", "type": type, "data": data}
        site.document["nodes"].append(node)
        return node

    def _link(self, site, source, target, handle=None):
        if target is not None:
            site.document["edges"].append(edge(source["id"], target, handle))

    def _sequence(self, site, then, longest=3):
        """Add nodes that lead to `then`, which may be None, and return the id of the first."""
        first = then
        if self.style != CONFLUENT and site.may_end and self._chance(0.07):
            status = self._pick("resolved", "failed", "rejected")
            first = self._add(site, "end", status=status)["id"]
        elif site.depth == 0 and self._chance(0.3):
            first = self._broken(site)["id"]  # so that there is much to undo, or to go on from
        for _ in range(self._random.randint(2 if site.depth == 0 else 1, longest)):
            first = self._step(site, first, is_last=first == then)
        return first

    def _step(self, site, then, is_last):
        kinds = dict(LEAVES)
        if site.depth < MAX_DEPTH and self._count < self._budget:
            kinds.update({kind: weight * (3 if site.depth == 0 else 1)
                          for kind, weight in OPENERS.items()})
        [kind] = self._random.choices(list(kinds), list(kinds.values()))
        if kind == "parallel":
            node = self._parallel(site, then, is_last)
        else:
            node = getattr(self, f"_{'child' if kind == 'flow' else kind}")(site)
            self._link(site, node, then)
        self._add_policies(site, node, kind)
        self._add_handlers(site, node, kind, then)
        return node["id"]

    def _add_policies(self, site, node, kind):
        data = node["data"]
        is_answered = kind in ("wait", "task", "manual")
        if self._may_use_workers(site):
            if self._chance(0.12):
                data["background"] = True
                if site.is_concurrent:
                    self.overlapping.add(node["id"])
            if is_answered and self._chance(0.15):
                data["timeout"] = self._moment()
                self.doomed.add(node["id"])
        if (is_answered or self._may_use_workers(site)) and self._chance(0.2):
            data["retry"] = {"attempts": self._pick(2, 3), "delay": self._pick(0, "2ms")}
        if self.style == RACING and kind in OPENERS and self._chance(0.12):
            data["timeout"] = self._moment()
        if self.style != LOCKSTEP and self._chance(0.15):
            data["limit"] = self._pick({"concurrency": 1}, {"concurrency": 2}, {"rate": 500})
            # An opener that shared a key with its branches would wait for itself.
            if kind not in OPENERS and self._chance(0.5):
                data["limit"] = {"concurrency": 1, "key": self.name}

    def _add_handlers(self, site, node, kind, then):
        for handle, probability in (("error", 0.5 if kind == "failing" else 0.2),
                                    ("timeout", 0.5 if "timeout" in node["data"] else 0)):
            if self._chance(probability):
                handler = self._log(site)
                self._link(site, node, handler["id"], handle)
                self._link(site, handler, then)
        if not site.is_undo and self._chance(self._undo_share / (1 if kind == "log" else 2)):
            inside = replace(site, is_undo=True, may_end=True, depth=max(site.depth + 1, 2))
            first = self._log(inside)
            self.undos[node["id"]] = first["id"]
            self._link(site, node, first["id"], "undo")
            if self._chance(0.4):
                self._link(site, first, self._sequence(inside, None, 2))

    def _log(self, site, rest=""):
        node = self._add(site, "sql", expect="one")
        self.logs.add(node["id"])
        node["data"]["query"] = (
            "INSERT INTO visits (instance, node, place) SELECT CAST(${instance.id} AS bigint),"
            f" '{node['id']}', CAST(${{{site.place}}} AS text){rest}")
        return node

    def _failing(self, site):
        if self._chance(0.5):
            return self._add(site, "calculate", expression="input.absent")
        return self._log(site, " FROM (SELECT 1 UNION ALL SELECT 2) AS two")  # writes, then fails

    def _broken(self, site):
        """Fails until the operator has repaired it."""
        return self._log(site, f" FROM repairs WHERE name = '{self.name}'")

    def _wait(self, site):
        node = self._add(site, "wait")
        if self.style != CONFLUENT and self._chance(0.4):
            node["data"]["event"] = self.events[node["id"]] = self._pick("ping", "pong")
        return node

    def _task(self, site):
        node = self._add(site, "task", input=f"${{{site.place}}}")
        node["data"]["queue"] = f"{self.name}{node['id']}"
        return node

    def _manual(self, site):
        return self._add(site, "manual", assignees=["a", "b"], mode=self._pick("all", "any"))

    def _delay(self, site):
        if not self._may_use_workers(site):
            return self._set(site)
        return self._add(site, "delay", **{"for": self._moment()})

    def _set(self, site):
        return self._add(site, "set", vars={"count": "${(vars.count ?? 0) + 1}"})

    def _signal(self, site):
        if self.style == CONFLUENT:
            return self._set(site)
        return self._add(site, "signal", flow=self.name, key="top",
                         event=self._pick("ping", "pong"))

    def _parallel(self, site, then, is_last):
        modes = ["all_settled"] + (["all", "any", "race"] if self.style != CONFLUENT else [])
        node = self._add(site, "parallel", mode=self._pick(*modes))
        drawing = self._pick("open", "joined", "diamond") if not is_last else "open"
        inside = replace(site, depth=site.depth + 1, is_concurrent=True,
                         may_end=site.may_end and drawing != "diamond")
        for _ in range(self._pick(2, 2, 3)):
            self._link(site, node, self._sequence(inside, None if drawing == "open" else then),
                       "branch")
        if drawing != "diamond":
            self._link(site, node, then)
        return node

    def _loop(self, site):
        rounds = self._pick(0, 1, 2, 2, 3, 3, 4 if site.depth else 6)
        node = self._add(site, "loop", concurrency=self._pick(1, 1, 2, 5),
                         collect=self._chance(0.5))
        data = node["data"]
        data.update({"on_failure": "continue"} if self.style == CONFLUENT else self._pick(
            {"on_failure": "fail"}, {"on_failure": "break"}, {"on_failure": "continue"},
            {"max_failures": 1}))
        inside = replace(site, depth=site.depth + 1,
                         is_concurrent=site.is_concurrent or data["concurrency"] > 1)
        prefix = f"{site.place} + '/{node['id']}.'"
        back = self._pick(None, node["id"])
        if self._chance(0.5):
            data["over"] = f"{list(range(rounds))}.map(i, {prefix} + string(i))"
            first = self._sequence(replace(inside, place="item"), back)
        else:
            data.update(self._pick({"over": str(rounds)}, {"while": f"index < {rounds}"}))
            namer = self._add(site, "calculate", expression=f"{prefix} + string(index)")
            first = namer["id"]
            self._link(site, namer, self._sequence(replace(inside, place=f"nodes.{first}"), back))
        self._link(site, node, first, "branch")
        return node

    def _child(self, site):
        node = self._add(site, "flow", wait=self._chance(0.85))
        name = f"{self.name}{node['id']}"
        node["data"].update(flow=name, input={"place": f"${{{site.place}}}/{node['id']}"})
        self._flow(name, replace(site, depth=site.depth + 1,
                                 is_concurrent=site.is_concurrent or not node["data"]["wait"]))
        return node
