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
_GUESSES, _GUESS_WINDOW = 5, 60  # in so many seconds


class Forgotten(Result, frozen=True):
    """What `web --forget` did."""

    forgotten: int  # how many browsers must pair again


class Door:
    """Codes live only in the server's memory."""

    def __init__(self, fleet: Fleet) -> None:
        self.tokens = WebTokens(fleet.home)
        self.public_url = users_config(fleet.home).web_url.rstrip("/")
        self._codes: dict[str, tuple[str, float]] = {}
        self._wrong: deque[float] = deque(maxlen=_GUESSES)

    def new_code(self, purpose: str = "", seconds: float = CODE_SECONDS) -> str:
        """It takes the place of the last one for that purpose."""
        code = "".join(secrets.choice(_ALPHABET) for _ in range(_CODE_LENGTH))
        self._codes[purpose] = code, time.time() + seconds
        return "-".join(code[at : at + 4] for at in range(0, _CODE_LENGTH, 4))

    def pair(self, typed: str) -> str:
        """Returns a token, once for each code."""
        now = time.time()
        if len(self._wrong) == _GUESSES and now - self._wrong[0] < _GUESS_WINDOW:
            raise Busy("too many wrong codes", hint="wait a minute, then try again")
        given = "".join(filter(str.isalnum, typed.upper())).encode(errors="replace")
        for purpose, (code, expiry) in list(self._codes.items()):
            if secrets.compare_digest(given, code.encode()) and now < expiry:
                del self._codes[purpose]
                return self.tokens.issue()
        self._wrong.append(now)
        raise NotPermitted(
            "that code is wrong, used or too old", hint="press Enter where `woodlot web` runs, for a new one"
        )


@operation("web")
def open_door(fleet: Fleet) -> Door:
    return Door(fleet)


@operation("web")
def forget_browsers(fleet: Fleet) -> Forgotten:
    return Forgotten(WebTokens(fleet.home).forget_all())
