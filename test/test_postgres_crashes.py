"""The server is stopped without warning, and the flows finish as if it had not been."""

import os
import random
import signal
import time
from collections import defaultdict
from decimal import Decimal
from http.client import HTTPException
from threading import Event, Timer

import pytest

from flows import define, delay, node, query, start
from harness.database import Error
from harness.mock import Response, send
from harness.support import ROOT, loads, wait_until

EXAMPLE = ROOT / "examples" / "order"
STEPS = ["total", "reserve", "charge", "paid", "cool_off", "approve", "save", "done"]
STOCK = 1000


class Shop:
    """The order example, with its customer, payment service and approver.

    As real ones would, they repeat a call whose answer they did not get, and no other.
    """

    def __init__(self, pg, mock, preload):
        self.pg, self.mock, self.preload = pg, mock, preload
        self.instances = {}
        self.paid = set()
        self.approved = set()
        self.may_answer = Event()
        self.may_answer.set()
        mock.on("POST /charges", self.accept_charge)
        pg.script((EXAMPLE / "tables.sql").read_text())
        pg.sql("UPDATE stock SET qty = $1", STOCK)
        pg.call("flow_define", "order", loads((EXAMPLE / "order.json").read_text()))
        pg.call("flow_set_config", "payments_url", mock.url)
        pg.call("flow_set_secret", "payments_key", "key")
        pg.listen()

    def accept_charge(self, request):
        self.may_answer.wait(60)
        return Response(202, {"accepted": True})

    def charges(self, order):
        return [request for request in self.mock.requests
                if isinstance(request.body, dict) and request.body["order"] == order]

    def place(self, order):
        if order not in self.instances:
            self.instances[order] = self.pg.call(
                "flow_start", "order",
                {"order": order, "sku": "teapot", "qty": 3, "price": Decimal("19.99")},
                {"key": order})

    def await_charge(self, order):
        wait_until(lambda: self.charges(order), what="the charge")

    def await_webhook(self, order):
        if order not in self.paid:
            wait_until(lambda: "paid" in [job["node"]
                                          for job in self.pg.jobs(self.instances[order])])

    def pay(self, order):
        if order not in self.paid:
            url = self.charges(order)[0].body["callback"]
            assert send(url, {"payment": f"pay_{order}"}).status in (200, 202)
            self.paid.add(order)

    def await_approval(self, order):
        if order not in self.approved:
            return wait_until(lambda: [job["id"] for job in self.pg.jobs(self.instances[order])
                                       if job["node"] == "approve"])[0]

    def approve(self, order):
        if order not in self.approved:
            self.pg.call("flow_resume", self.await_approval(order), {"by": "ana"})
            self.approved.add(order)

    def complete(self, *orders):
        for stage in self.place, self.await_charge, self.pay, self.approve:
            for order in orders:
                stage(order)

    def recover(self):
        self.pg.cluster.start()
        self.pg.reconnect()
        self.may_answer.set()
        if self.preload:
            wait_until(self.pg.worker_pids, what="a worker to come back unaided")
        wait_until(lambda: self.pg.call("flow_health")["listening"], what="the listener")

    def check_books(self):
        orders = sorted(self.instances)
        assert self.pg.sql("TABLE orders ORDER BY id") == [
            {"id": order, "total": Decimal("59.97"), "payment": f"pay_{order}",
             "approved_by": "ana"} for order in orders]
        assert self.pg.value("SELECT qty FROM stock") == STOCK - 3 * len(orders)
        assert self.pg.value("SELECT count(*) FROM flow_instances") == len(orders)
        keys = defaultdict(set)
        for order, instance in self.instances.items():
            assert [(step["node"], step["status"]) for step in self.pg.steps(instance)] == [
                (name, "resolved") for name in STEPS]
            for request in self.charges(order):
                keys[request.headers["idempotency-key"]].add(order)
        assert sorted(order for sharers in keys.values() for order in sharers) == orders
        assert len(keys) == len(orders)


def reconfigure(pg, settings):
    pg.cluster.configure(settings)
    pg.cluster.restart()
    pg.reconnect()


def crash(pg):
    pg.cluster.restart("immediate")
    pg.reconnect()


@pytest.fixture(params=[False, True], ids=["on_demand", "preloaded"])
def shop(request, cluster, pg, mock):
    if request.param:
        reconfigure(pg, {"shared_preload_libraries": "flowengine"})
    return Shop(pg, mock, preload=request.param)


def test_an_order_survives_a_crash_after_each_of_its_stages(shop, cluster):
    stages = [shop.place, shop.await_charge, shop.await_webhook, shop.pay, shop.await_approval,
              shop.approve]
    for count, last in enumerate(stages, 1):
        order = last.__name__
        if last == shop.await_charge:
            shop.may_answer.clear()  # so that the request is in flight
        for stage in stages[:count]:
            stage(order)
        cluster.stop("immediate")
        shop.recover()
        shop.complete(order)

    shop.check_books()
    assert len(shop.charges("await_charge")) == 2
    assert len(shop.charges("await_webhook")) == 1


def test_orders_survive_crashes_at_random_moments(shop, cluster):
    moments = random.Random(20 + shop.preload)
    for turn in range(6):
        orders = [f"{turn}-{n}" for n in range(8)]
        stop = Timer(0.4 * moments.random() ** 2, cluster.stop, ["immediate"])
        stop.start()
        try:
            for order in orders:
                shop.place(order)
            for order in orders:
                wait_until(lambda: shop.charges(order) or not cluster.running)
                shop.pg.sql("SELECT")  # raises if it was the server's end that ended the wait
                shop.pay(order)
            shop.complete(*orders)
        except (Error, OSError, HTTPException):
            pass
        stop.join()
        shop.recover()
        shop.complete(*orders)

    shop.check_books()


def test_after_a_restart_without_preloading_any_call_brings_the_workers_back(cluster, pg):
    pg.stop_workers()
    instance = start(pg, "f", delay("nap", "1ms"))
    pg.set(workers=None)
    cluster.restart()
    pg.reconnect()
    time.sleep(0.3)
    assert pg.worker_pids() == []

    assert pg.call("flow_status", instance) == "waiting"
    assert pg.finished(instance)["status"] == "resolved"


@pytest.mark.crashes
def test_after_a_process_is_killed_the_workers_come_back_unaided(cluster, pg, mock):
    """The server then resets itself, and with that the memory in which the workers meet."""
    mock.on("/charge", Response(delay=600), Response())
    instance = start(pg, "f", node("charge", "http", url=f"{mock.url}/charge"))
    mock.wait(1)
    os.kill(pg.worker_pids()[0], signal.SIGKILL)

    mock.wait(2)
    pg.reconnect()
    assert pg.finished(instance)["status"] == "resolved"


@pytest.fixture
def lazy(cluster, pg):
    """A database whose commits stay in memory for ten seconds, unless they insist."""
    reconfigure(pg, {"synchronous_commit": "off", "wal_writer_delay": "10s", "autovacuum": "off"})
    return pg


def test_a_request_leaves_only_once_its_job_is_durable(lazy, mock):
    mock.on("/charge", Response(delay=600), Response())
    instance = start(lazy, "f", node("charge", "http", url=f"{mock.url}/charge"))
    mock.wait(1)
    crash(lazy)

    assert lazy.call("flow_await", instance, 15) == "resolved"
    first, second = mock.requests
    assert first.headers["idempotency-key"] == second.headers["idempotency-key"]


def test_an_acknowledged_callback_is_durable_even_where_commits_are_asynchronous(lazy):
    base = lazy.listen()
    lazy.sql("CREATE TABLE payments (n int)")
    define(lazy, "f", node("url", "set", vars={"url": "${callback_url('paid')}"}),
           node("paid", "webhook"), query("save", "INSERT INTO payments VALUES (1)"))

    def through_listener(url):
        return send(url, {}).status

    def through_sql(url):
        return lazy.call("flow_request", {"path": url.removeprefix(base), "body": {}})["status"]

    for count, deliver in enumerate([through_listener, through_sql], 1):
        instance = lazy.call("flow_start", "f", {})
        assert deliver(lazy.instance(instance)["vars"]["url"]) == 202
        crash(lazy)
        assert lazy.instance(instance)["status"] == "resolved"
        assert lazy.value("SELECT count(*) FROM payments") == count


def test_a_signal_is_durable_even_where_commits_are_asynchronous(lazy):
    instance = start(lazy, "f", node("w", "wait", event="paid"))
    assert lazy.call("flow_signal", instance, "paid", 7) == "delivered"
    crash(lazy)
    assert lazy.call("flow_output", instance) == 7
