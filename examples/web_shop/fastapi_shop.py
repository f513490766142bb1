"""A FastAPI service with two faults for docs/async.md to find: /cart is slow, and /login blocks the event loop."""

import asyncio
import hashlib

from fastapi import FastAPI

app = FastAPI()


async def query(seconds: float) -> int:
    """Stands for a round trip to a database."""
    await asyncio.sleep(seconds)
    return 1


async def load_user() -> int:
    return await query(0.01)


async def load_prices(item_count: int) -> int:
    total = 0
    for _ in range(item_count):
        total += await query(0.01)
    return total


def check_password(password: bytes) -> bool:
    return hashlib.pbkdf2_hmac("sha256", password, b"salt", 200_000) != b""


@app.get("/cart")
async def cart() -> dict[str, int]:
    return {"user": await load_user(), "total": await load_prices(20)}


@app.get("/login")
async def login() -> dict[str, bool]:
    await load_user()
    return {"is_valid": check_password(b"secret")}


@app.get("/health")
async def health() -> dict[str, bool]:
    return {"is_up": True}
