"""Pairing a browser with `woodlot web`. Whoever has a token can approve code."""

import secrets
import time
from collections import deque

from woodlot.model.errors import Busy, NotPermitted
from woodlot.model.results import Result
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation
from woodlot.store.settings import users_config
from woodlot.store.web_tokens import WebTokens

CODE_SECONDS = 600
_ALPHABET = "23456789ABCDEFGHJKMNPQRSTVWXYZ"  # no two look alike
_CODE_LENGTH = 12  # 58 bits
_MAX_GUESSES = 5  # wrong codes within the window
_GUESS_WINDOW = 60  # seconds


class Forgotten(Result, frozen=True):
    """What `web --forget` did."""

    forgotten: int  # how many browsers must pair again


class Pairing:
    """Issues pairing codes, and exchanges them for tokens. The codes are kept only in the server's memory."""

    def __init__(self, fleet: Fleet) -> None:
        self.tokens = WebTokens(fleet.home)
        self.public_url = users_config(fleet.home).web_url.rstrip("/")
        self._codes: dict[str, tuple[str, float]] = {}  # by purpose, the code and when it expires
        self._wrong_guess_times: deque[float] = deque(maxlen=_MAX_GUESSES)

    def new_code(self, purpose: str = "", seconds: float = CODE_SECONDS) -> str:
        """Return a new code that is valid for `seconds`. It replaces the last code with the same `purpose`."""
        code = "".join(secrets.choice(_ALPHABET) for _ in range(_CODE_LENGTH))
        self._codes[purpose] = code, time.time() + seconds
        return "-".join(code[start : start + 4] for start in range(0, _CODE_LENGTH, 4))

    def pair(self, typed: str) -> str:
        """Exchange a code that a person typed for a token. Each code works once, and guessing is rate-limited."""
        now = time.time()
        if len(self._wrong_guess_times) == _MAX_GUESSES and now - self._wrong_guess_times[0] < _GUESS_WINDOW:
            raise Busy("too many wrong codes", hint="wait a minute, then try again")
        typed = typed.rpartition("#pair=")[2]  # the whole link may have been pasted
        typed_code = "".join(filter(str.isalnum, typed.upper())).encode(errors="replace")
        for purpose, (code, expiry) in list(self._codes.items()):
            if secrets.compare_digest(typed_code, code.encode()) and now < expiry:
                del self._codes[purpose]
                return self.tokens.issue()
        self._wrong_guess_times.append(now)
        raise NotPermitted(
            "that code is wrong, used or too old", hint="press Enter where `woodlot web` runs, for a new one"
        )


@operation("web")
def start_pairing(fleet: Fleet) -> Pairing:
    """Return a new `Pairing` for the web server, if the caller is allowed to run one."""
    return Pairing(fleet)


@operation("web")
def forget_browsers(fleet: Fleet) -> Forgotten:
    """Revoke every token, so that each browser has to pair again."""
    return Forgotten(WebTokens(fleet.home).forget_all())
