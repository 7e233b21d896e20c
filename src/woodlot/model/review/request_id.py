"""Naming a review request by all that it holds."""

import json

from woodlot.model.features.record import Review

SHORTEST_ID = 7


def request_id(review: Review) -> str:
    import hashlib  # loads OpenSSL, which most commands can do without

    value = [review.base, review.tree, review.parents, review.message]
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:40]


def names(given: str, full: str) -> bool:
    return len(given) >= SHORTEST_ID and full.startswith(given)
