"""Many items through a rate-limited API, then only those that failed: `make demo EXAMPLE=batch`."""

import os
import time

from batch.api import PriceApi
from common import call, expect, install
from harness.database import UNFINISHED, Database
from harness.support import dumps

ITEMS = int(os.environ.get("ITEMS", 100_000))
REPORT_INTERVAL = 5  # seconds


def watch(db: Database, instance: int, api: PriceApi, earlier_requests: int) -> None:
    start = reported = time.monotonic()
    while db.call("flow_status", instance) in UNFINISHED:
        time.sleep(0.05)
        if time.monotonic() - reported > REPORT_INTERVAL:
            reported = time.monotonic()
            print(f"{db.value('SELECT count(*) FROM prices'):,} prices", flush=True)
    expect(db, instance, "resolved")
    print(f"Output: {dumps(db.call('flow_output', instance))}")
    print(f"{len(api.requests) - earlier_requests:,} requests in {time.monotonic() - start:.1f} s;"
          f" {db.value('SELECT count(*) FROM prices'):,} prices\n")


def run(db: Database, items: int = ITEMS) -> PriceApi:
    install(db, "batch")
    api = PriceApi(missing=set(range(125, items + 1, 125)))  # 0.8%
    with api:
        db.call("flow_set_config", "api_url", api.url)

        print(f"""SELECT flow_start('batch', '{{"items": [1, ..., {items}]}}')""")
        instance = db.call("flow_start", "batch", {"items": list(range(1, items + 1))})
        watch(db, instance, api, 0)

        if api.missing:
            print(f"-- The API adds its {len(api.missing):,} missing items")
            api.missing.clear()
            requests = len(api.requests)
            call(db, "flow_retry", instance)
            watch(db, instance, api, requests)
    print(f"Requests over the API's rate: {api.refused}")
    return api
