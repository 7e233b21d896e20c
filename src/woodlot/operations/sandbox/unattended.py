"""An agent that neither asks nor is confined can do anything that the person can, so they agree to that once."""

from woodlot.model.problem import NotPermitted
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation
from woodlot.system import files

CONSENT = "unattended-without-sandbox"  # an empty file in the fleet folder


class NoSandbox(NotPermitted):
    def __init__(self, why: str) -> None:
        super().__init__(
            f"no sandbox can run, as {why}. An unattended agent could change any file of yours without asking",
            hint="add --yes to accept that from now on, or leave out --unattended",
        )


def require_consent(fleet: Fleet, why_no_sandbox: str) -> None:
    if not (fleet.home.path / CONSENT).exists():
        raise NoSandbox(why_no_sandbox)


@operation("--unattended")
def give_consent(fleet: Fleet) -> None:
    files.write_atomically(fleet.home.path / CONSENT, b"")
