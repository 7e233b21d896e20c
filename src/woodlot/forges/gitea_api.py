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

PAGE = 50  # entries
_MAX_PAGES = 100


class Missing(Refused):
    """The reply was 404."""


class Api:
    """A session with one Gitea server."""

    def __init__(self, server: str, env: Environment) -> None:
        self._server = server
        self._env = env
        self._session = requests.Session()

    @cached_property
    def _token(self) -> str:
        """The user's token for this server, from GITEA_TOKEN or else from the config of `tea`."""
        token = self._env.get("GITEA_TOKEN") or _token_from_tea(self._server, self._env)
        token = token.strip()
        if not (token and token.isascii() and token.isprintable()):
            raise BadInput(f"there is no token for {self._server}", hint=self._how_to_log_in)
        return token

    @property
    def _how_to_log_in(self) -> str:
        return f"set GITEA_TOKEN, or run `tea login add --url {self._server}`"

    def _add_token(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = f"token {self._token}"  # dropped at a redirect to another server
        return request

    def call(self, method: str, path: str, body: Any = None, **query: Any) -> requests.Response:
        """Send one request to `path` under `/api/v1`, and return the response. Raise unless it succeeded."""
        try:
            reply = self._session.request(
                method,
                f"{self._server}/api/v1/{path}",
                params=query,
                json=body,
                auth=self._add_token,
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
            raise self._error_for(reply)
        return reply

    def get(self, path: str, **query: Any) -> Any:
        """Return the decoded JSON of a GET request."""
        return self._decode(self.call("GET", path, **query))

    def pages(self, path: str, key: str = "", **query: Any) -> list[Any]:
        """Return the entries from all pages of a list. If each reply is an object, `key` names the list in it."""
        entries: list[Any] = []
        for page in count(1):
            reply = self.call("GET", path, page=page, limit=PAGE, **query)
            content = self._decode(reply)
            page_entries = content[key] if key else content
            # A server may have a smaller page, so without a total only an empty page marks the end.
            if not page_entries:
                break
            entries += page_entries

            total = reply.headers.get("X-Total-Count", "")
            has_total = total.isdigit() and not key  # an object's own count covers only that page
            if has_total and len(entries) >= int(total):
                break
            if page == _MAX_PAGES:
                raise Refused(
                    f"{path} has more than {len(entries):,} entries", hint="close those that are done"
                )
        return entries

    def _decode(self, reply: requests.Response) -> Any:
        try:
            return reply.json()
        except ValueError:
            raise External(f"{self._server} did not answer as Gitea does", hint="check forge_url") from None

    def _error_for(self, reply: requests.Response) -> WoodlotError:
        """Return the error for a response whose status is not a success, with the token removed from its text."""
        status = reply.status_code
        output = reply.text.replace(self._token, "TOKEN")[:500]
        if status == 401:
            return External(f"{self._server} does not accept the token", hint=self._how_to_log_in)
        if status == 429 or status >= 500:
            cause = "is limiting the rate" if status == 429 else "had a server error"
            return External(f"{self._server} {cause}", output=output, hint="try again in a while")
        kind = Missing if status == 404 else Refused
        return kind(f"Gitea refused the request ({status})", output=output, hint="fix that, then try again")


def _token_from_tea(server: str, env: Environment) -> str:
    """Return the token that Gitea's command-line tool `tea` has for this server, or "" if it has no login there."""
    home = Path(env.get("HOME", "/"))
    folders = [Path(env.get("XDG_CONFIG_HOME") or home / ".config"), home / "Library/Application Support"]
    for folder in folders:
        path = folder / "tea/config.yml"
        try:
            config = yaml.safe_load(files.read_text(path) or "") or {}
            logins = config.get("logins") or []
            tokens = [login.get("token") for login in logins if login["url"].rstrip("/") == server]
        except (yaml.YAMLError, AttributeError, KeyError, TypeError):  # its message could quote a token
            raise BadInput(f"{path} is damaged", hint="correct it, or set GITEA_TOKEN") from None
        for token in tokens:
            if token:
                return str(token)
        if tokens:
            # For an OAuth login, tea keeps the token in a credential store, so logging in again would not help.
            raise BadInput(
                f"tea keeps its token for {server} where woodlot cannot read it",
                hint=f"create a token at {server}/user/settings/applications, and set GITEA_TOKEN to it",
            )
    return ""
