"""A mock price API with a rate limit, and with gaps in its catalog."""

import threading
import time
from collections import Counter

from harness.mock import Mock, Request, Response

RATE = 2500  # requests in a second


class PriceApi(Mock):
    def __init__(self, missing: set[int]) -> None:
        super().__init__()
        self.missing = missing
        self.refused = 0
        self._by_second: Counter[int] = Counter()
        self._counting = threading.Lock()
        self.on("GET /price", self.price)

    def price(self, request: Request) -> Response:
        with self._counting:
            second = int(time.monotonic())
            self._by_second[second] += 1
            if self._by_second[second] > RATE:
                self.refused += 1
                return Response(429, headers={"Retry-After": "1"})
        item = int(request.query["item"])
        if item in self.missing:
            return Response(404, {"error": "not in the catalog"})
        return Response(200, {"price": item % 90 + 10})
