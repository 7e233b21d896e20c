"""`spawn --issue` and `--issue-label`: work that comes from the forge."""

import re

from woodlot.forges.forge import Forge
from woodlot.model.errors import BadInput, Conflict, NotFound
from woodlot.model.features import names
from woodlot.model.results import Done
from woodlot.model.spawning import issues
from woodlot.model.spawning.issues import Issue
from woodlot.model.spawning.queue import MOST_ITEMS, Queued
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import all_work
from woodlot.operations.core.operation import operation
from woodlot.operations.core.wake import wake_supervisor
from woodlot.operations.features.new_record import Order, TakenNames
from woodlot.operations.repository.forge import accepted_forge
from woodlot.operations.spawning.enqueue import draft_all, enqueue, outcomes
from woodlot.operations.spawning.spawn import admit
from woodlot.store.settings import read_settings
from woodlot.system import locks
from woodlot.system.repository import Repository

_REFERENCE = re.compile(
    r"(?:#?|https?://(?P<host>[^/]+)(?P<path>/\S+)/issues/)(?P<number>[0-9]{1,9})/?(?:[#?]\S*)?"
)


@operation("spawn")
def for_issue(fleet: Fleet, order: Order, reference: str, repository: Repository) -> Order:
    """The order, with the issue as its task. What it had as a task is added, and a name is kept."""
    if not (given := _REFERENCE.fullmatch(reference.strip())):
        raise BadInput(f"{reference} is not an issue's number or address", hint="woodlot spawn --issue 12")
    config = read_settings(fleet.home, repository, order.base or "HEAD").config
    forge, _ = accepted_forge(fleet, repository, config)
    host, owner, name = (part.lower() for part in forge.repository)
    issue = _fetched(forge, int(given["number"]))
    meant = f"{given['host']}{given['path']}".lower()
    ours = meant.startswith(host) and meant.endswith(f"/{owner}/{name}")
    if given["host"] and not ours and f"://{meant}/issues/" not in issue.url.lower():
        raise BadInput(f"that issue is not one of {forge.repository}", hint="run this in its own repository")
    if taken := [found.name for found in all_work(fleet) if found.issue == issue.url]:
        raise Conflict(f"{taken[0]} is for that issue already", hint=names.command("show", taken[0]))
    if not issue.open:
        fleet.warn(f"issue #{issue.number} is closed")
    return _ordered(order, issue, TakenNames(fleet, repository, config))


@operation("spawn")
def as_typed(fleet: Fleet, order: Order, repository: Repository) -> Order:
    """On a screen, a task that is only `#12` or an issue's address means that issue."""
    task = order.task.strip()
    if task.isdigit() or not _REFERENCE.fullmatch(task):
        return order
    return for_issue(fleet, order._replace(task=""), task, repository)


@operation("spawn")
def spawn_labelled(
    fleet: Fleet, label: str, like: Order, repository: Repository, *, dry_run: bool = False
) -> list[Done | Queued]:
    """Oldest first. An issue whose feature was abandoned is not taken up again, unless by `--issue`."""
    config = read_settings(fleet.home, repository, like.base or "HEAD").config
    admit(fleet, like._replace(task=label), config)
    forge, _ = accepted_forge(fleet, repository, config)

    def known() -> set[str]:
        features, items = fleet.registry.read().features.values(), fleet.backlog.read().items
        return {feature.issue for feature in features} | {item.issue for item in items}

    had = known()
    numbers = sorted(number for number, url in forge.labelled(label).items() if url not in had)
    if len(numbers) > MOST_ITEMS:
        raise BadInput(f"over {MOST_ITEMS:,} issues have that label", hint="choose a narrower one")
    fetched = [_fetched(forge, number) for number in numbers]
    with locks.lock(fleet.home.lock("naming"), "queueing issues"):
        taken, had = TakenNames(fleet, repository, config), known()
        if not (orders := [_ordered(like, issue, taken) for issue in fetched if issue.url not in had]):
            return []
        items = draft_all(fleet, orders, repository, config)
        if not dry_run:
            items = enqueue(fleet, repository, items, {})
            wake_supervisor(fleet)
    return outcomes(fleet, items, dry_run=dry_run)


def _fetched(forge: Forge, number: int) -> Issue:
    if (issue := forge.issue(number)) is None:
        raise NotFound(
            f"{forge.repository} has no issue #{number}", hint=f"look for its number on {forge.name}"
        )
    return issue


def _ordered(order: Order, issue: Issue, taken: TakenNames) -> Order:
    return order._replace(
        name=order.name or taken.free_one(names.from_task(issue.title)),
        task=f"{issues.as_task(issue)}\n\n{order.task}".strip(),
        description="",
        issue=issue.url,
    )
