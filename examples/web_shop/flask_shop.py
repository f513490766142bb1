"""A Flask service with two faults for docs/async.md to find: /cart is slow, and /login blocks gevent's hub."""

import hashlib
import time

from flask import Flask

app = Flask(__name__)


def query(seconds: float) -> int:
    """Stands for a round trip to a database. gunicorn's gevent worker makes the sleep yield to other greenlets."""
    time.sleep(seconds)
    return 1


def load_user() -> int:
    return query(0.01)


def load_prices(item_count: int) -> int:
    total = 0
    for _ in range(item_count):
        total += query(0.01)
    return total


def check_password(password: bytes) -> bool:
    return hashlib.pbkdf2_hmac("sha256", password, b"salt", 200_000) != b""


@app.get("/cart")
def cart() -> dict[str, int]:
    return {"user": load_user(), "total": load_prices(20)}


@app.get("/login")
def login() -> dict[str, bool]:
    load_user()
    return {"is_valid": check_password(b"secret")}


@app.get("/health")
def health() -> dict[str, bool]:
    return {"is_up": True}
