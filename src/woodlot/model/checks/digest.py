"""Short names for values, to compare or file them by."""

import json


def digest(*parts: object) -> str:
    import hashlib  # loads OpenSSL, which most commands can do without

    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]
