"""The routes for looking at features and steering them. Each mirrors the command of its name."""

from collections.abc import Callable
from functools import partial

from woodlot.model.errors import BadInput, WoodlotError
from woodlot.model.features.record import Agent
from woodlot.model.features.view import Changed
from woodlot.model.results import Done, encoded
from woodlot.model.sessions.known_clients import DEFAULT
from woodlot.model.sessions.pipeline import Mode
from woodlot.model.sessions.question import ALLOW, DENY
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
from woodlot.operations.sessions import questions
from woodlot.operations.sessions.ask import ask
from woodlot.operations.sessions.resume import resume
from woodlot.operations.sessions.stop import stop
from woodlot.operations.spawning import attempts
from woodlot.operations.spawning.from_issues import as_typed
from woodlot.operations.spawning.queued_or_started import abandon_work, advance_work, restore_work, tell
from woodlot.operations.spawning.spawn import spawn
from woodlot.operations.worktree.dev import dev
from woodlot.web.routes import Given, Named, Reply, Routes, refusal

routes = Routes()


def changed(fleet: Fleet, done: Done | Queued) -> Changed:
    return status.outcomes(fleet, [done])[0]


def _for_each(fleet: Fleet, work: dict[str, Callable[[], Done | Queued]]) -> Reply:
    """An array, as the commands that take several names give. One failure does not stop the rest."""
    rows, code = [], 200
    for name, act in work.items():
        try:
            rows.append(encoded(changed(fleet, act())))
        except WoodlotError as problem:
            code, body = refusal(problem)
            rows.append({"name": name, **encoded(body)})
    return Reply(code, rows)


class _Listing(Given, frozen=True, kw_only=True):
    all: bool = False


@routes.add("GET", "list")
def _list(fleet: Fleet, given: _Listing) -> object:
    return status.overview(fleet, everything=given.all)


@routes.add("GET", "show")
def _show(fleet: Fleet, given: Named) -> object:
    return status.describe(fleet, given.name)


@routes.add("GET", "history")
def _history(fleet: Fleet, given: Named) -> object:
    return history(fleet, given.name)


@routes.add("GET", "log")
def _log(fleet: Fleet, given: Named) -> object:
    return details.check_log(fleet, find(fleet, given.name))


@routes.add("GET", "screen")
def _screen(fleet: Fleet, given: Named) -> object:
    return {"text": printable(details.agents_screen(fleet, find(fleet, given.name))).strip("\n")}


@routes.add("GET", "task")
def _task(fleet: Fleet, given: Named) -> object:
    return details.task_and_plan(fleet, find_work(fleet, given.name))


class _Pair(Named, frozen=True, kw_only=True):
    other: str = ""


@routes.add("GET", "compare")
def _compare(fleet: Fleet, given: _Pair) -> object:
    if given.other:
        return attempts.difference(fleet, find(fleet, given.name), find(fleet, given.other))
    return attempts.compare(fleet, given.name)


@routes.add("GET", "repositories")
def _repositories(fleet: Fleet, given: Given) -> object:
    hosts = host_names(fleet)
    return [{"repo": root, "agents": agents_of(fleet, root), "hosts": hosts} for root in repositories(fleet)]


class _Task(Given, frozen=True, kw_only=True):
    text: str
    repo: str = ""
    name: str = ""
    agent: str = DEFAULT
    mode: Mode = Mode.SLFG
    base: str = ""
    after: tuple[str, ...] = ()
    attempts: str | int = ""
    host: str = ""


@routes.add("POST", "spawn", slow=True)
def _spawn(fleet: Fleet, given: _Task) -> object:
    if not given.text.strip():
        raise BadInput("the task is empty", hint="say what the agent should do")
    repository = known_repository(fleet, given.repo)
    fleet = Fleet(fleet.context._replace(cwd=repository.root), fleet.report)  # whose names `after` means
    order = Order(
        given.name,
        given.text,
        base=given.base,
        agent=Agent(given.agent),
        mode=given.mode,
        after=given.after,
        host=given.host,
    )
    order = as_typed(fleet, order, repository)
    if given.attempts:
        agents = agents_for(str(given.attempts), given.agent)
        return status.outcomes(fleet, attempts.spawn_attempts(fleet, order, agents, repository))
    return changed(fleet, spawn(fleet, order, repository))


class _Answer(Named, frozen=True, kw_only=True):
    id: str
    allow: bool = False
    deny: bool = False
    choose: tuple[str, ...] = ()
    message: str = ""


@routes.add("POST", "answer")
def _answer(fleet: Fleet, given: _Answer) -> object:
    if given.allow + given.deny + bool(given.choose) > 1:
        raise BadInput("an answer has only one of allow, deny and choose", hint="give one")
    choices = [ALLOW] * given.allow + [DENY] * given.deny + list(given.choose)
    return changed(fleet, questions.answer(fleet, find(fleet, given.name), given.id, choices, given.message))


class _Message(Named, frozen=True, kw_only=True):
    text: str
    wait: bool = True


@routes.add("POST", "send", slow=True)
def _send(fleet: Fleet, given: _Message) -> object:
    return changed(fleet, tell(fleet, find_work(fleet, given.name), given.text, wait=given.wait))


class _Question(Named, frozen=True, kw_only=True):
    question: str


@routes.add("POST", "ask", slow=True)
def _ask(fleet: Fleet, given: _Question) -> object:
    return ask(fleet, find(fleet, given.name), given.question)


class _Advance(Named, frozen=True, kw_only=True):
    anyway: bool = False


@routes.add("POST", "advance", slow=True)
def _advance(fleet: Fleet, given: _Advance) -> object:
    return changed(fleet, advance_work(fleet, find_work(fleet, given.name), anyway=given.anyway))


@routes.add("POST", "stop", slow=True)
def _stop(fleet: Fleet, given: Named) -> object:
    return changed(fleet, stop(fleet, find(fleet, given.name)))


@routes.add("POST", "resume", slow=True)
def _resume(fleet: Fleet, given: Named) -> object:
    return changed(fleet, resume(fleet, find(fleet, given.name)))


@routes.add("POST", "update", slow=True)
def _update(fleet: Fleet, given: Named) -> object:
    return changed(fleet, update(fleet, find(fleet, given.name)))


@routes.add("POST", "abandon", slow=True)
def _abandon(fleet: Fleet, given: Named) -> object:
    return changed(fleet, abandon_work(fleet, find_work(fleet, given.name)))


@routes.add("POST", "restore", slow=True)
def _restore(fleet: Fleet, given: Named) -> object:
    return changed(fleet, restore_work(fleet, given.name))


@routes.add("POST", "clean", slow=True)
def _clean(fleet: Fleet, given: Named) -> object:
    return _for_each(fleet, {given.name: lambda: clean(fleet, find(fleet, given.name))})


class _Landing(Named, frozen=True, kw_only=True):
    anyway: bool = False


class _Merge(_Landing, frozen=True, kw_only=True):
    clean: bool = False


@routes.add("POST", "merge", slow=True)
def _merge(fleet: Fleet, given: _Merge) -> object:
    def land() -> Done:
        done = merge(fleet, find(fleet, given.name), anyway=given.anyway)
        return clean_after(fleet, done) if given.clean else done

    return _for_each(fleet, {given.name: land})


@routes.add("POST", "pr", slow=True)
def _pr(fleet: Fleet, given: _Landing) -> object:
    return changed(fleet, open_pull_request(fleet, find(fleet, given.name), anyway=given.anyway))


@routes.add("POST", "pick", slow=True)
def _pick(fleet: Fleet, given: Named) -> object:
    rivals = attempts.rivals_of(fleet, find_work(fleet, given.name))
    return _for_each(fleet, {rival.name: partial(abandon_work, fleet, rival) for rival in rivals})


class _Dev(Named, frozen=True, kw_only=True):
    stop: bool = False


@routes.add("POST", "dev", slow=True)
def _dev(fleet: Fleet, given: _Dev) -> object:
    return dev(fleet, find(fleet, given.name), stop=given.stop)
