"""One order that ships, and one that cannot and is undone: `make demo EXAMPLE=saga`."""

from decimal import Decimal

from common import call, expect, install, show_steps, show_tables
from harness.database import Database
from harness.support import dumps
from saga.services import Services

GOODS = {"sku": "teapot", "qty": 3, "price": Decimal("19.99")}


def run(db: Database) -> Services:
    install(db, "saga")
    services = Services()
    with services:
        db.call("flow_set_config", "services_url", services.url)
        for order, to, status in ("A-1", "Lisbon", "resolved"), ("A-2", "Atlantis", "failed"):
            instance = call(db, "flow_start", "saga", {"order": order, "to": to, **GOODS})
            expect(db, instance, status)
            show_steps(db, instance)
    show_tables(db, "stock", "orders")
    print(f"charges: {dumps(services.charges)}")
    return services
