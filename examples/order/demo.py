"""Run one order through order.json: `make demo [DB=postgres]`."""

from decimal import Decimal

from common import call, expect, install, show_steps, show_tables
from harness.database import Database
from harness.support import wait_until
from order.payments import API_KEY, payment_service

ORDER = {"order": "A-1", "sku": "teapot", "qty": 3, "price": Decimal("19.99")}


def place_order(db: Database) -> int:
    # This computes the total and reserves the stock, in our transaction.
    instance: int = call(db, "flow_start", "order", ORDER)

    # A worker calls the payment service, takes its callback and lets the delay pass.
    approval = "SELECT id FROM flow_jobs WHERE node = 'approve' AND status = 'pending'"
    wait_until(lambda: db.value(approval) or db.call("flow_status", instance) != "waiting")

    # This writes the order, again in our transaction.
    if job := db.value(approval):
        call(db, "flow_resume", job, {"by": "ana"})
    return instance


def run(db: Database) -> None:
    with payment_service() as payments:
        db.call("flow_set_config", "payments_url", payments.url)
        db.call("flow_set_secret", "payments_key", API_KEY)
        db.listen()  # sets `listen` and `public_url`
        install(db, "order")
        instance = place_order(db)
    show_steps(db, instance)
    show_tables(db, "stock", "orders")
    expect(db, instance, "resolved")
