"""A mock payment service and a mock carrier."""

from decimal import Decimal

from harness.mock import Mock, Request, Response


class Services(Mock):
    def __init__(self) -> None:
        super().__init__()
        self.charges: dict[str, Decimal] = {}  # by order, so a repeated request changes nothing
        self.on("POST /charges", self.charge)
        self.on("POST /refunds", Response(503), self.refund)  # it is down at the first try
        self.on("POST /shipments", self.ship)

    def charge(self, request: Request) -> Response:
        amount = self.charges.setdefault(request.body["order"], request.body["amount"])
        return Response(201, {"charged": amount})

    def refund(self, request: Request) -> Response:
        return Response(200, {"refunded": self.charges.pop(request.body["order"], 0)})

    def ship(self, request: Request) -> Response:
        if request.body["to"] == "Atlantis":
            return Response(422, {"error": "we do not deliver there"})
        return Response(201, {"tracking": f"T-{request.body['order']}"})
