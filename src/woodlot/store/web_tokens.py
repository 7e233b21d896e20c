"""The browsers that have been paired. Only a token's hash is kept, so reading this file lets nobody in."""

import hashlib
import json
import secrets
import time
from contextlib import suppress

from woodlot.store.home import Home
from woodlot.system import files, locks

KEPT_DAYS = 30


class WebTokens:
    def __init__(self, home: Home) -> None:
        self._path, self._lock = home.path / "web-tokens.json", home.lock("web-tokens")

    def issue(self) -> str:
        token = secrets.token_urlsafe(32)
        with locks.lock(self._lock, "pairing a browser", brief=True):
            expiries = self._current() | {_hashed(token): time.time() + KEPT_DAYS * 86400}
            files.write_atomically(self._path, json.dumps(expiries).encode(), mode=0o600, durable=True)
        return token

    def knows(self, token: str) -> bool:
        return _hashed(token) in self._current()

    def forget_all(self) -> int:
        with locks.lock(self._lock, "forgetting browsers", brief=True):
            known = len(self._current())
            self._path.unlink(missing_ok=True)
        return known

    def _current(self) -> dict[str, float]:
        with suppress(ValueError, TypeError, AttributeError):  # a damaged file knows nobody
            expiries = json.loads(files.read_bytes(self._path) or b"{}")
            return {hashed: expiry for hashed, expiry in expiries.items() if expiry > time.time()}
        return {}


def _hashed(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
