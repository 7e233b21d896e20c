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
from woodlot.operations.repository.also import with_settings
from woodlot.operations.repository.forge import accepted_forge
from woodlot.operations.spawning.enqueue import draft_all, enqueue, spawn_results, with_default_limit
from woodlot.operations.spawning.spawn import check_spawn
from woodlot.store.settings import read_settings
from woodlot.system import locks
from woodlot.system.repository import Repository

# An issue as `12`, `#12` or its URL.
_REFERENCE = re.compile(
    r"(?:#?|https?://(?P<host>[^/]+)(?P<path>/\S+)/issues/)(?P<number>[0-9]{1,9})/?(?:[#?]\S*)?"
)


@operation("spawn")
def order_for_issue(fleet: Fleet, order: Order, reference: str, repository: Repository) -> Order:
    """Return the order with an issue as its task. `reference` is the issue's number or URL.

    Any task that the order had is appended, and any name is kept.
    """
    match = _REFERENCE.fullmatch(reference.strip())
    if not match:
        raise BadInput(f"{reference} is not an issue's number or address", hint="woodlot spawn --issue 12")
    config = read_settings(fleet.home, repository, order.base or "HEAD").config
    forge, _ = accepted_forge(fleet, repository, config)
    issue = _fetch_issue(forge, int(match["number"]))
    if match["host"] and not _is_same_repository(f"{match['host']}{match['path']}", forge, issue):
        raise BadInput(f"that issue is not one of {forge.repository}", hint="run this in its own repository")

    for work in all_work(fleet):
        if work.issue == issue.url:
            raise Conflict(f"{work.name} is for that issue already", hint=names.command("show", work.name))
    if not issue.open:
        fleet.warn(f"issue #{issue.number} is closed")
    taken = TakenNames(fleet, with_settings(fleet, repository, config, order.also))
    return _with_issue(order, issue, taken)


def _is_same_repository(address: str, forge: Forge, issue: Issue) -> bool:
    """Whether `address`, a host and a path, is the forge's repository, as the remote or the issue's URL names it."""
    address = address.lower()
    host, owner, name = (part.lower() for part in forge.repository)
    if address.startswith(host) and address.endswith(f"/{owner}/{name}"):
        return True
    return f"://{address}/issues/" in issue.url.lower()


@operation("spawn")
def expand_issue_reference(fleet: Fleet, order: Order, repository: Repository) -> Order:
    """Return the order for an issue if its task is only `#12` or an issue's URL, and otherwise as it is.

    This is for tasks that are typed into the dashboard or the web page, which have no `--issue`.
    """
    task = order.task.strip()
    if task.isdigit() or not _REFERENCE.fullmatch(task):
        return order
    return order_for_issue(fleet, order._replace(task=""), task, repository)


@operation("spawn")
def spawn_labelled(
    fleet: Fleet, label: str, like: Order, repository: Repository, *, dry_run: bool = False
) -> list[Done | Queued]:
    """Queue a feature for each open issue with this label that has none yet, oldest first.

    `like` has the options that they share. An issue whose feature was abandoned is taken up again only by `--issue`.
    """
    config = read_settings(fleet.home, repository, like.base or "HEAD").config
    check_spawn(fleet, like._replace(task=label), config)
    forge, _ = accepted_forge(fleet, repository, config)

    known_urls = _known_issue_urls(fleet)
    numbers = sorted(number for number, url in forge.labelled(label).items() if url not in known_urls)
    if len(numbers) > MOST_ITEMS:
        raise BadInput(f"over {MOST_ITEMS:,} issues have that label", hint="choose a narrower one")
    new_issues = [_fetch_issue(forge, number) for number in numbers]

    with locks.lock(fleet.home.lock("naming"), "queueing issues"):
        taken = TakenNames(fleet, with_settings(fleet, repository, config, like.also))
        known_urls = _known_issue_urls(fleet)  # another command may have queued some meanwhile
        orders = [_with_issue(like, issue, taken) for issue in new_issues if issue.url not in known_urls]
        if not orders:
            return []
        items = with_default_limit(fleet, draft_all(fleet, orders, repository, config), config)
        if not dry_run:
            items = enqueue(fleet, repository, items, {})
            wake_supervisor(fleet)
    return spawn_results(fleet, items, dry_run=dry_run)


def _known_issue_urls(fleet: Fleet) -> set[str]:
    """Return the URLs of the issues that have a feature or a queued task, even an abandoned one."""
    features = fleet.registry.read().features.values()
    items = fleet.backlog.read().items
    return {feature.issue for feature in features} | {item.issue for item in items}


def _fetch_issue(forge: Forge, number: int) -> Issue:
    issue = forge.issue(number)
    if issue is None:
        raise NotFound(
            f"{forge.repository} has no issue #{number}", hint=f"look for its number on {forge.name}"
        )
    return issue


def _with_issue(order: Order, issue: Issue, taken: TakenNames) -> Order:
    """Return the order with the issue before its own task, and named after the issue if it has no name."""
    return order._replace(
        name=order.name or taken.make_free_name(names.name_from_task(issue.title)),
        task=f"{issues.as_task(issue)}\n\n{order.task}".strip(),
        description="",
        issue=issue.url,
    )
