"""The id of a review request, which is a hash of everything that an approval binds."""

import json

from woodlot.model.features.record import Review

SHORTEST_ID = 7


def request_id(review: Review) -> str:
    """Return the request's id: a hash of its base, tree, parents and message, and of any report."""
    import hashlib  # slow to import, as it loads OpenSSL, and most commands do not need it

    value = [review.base, review.tree, review.parents, review.message]
    if review.report:
        value.append(review.report)
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:40]


def abbreviates(prefix: str, full_id: str) -> bool:
    """Whether `prefix` is the start of a request's id, and long enough to stand for it."""
    return len(prefix) >= SHORTEST_ID and full_id.startswith(prefix)
