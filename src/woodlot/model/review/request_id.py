"""The id of a review request, which is a hash of everything that an approval binds."""

import json
from collections.abc import Sequence

from woodlot.model.features.record import Review

SHORTEST_ID = 7


def request_id(review: Review) -> str:
    """Return the request's id: a hash of its base, tree, parents and message, and of any report."""
    import hashlib  # slow to import, as it loads OpenSSL, and most commands do not need it

    value = [review.base, review.tree, review.parents, review.message]
    if review.report:
        value.append(review.report)
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:40]


def joint_request_id(reviews: Sequence[Review]) -> str:
    """Return the one id of a feature's requests, of which it has one for each repository."""
    import hashlib  # as above

    ids = [request_id(review) for review in reviews]
    if len(ids) == 1:
        return ids[0]
    return hashlib.sha256(json.dumps(ids).encode()).hexdigest()[:40]


def abbreviates(prefix: str, full_id: str) -> bool:
    """Whether `prefix` is the start of a request's id, and long enough to stand for it."""
    return len(prefix) >= SHORTEST_ID and full_id.startswith(prefix)
