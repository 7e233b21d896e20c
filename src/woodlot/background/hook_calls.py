"""The rare events that the hook hands over. What is printed goes back to the hook."""

from functools import partial

from woodlot.model.errors import WoodlotError
from woodlot.model.features.record import Feature
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.wake import wake_for_hook
from woodlot.operations.repository.agent_hooks import guard_index
from woodlot.operations.sessions.claim import claim_by_first_edit, follow_session
from woodlot.operations.sessions.deliver import hand_over
from woodlot.system import processes


def claim(fleet: Fleet, feature: Feature, session: str, pid: str, client: str) -> None:
    try:
        claim_by_first_edit(fleet, feature, session, processes.identify(int(pid)), client)
    except WoodlotError as problem:
        print(f"{problem.message}. Instead, {problem.hint}")
    else:
        wake_for_hook(fleet)


def follow(fleet: Fleet, feature: Feature, session: str, pid: str) -> None:
    follow_session(fleet, feature, session, processes.identify(int(pid)))
    wake_for_hook(fleet)


def collect_mail(fleet: Fleet, feature: Feature, occasion: str) -> None:
    hand_over(fleet, feature, partial(print, flush=True), mid_turn=occasion == "result")


def wake(fleet: Fleet, _feature: Feature) -> None:
    wake_for_hook(fleet)


def index(fleet: Fleet) -> None:
    print(guard_index(fleet))
