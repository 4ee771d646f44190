"""The examples do what their pages say. test_demo.py runs the order, through the command."""

from collections import Counter
from decimal import Decimal

import pytest

from approval import demo as approval
from batch import demo as batch
from batch.api import PriceApi
from common import install
from harness.support import wait_until
from saga import demo as saga
from worker import demo as worker

pytestmark = pytest.mark.settings(http_allow="127.0.0.1")


def rows(db, query):
    return [tuple(row.values()) for row in db.sql(query)]


def test_the_saga_refunds_and_then_releases(db):
    services = saga.run(db)
    assert services.charges == {"A-1": Decimal("59.97")}
    assert [request.path for request in services.requests if request.body["order"] == "A-2"] == [
        "/charges", "/shipments", "/refunds", "/refunds"]
    assert rows(db, "SELECT qty FROM stock") == [(7,)]
    assert rows(db, "SELECT * FROM orders") == [("A-1", "T-A-1")]
    undone = db.value("SELECT max(id) FROM flow_instances")
    assert [(step["node"], step["status"]) for step in db.steps(undone)][2:] == [
        ("ship", "failed"), ("refund", "resolved"), ("release", "resolved")]
    assert db.instance(undone)["error"]["node"] == "ship"


def test_expenses_are_approved_declined_and_escalated(db):
    approval.run(db)
    assert rows(db, "SELECT id, status, decided_by FROM expenses ORDER BY id") == [
        ("E-1", "approved", "ana, ben"), ("E-2", "declined", "ben"), ("E-3", "approved", "cleo")]
    assert rows(db, "SELECT assignee, status FROM flow_assignments ORDER BY job_id, assignee") == [
        ("ana", "resolved"), ("ben", "resolved"), ("ana", "canceled"), ("ben", "rejected"),
        ("ana", "timed_out"), ("ben", "timed_out"), ("cleo", "resolved")]


def test_the_director_may_decline(db):
    install(db, "approval")
    db.call("flow_set_config", "director", "cleo")
    instance = approval.submit(db, id="E-1", amount=1, purpose="tea", deadline="10ms")
    approval.answer(db, "cleo", False, "no")
    assert db.call("flow_status", instance) == "rejected"
    assert rows(db, "SELECT status, decided_by FROM expenses") == [("declined", "cleo")]


def test_the_batch_reruns_only_what_failed(db, capsys):
    api = batch.run(db, 1000)
    assert '"failed":8' in capsys.readouterr().out
    assert Counter(int(request.query["item"]) for request in api.requests) == {
        item: 1 if item % 125 else 2 for item in range(1, 1001)}
    assert rows(db, "SELECT * FROM prices ORDER BY item") == [
        (item, item % 90 + 10) for item in range(1, 1001)]
    assert [row["output"] for row in db.view("SELECT output FROM flow_instances")] == [
        {"looped": 1000, "done": 1000, "failed": 0}]


@pytest.mark.parametrize("missing, code", [({7, 8}, None), ({7, 8, 9}, "too_many_failures")])
def test_the_batch_tolerates_one_percent(db, missing, code):
    install(db, "batch")
    with PriceApi(missing) as api:
        db.call("flow_set_config", "api_url", api.url)
        row = db.finished(db.call("flow_start", "batch", {"items": list(range(200))}))
    assert (row["error"] or {}).get("code") == code


def test_heartbeats_keep_a_task_past_its_lease(db):
    worker.run(db)
    assert rows(db, "SELECT * FROM reports ORDER BY name") == [
        ("annual", "annual.pdf"), ("daily", "daily.pdf")]
    assert rows(db, "SELECT status, attempt FROM flow_jobs WHERE node = 'render' ORDER BY id") == [
        ("resolved", 1), ("resolved", 1), ("failed", 1)]


def test_the_worker_takes_over_from_one_that_died_and_drops_what_is_canceled(db):
    install(db, "worker")
    orphan = db.call("flow_start", "worker", {"name": "orphan", "pages": 1})
    assert db.call("flow_claim", "reports", 1, 0.5)
    with worker.outside_worker(db):
        assert db.finished(orphan)["status"] == "resolved"
        endless = db.call("flow_start", "worker", {"name": "endless", "pages": 10**6})
        offered = db.jobs(endless)[0]["due_at"]
        wait_until(lambda: db.jobs(endless)[0]["due_at"] != offered, what="a heartbeat")
        db.call("flow_cancel", endless)
        after = db.call("flow_start", "worker", {"name": "after", "pages": 1})
        assert db.finished(after)["status"] == "resolved"
