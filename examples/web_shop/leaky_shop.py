"""A Flask service with a leak for docs/leaks.md to find: it remembers every search, under a key that never repeats."""

import time

from flask import Flask

app = Flask(__name__)
RECENT: dict[tuple[str, float], list[dict[str, object]]] = {}


def find_products(word: str) -> list[dict[str, object]]:
    return [{"id": number, "name": f"{word} {number}"} for number in range(2000)]


def remember(word: str, products: list[dict[str, object]]) -> None:
    RECENT[word, time.time()] = [{**product, "seen": time.ctime()} for product in products[:200]]


@app.get("/search/<word>")
def search(word: str) -> list[dict[str, object]]:
    products = find_products(word)
    remember(word, products)
    return products
