"""Checking that no administrator has switched off the hooks of an installed client."""

from collections.abc import Iterator

from woodlot.clients.catalog import client_of_kind
from woodlot.clients.managed_settings import HOOK_BAN_HINT
from woodlot.model.sessions.known_clients import BUILT_IN
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.doctor.finding import Finding
from woodlot.system import programs


def managed_settings_findings(fleet: Fleet) -> Iterator[Finding]:
    for name in BUILT_IN:
        if not programs.find(name, fleet.env):
            continue
        ban = client_of_kind(name).hook_ban(fleet.env)
        if ban:
            yield Finding(ban.problem(name), HOOK_BAN_HINT)
