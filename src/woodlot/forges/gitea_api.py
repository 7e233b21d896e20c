"""Calling Gitea's REST API, with the person's token."""

from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any

import requests
import yaml

from woodlot.forges.forge import Refused, request_timeout
from woodlot.model.errors import BadInput, External, WoodlotError
from woodlot.system import files
from woodlot.system.environment import Environment

PAGE = 50
_MOST_PAGES = 100


class Missing(Refused):
    """The reply was 404."""


class Api:
    def __init__(self, server: str, env: Environment) -> None:
        self._server, self._env, self._session = server, env, requests.Session()

    @cached_property
    def _token(self) -> str:
        token = (self._env.get("GITEA_TOKEN") or _teas_token(self._server, self._env)).strip()
        if not (token and token.isascii() and token.isprintable()):
            raise BadInput(f"there is no token for {self._server}", hint=self._how_to_log_in)
        return token

    @property
    def _how_to_log_in(self) -> str:
        return f"set GITEA_TOKEN, or run `tea login add --url {self._server}`"

    def _sign(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = f"token {self._token}"  # dropped at a redirect to another server
        return request

    def call(self, method: str, path: str, body: Any = None, **query: Any) -> requests.Response:
        try:
            reply = self._session.request(
                method,
                f"{self._server}/api/v1/{path}",
                params=query,
                json=body,
                auth=self._sign,
                timeout=request_timeout(self._env),
                allow_redirects=method == "GET",
            )
        except requests.RequestException as error:
            raise External(
                f"{self._server} could not be reached",
                output=str(error),
                hint="check the network, then try again",
            ) from None
        if reply.status_code >= 300:
            raise self._problem(reply)
        return reply

    def get(self, path: str, **query: Any) -> Any:
        return self._decoded(self.call("GET", path, **query))

    def pages(self, path: str, key: str = "", **query: Any) -> list[Any]:
        """`key` names the list in a reply that is an object, whose own count covers only that page."""
        found: list[Any] = []
        for page in count(1):
            reply = self.call("GET", path, page=page, limit=PAGE, **query)
            items = (self._decoded(reply)[key] if key else self._decoded(reply)) or []
            found += items
            total = reply.headers.get("X-Total-Count", "")
            # A server may have a smaller page, so without a total only an empty one is the end.
            if not items or (total.isdigit() and not key and len(found) >= int(total)):
                break
            if page == _MOST_PAGES:
                raise Refused(
                    f"{path} has more than {len(found):,} entries", hint="close those that are done"
                )
        return found

    def _decoded(self, reply: requests.Response) -> Any:
        try:
            return reply.json()
        except ValueError:
            raise External(f"{self._server} did not answer as Gitea does", hint="check forge_url") from None

    def _problem(self, reply: requests.Response) -> WoodlotError:
        status, said = reply.status_code, reply.text[:500].replace(self._token, "TOKEN")
        if status == 401:
            return External(f"{self._server} does not accept the token", hint=self._how_to_log_in)
        if status == 429 or status >= 500:
            cause = "is limiting the rate" if status == 429 else "had a server error"
            return External(f"{self._server} {cause}", output=said, hint="try again in a while")
        kind = Missing if status == 404 else Refused
        return kind(f"Gitea refused the request ({status})", output=said, hint="fix that, then try again")


def _teas_token(server: str, env: Environment) -> str:
    home = Path(env.get("HOME", "/"))
    folders = [Path(env.get("XDG_CONFIG_HOME") or home / ".config"), home / "Library/Application Support"]
    for path in (folder / "tea/config.yml" for folder in folders):
        try:
            logins = (yaml.safe_load(files.read_text(path) or "") or {}).get("logins") or []
            tokens = [login.get("token") for login in logins if login["url"].rstrip("/") == server]
        except (yaml.YAMLError, AttributeError, KeyError, TypeError):  # its message could quote a token
            raise BadInput(f"{path} is damaged", hint="correct it, or set GITEA_TOKEN") from None
        if tokens:
            return str(tokens[0] or "")
    return ""
