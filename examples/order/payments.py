"""A mock payment service: it accepts a charge, and a moment later reports it to the callback."""

from threading import Timer

from harness.mock import Mock, Request, Response, send

API_KEY = "demo-key"


def payment_service() -> Mock:
    payments: dict[str, str] = {}

    def charge(request: Request) -> Response:
        if request.headers.get("authorization") != f"Bearer {API_KEY}":
            return Response(401, {"error": "wrong API key"})
        # A request may come more than once, always with the same key.
        key = request.headers["idempotency-key"]
        payment = payments.setdefault(key, f"pay_{len(payments) + 1}")
        Timer(0.1, send, [request.body["callback"], {"payment": payment}]).start()
        return Response(202, {"accepted": True})

    service = Mock()
    service.on("POST /charges", charge)
    return service
