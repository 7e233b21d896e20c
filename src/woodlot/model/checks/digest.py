"""Short digests of values, for comparing them or naming files after them."""

import json


def digest(*parts: object) -> str:
    """Return a hash, in 32 hex digits, of values that JSON can encode."""
    import hashlib  # slow to import, as it loads OpenSSL, and most commands do not need it

    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]
