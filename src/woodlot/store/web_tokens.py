"""The browsers that have been paired. Only a token's hash is kept, so reading this file lets nobody in."""

import hashlib
import secrets
import time

from woodlot.store.home import Home
from woodlot.store.json_file import JsonFile
from woodlot.system import locks

KEPT_DAYS = 30


class WebTokens:
    def __init__(self, home: Home) -> None:
        self._file = JsonFile(home.path / "web-tokens.json", dict[str, float])  # when each hash expires
        self._lock = home.lock("web-tokens")

    def issue(self) -> str:
        """Create and return the token for a newly paired browser."""
        token = secrets.token_urlsafe(32)
        with locks.lock(self._lock, "pairing a browser", brief=True):
            expiries = self._current() | {_hashed(token): time.time() + KEPT_DAYS * 86400}
            self._file.write(expiries)
        return token

    def knows(self, token: str) -> bool:
        """Whether this token was issued and has not expired."""
        return _hashed(token) in self._current()

    def forget_all(self) -> int:
        """Revoke every token, and return how many were valid."""
        with locks.lock(self._lock, "forgetting browsers", brief=True):
            count = len(self._current())
            self._file.path.unlink(missing_ok=True)
        return count

    def _current(self) -> dict[str, float]:
        """Return the expiry time of each unexpired token, by its hash."""
        expiries = self._file.read_if_whole() or {}  # a damaged file lets nobody in
        return {hashed: expiry for hashed, expiry in expiries.items() if expiry > time.time()}


def _hashed(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
