"""The routes that show features and act on them. Each does what the command of the same name does."""

from collections.abc import Callable
from functools import partial

from woodlot.model.errors import BadInput, WoodlotError
from woodlot.model.features.news import Seen
from woodlot.model.features.record import Agent
from woodlot.model.features.view import Changed
from woodlot.model.results import Done, encoded
from woodlot.model.sessions.pipeline import Mode
from woodlot.model.sessions.question import ALLOW, ALWAYS, DENY
from woodlot.model.spawning.queue import Queued, agents_for
from woodlot.model.text import printable
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import find, find_work
from woodlot.operations.features.new_record import Order
from woodlot.operations.features.remove import clean, clean_after
from woodlot.operations.hosts.manage import host_names
from woodlot.operations.landing.merge import merge
from woodlot.operations.landing.pr import open_pull_request
from woodlot.operations.landing.update import update
from woodlot.operations.queries import details, status
from woodlot.operations.queries.history import history
from woodlot.operations.queries.repositories import agents_of, known_repository, repositories
from woodlot.operations.queries.unseen import mark_seen, unseen
from woodlot.operations.reverting.plan import landed_feature, plan_revert
from woodlot.operations.reverting.revert import revert
from woodlot.operations.review.ready import ready
from woodlot.operations.sessions import questions
from woodlot.operations.sessions.ask import ask
from woodlot.operations.sessions.resume import resume
from woodlot.operations.sessions.stop import stop
from woodlot.operations.spawning import attempts
from woodlot.operations.spawning.from_issues import expand_issue_reference
from woodlot.operations.spawning.queued_or_started import (
    abandon_work,
    advance_work,
    restore_work,
    send_or_append,
)
from woodlot.operations.spawning.spawn import default_agent, spawn
from woodlot.operations.worktree.dev import dev
from woodlot.web.routes import Arguments, NamedArguments, ObjectId, Reply, Routes, error_reply

routes = Routes()


def changed_view(fleet: Fleet, result: Done | Queued) -> Changed:
    """Return an operation's result as its command prints it with --json."""
    return status.outcomes(fleet, [result])[0]


def _run_each(fleet: Fleet, operations: dict[str, Callable[[], Done | Queued]]) -> Reply:
    """Run each feature's operation, and reply with an array, as a command that takes several names does.

    A failure does not stop the rest. The reply has the status of the last failure.
    """
    rows = []
    http_status = 200
    for name, operation in operations.items():
        try:
            rows.append(encoded(changed_view(fleet, operation())))
        except WoodlotError as error:
            reply = error_reply(error)
            http_status = reply.status
            rows.append({"name": name, **encoded(reply.body)})
    return Reply(http_status, rows)


class _ListArguments(Arguments, frozen=True, kw_only=True):
    all: bool = False


@routes.add("GET", "list")
def _list(fleet: Fleet, args: _ListArguments) -> object:
    return status.overview(fleet, everything=args.all)


@routes.add("GET", "show")
def _show(fleet: Fleet, args: NamedArguments) -> object:
    return status.describe(fleet, args.name)


@routes.add("GET", "history")
def _history(fleet: Fleet, args: NamedArguments) -> object:
    return history(fleet, args.name)


@routes.add("GET", "unseen")
def _unseen(fleet: Fleet, args: Arguments) -> object:
    """Return what has happened since the person last looked, without marking it as seen."""
    return unseen(fleet)


class _SeenArguments(Arguments, frozen=True, kw_only=True):
    seen: Seen


@routes.add("POST", "seen")
def _seen(fleet: Fleet, args: _SeenArguments) -> object:
    mark_seen(fleet, args.seen)
    return {}


@routes.add("GET", "log")
def _log(fleet: Fleet, args: NamedArguments) -> object:
    return details.check_log(fleet, find(fleet, args.name))


@routes.add("GET", "screen")
def _screen(fleet: Fleet, args: NamedArguments) -> object:
    """Return the text that the agent's terminal shows."""
    return {"text": printable(details.agents_screen(fleet, find(fleet, args.name))).strip("\n")}


@routes.add("GET", "task")
def _task(fleet: Fleet, args: NamedArguments) -> object:
    """Return the feature's task and its agent's plan."""
    return details.task_and_plan(fleet, find_work(fleet, args.name))


class _CompareArguments(NamedArguments, frozen=True, kw_only=True):
    other: str = ""


@routes.add("GET", "compare")
def _compare(fleet: Fleet, args: _CompareArguments) -> object:
    if args.other:
        return attempts.diff_between(fleet, find(fleet, args.name), find(fleet, args.other))
    return attempts.compare(fleet, args.name)


@routes.add("GET", "repositories")
def _repositories(fleet: Fleet, args: Arguments) -> object:
    """Return the known repositories, each with the agents and hosts that a new task can use."""
    hosts = host_names(fleet)
    return [{"repo": root, "agents": agents_of(fleet, root), "hosts": hosts} for root in repositories(fleet)]


class _SpawnArguments(Arguments, frozen=True, kw_only=True):
    text: str
    repo: str = ""
    name: str = ""
    agent: str = ""
    mode: Mode = Mode.SLFG
    base: str = ""
    after: tuple[str, ...] = ()
    attempts: str | int = ""
    host: str = ""
    also: tuple[str, ...] | None = None  # known repositories, by path or name; null leaves it to the setting


@routes.add("POST", "spawn", slow=True)
def _spawn(fleet: Fleet, args: _SpawnArguments) -> object:
    if not args.text.strip():
        raise BadInput("the task is empty", hint="say what the agent should do")
    repository = known_repository(fleet, args.repo)
    # The names in `after` are looked up in that repository.
    fleet = Fleet(fleet.context._replace(cwd=repository.root), fleet.report)
    default = default_agent(fleet, repository, args.base)
    agent = Agent(args.agent or default.kind, unattended=default.unattended)
    also = None
    if args.also is not None:
        also = tuple(str(known_repository(fleet, name).root) for name in args.also)
    order = Order(
        args.name,
        args.text,
        base=args.base,
        agent=agent,
        mode=args.mode,
        after=args.after,
        host=args.host,
        also=also,
    )
    order = expand_issue_reference(fleet, order, repository)
    if args.attempts:
        agents = agents_for(str(args.attempts), agent.kind)
        return status.outcomes(fleet, attempts.spawn_attempts(fleet, order, agents, repository))
    return changed_view(fleet, spawn(fleet, order, repository))


class _AnswerArguments(NamedArguments, frozen=True, kw_only=True):
    id: str
    allow: bool = False
    always: bool = False
    deny: bool = False
    choose: tuple[str, ...] = ()
    message: str = ""


@routes.add("POST", "answer")
def _answer(fleet: Fleet, args: _AnswerArguments) -> object:
    if sum([args.allow or args.always, args.deny, bool(args.choose)]) > 1:
        raise BadInput("an answer has only one of allow, deny and choose", hint="give one")

    if args.always:
        choices = [ALWAYS]
    elif args.allow:
        choices = [ALLOW]
    elif args.deny:
        choices = [DENY]
    else:
        choices = list(args.choose)
    result = questions.answer(fleet, find(fleet, args.name), args.id, choices, args.message)
    return changed_view(fleet, result)


class _SendArguments(NamedArguments, frozen=True, kw_only=True):
    text: str
    wait: bool = True
    resume: bool = False  # first resume its agent, which has stopped


@routes.add("POST", "send", slow=True)
def _send(fleet: Fleet, args: _SendArguments) -> object:
    if args.resume:
        resume(fleet, find(fleet, args.name))
    return changed_view(fleet, send_or_append(fleet, find_work(fleet, args.name), args.text, wait=args.wait))


class _AskArguments(NamedArguments, frozen=True, kw_only=True):
    question: str


@routes.add("POST", "ask", slow=True)
def _ask(fleet: Fleet, args: _AskArguments) -> object:
    return ask(fleet, find(fleet, args.name), args.question)


class _AdvanceArguments(NamedArguments, frozen=True, kw_only=True):
    anyway: bool = False


@routes.add("POST", "advance", slow=True)
def _advance(fleet: Fleet, args: _AdvanceArguments) -> object:
    return changed_view(fleet, advance_work(fleet, find_work(fleet, args.name), anyway=args.anyway))


@routes.add("POST", "ready", slow=True)
def _ready(fleet: Fleet, args: _AdvanceArguments) -> object:
    return changed_view(fleet, ready(fleet, find(fleet, args.name), anyway=args.anyway))


@routes.add("POST", "stop", slow=True)
def _stop(fleet: Fleet, args: NamedArguments) -> object:
    return changed_view(fleet, stop(fleet, find(fleet, args.name)))


@routes.add("POST", "resume", slow=True)
def _resume(fleet: Fleet, args: NamedArguments) -> object:
    return changed_view(fleet, resume(fleet, find(fleet, args.name)))


@routes.add("POST", "update", slow=True)
def _update(fleet: Fleet, args: NamedArguments) -> object:
    return changed_view(fleet, update(fleet, find(fleet, args.name)))


@routes.add("POST", "abandon", slow=True)
def _abandon(fleet: Fleet, args: NamedArguments) -> object:
    return changed_view(fleet, abandon_work(fleet, find_work(fleet, args.name)))


class _RestoreArguments(Arguments, frozen=True, kw_only=True):
    name: str
    feature_id: str = ""  # which one of that name, as several may have been removed


@routes.add("POST", "restore", slow=True)
def _restore(fleet: Fleet, args: _RestoreArguments) -> object:
    is_task = any(item.id == args.feature_id for item in fleet.queued_items(abandoned_too=True))
    name = args.name if is_task else args.feature_id or args.name
    return changed_view(fleet, restore_work(fleet, name))


@routes.add("POST", "clean", slow=True)
def _clean(fleet: Fleet, args: NamedArguments) -> object:
    return _run_each(fleet, {args.name: lambda: clean(fleet, find(fleet, args.name))})


class _LandArguments(NamedArguments, frozen=True, kw_only=True):
    anyway: bool = False


class _MergeArguments(_LandArguments, frozen=True, kw_only=True):
    clean: bool = False


@routes.add("POST", "merge", slow=True)
def _merge(fleet: Fleet, args: _MergeArguments) -> object:
    def land() -> Done:
        result = merge(fleet, find(fleet, args.name), anyway=args.anyway)
        return clean_after(fleet, result) if args.clean else result

    return _run_each(fleet, {args.name: land})


@routes.add("POST", "pr", slow=True)
def _pr(fleet: Fleet, args: _LandArguments) -> object:
    return changed_view(fleet, open_pull_request(fleet, find(fleet, args.name), anyway=args.anyway))


@routes.add("GET", "revert")
def _preview_revert(fleet: Fleet, args: NamedArguments) -> object:
    """Return what a revert would undo, and the tree by which the revert itself names that."""
    plan = plan_revert(fleet, landed_feature(fleet, args.name))
    return encoded(plan.preview) | {"question": plan.preview.question, "tree": plan.tree}


class _RevertArguments(_LandArguments, frozen=True, kw_only=True):
    message: str
    tree: ObjectId | None = None


@routes.add("POST", "revert", slow=True)
def _revert(fleet: Fleet, args: _RevertArguments) -> object:
    feature = landed_feature(fleet, args.name)
    return changed_view(
        fleet, revert(fleet, feature, args.message, shown=args.tree or "", anyway=args.anyway)
    )


class _PickArguments(NamedArguments, frozen=True, kw_only=True):
    among: frozenset[str] | None = None  # the ids of all the attempts that the person was shown


@routes.add("POST", "pick", slow=True)
def _pick(fleet: Fleet, args: _PickArguments) -> object:
    other_attempts = attempts.pick_attempt(fleet, find_work(fleet, args.name), among=args.among)
    return _run_each(fleet, {other.name: partial(abandon_work, fleet, other) for other in other_attempts})


class _DevArguments(NamedArguments, frozen=True, kw_only=True):
    stop: bool = False


@routes.add("POST", "dev", slow=True)
def _dev(fleet: Fleet, args: _DevArguments) -> object:
    return dev(fleet, find(fleet, args.name), stop=args.stop)
