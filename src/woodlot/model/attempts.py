"""What `--attempts` asks for."""

from woodlot.model.problem import BadInput

_MOST = 20


def agents_for(attempts: str, usual: str) -> list[str]:
    """`attempts` is a number, or agents between commas."""
    agents = (
        [usual] * min(int(attempts[:9]), _MOST + 1)
        if attempts.isdecimal()
        else attempts.replace(",", " ").split()
    )
    if not 2 <= len(agents) <= _MOST:
        raise BadInput(
            f"there can be from 2 to {_MOST} attempts", hint="give a number, or agents such as claude,codex"
        )
    return agents
