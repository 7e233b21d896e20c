"""The one way in: every operation declares who may call it, and reads nothing of the process."""

import ast
import importlib
import inspect
import os
import pkgutil
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest

import woodlot.operations
from support.world import CHECKOUT
from woodlot.model.errors import NotPermitted
from woodlot.operations.core.context import Context, Origin
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import find
from woodlot.operations.core.operation import operation
from woodlot.operations.features.new import new
from woodlot.operations.features.new_record import Order
from woodlot.operations.hosts import relays
from woodlot.operations.landing.approve_and_land import approve_and_land
from woodlot.operations.review.ready import ready
from woodlot.operations.review.request import open_review
from woodlot.store.home import Home

SOURCE = CHECKOUT / "src" / "woodlot"
MODULES = [
    importlib.import_module(found.name)
    for found in pkgutil.walk_packages(woodlot.operations.__path__, "woodlot.operations.")
]
OPERATIONS = {
    member.__name__: member
    for module in MODULES
    for member in vars(module).values()
    if inspect.isfunction(member) and hasattr(member, "verb")
}
# Written out, so that opening an operation to agents takes a change here too.
FOR_ANYONE = """
    agents_screen await_start by_id change_of check_log checkpoints_of conflicts describe diagnose diff
    discussion_stamp editor_for events feature_here file_diffs file_in_context find find_member follow_events
    dev_url is_outdated frozen_request compare diff_between find_work wait
    agents_of file_content known_repository repositories task_and_plan
    history is_a_name is_being_checked longest_waiting next_review outcomes overview patch
    pending_commands phase_state plan present_request question_of refused_writes_of
    repair require_review script_log trash_size
    host_names list_hosts report user_hooks_installed wake_if_needed location
    allowed_rules default_agent unseen
"""
HOLDING_NONE = (
    "adopt adopt_as_created adoptable ask claim new post resumable resume run_agent send spawn spawn_attempts "
    "spawn_list spawn_labelled order_for_issue expand_issue_reference stop sync send_or_append"
)
ON_ITS_OWN = (
    "dev evidence measure_deeply ready release revise run_environment running_on_host transition update"
)


def fleet_for(world, origin=Origin.SHELL, cwd=None, **variables):
    return Fleet(Context(origin, "test", Home(world.fleet), world.env | variables, cwd))


class Admitted(Exception):
    pass


def admitted(fleet, subject):
    """The operations that get past the check. None of them runs."""
    names = set()
    for name, function in OPERATIONS.items():
        stopped = mock.patch.object(fleet, "inside_operation", side_effect=Admitted)
        with stopped, pytest.raises((Admitted, NotPermitted)) as raised:
            function(fleet, subject)
        names |= {name} if raised.type is Admitted else set()
    return names


def test_each_operation_admits_exactly_the_callers_that_it_should(project, world):
    project.new("mine", env={"CLAUDE_CODE_SESSION_ID": "holder"})
    project.new("other")
    mine, other = (find(fleet_for(world), name) for name in ("mine", "other"))
    anyone, holder = set(FOR_ANYONE.split()), fleet_for(world, CLAUDE_CODE_SESSION_ID="holder")

    assert admitted(fleet_for(world), mine) == set(OPERATIONS)
    assert admitted(fleet_for(world, CLAUDECODE="1"), mine) == anyone | set(HOLDING_NONE.split())
    assert admitted(holder, mine) == anyone | set(ON_ITS_OWN.split()) | {"claim"}
    assert admitted(holder, other) == anyone
    assert admitted(fleet_for(world, Origin.WOODLOT), mine).isdisjoint(
        {
            "approve",
            "approve_and_land",
            "merge",
            "open_pull_request",
            "clean",
            "abandon",
            "trust",
            "fix_findings",
        }
    )


@pytest.mark.quick
def test_a_new_verb_and_a_persons_flag_are_refused_to_agents(world):
    agent = fleet_for(world, CLAUDECODE="1")
    with pytest.raises(NotPermitted, match="`invent` needs a person"):
        operation("invent")(lambda fleet: None)(agent)
    with pytest.raises(NotPermitted, match="`--anyway` needs a person"):
        operation("look")(lambda fleet, anyway: None)(agent, anyway=True)


def nodes(*packages):
    for package in packages:
        for file in (SOURCE / package).rglob("*.py"):
            yield from ((file.relative_to(SOURCE), node) for node in ast.walk(ast.parse(file.read_text())))


@pytest.mark.quick
def test_front_ends_reach_only_declared_operations():
    reached, modules = [], {}
    for file, node in nodes("cli", "dashboard", "background", "web"):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("woodlot.operations"):
            for alias in node.names:
                reached.append(member := getattr(importlib.import_module(node.module), alias.name))
                if inspect.ismodule(member):
                    modules[file, alias.asname or alias.name] = member
    for file, node in nodes("cli", "dashboard", "background", "web"):
        if isinstance(node, ast.Attribute) and (module := modules.get((file, getattr(node.value, "id", "")))):
            reached.append(getattr(module, node.attr))
        assert getattr(node, "attr", "") not in (
            "update",
            "transaction",
            "record",
        ) or "fleet" not in ast.unparse(node)
    functions = [member for member in reached if inspect.isfunction(member)]
    assert len(functions) > 50 and [found.__name__ for found in functions if not hasattr(found, "verb")] == []


@pytest.mark.quick
def test_each_relayed_operation_has_a_relay_that_takes_the_same_arguments():
    relayed = {
        node.name: node
        for _, node in nodes("operations")
        if isinstance(node, ast.FunctionDef) and "relayed" in map(ast.unparse, node.decorator_list)
    }
    assert len(relayed) > 15
    for name, node in relayed.items():
        own = [argument.arg for argument in (*node.args.args, *node.args.kwonlyargs)]
        assert list(inspect.signature(getattr(relays, name)).parameters) == own


@pytest.mark.quick
def test_operations_change_a_record_only_through_named_transitions():
    lines = [
        (file, ast.unparse(node))
        for file, node in nodes("operations")
        if isinstance(node, ast.ImportFrom | ast.Attribute)
    ]
    assert lines and [found for found in lines if "structs" in found[1] and "replace" in found[1]] == []


@pytest.mark.quick
def test_every_problem_is_raised_with_a_kind():
    calls = [(file, getattr(node.func, "id", "")) for file, node in nodes(".") if isinstance(node, ast.Call)]
    assert {"NotFound", "Busy"} <= {name for _, name in calls}
    assert [file for file, name in calls if name == "Problem"] == []


def test_one_process_serves_two_people_at_once_whatever_its_own_environment(world, monkeypatch):
    projects = {person: world.project(f"{person}s") for person in ("ada", "bo")}
    for project in projects.values():
        project.configure(validation_command='echo "$USER" > ~/checked-for-$USER')

    def work(person):
        def fleet(cwd=projects[person].root):
            return fleet_for(world, Origin.PERSON, cwd, USER=person, GIT_AUTHOR_NAME=person)

        made = new(fleet(), Order("fix"), fleet().repository_at(projects[person].root), claim=False).feature
        (made.worktree / "fix.py").write_text(person)
        ready(fleet(made.worktree), find(fleet(made.worktree), None))
        request = open_review(fleet(), find(fleet(), "fix")).request
        return approve_and_land(fleet(), find(fleet(), "fix"), by_pull_request=False, request=request).summary

    monkeypatch.chdir("/")
    misleading = {
        "PATH": "/nowhere",
        "HOME": "/nowhere",
        "CLAUDECODE": "1",
        "GIT_DIR": "/nowhere",
        "USER": "server",
    }
    with mock.patch.dict(os.environ, misleading, clear=True), ThreadPoolExecutor() as pool:
        assert all(summary.startswith("Merged") for summary in pool.map(work, projects))

    for person, project in projects.items():
        assert project.read("fix.py") == project.git("log", "-1", "--format=%an") == person
        assert {deed["actor"]["name"] for deed in project.json("history", "fix")} == {person}
    assert sorted(file.name for file in world.home.glob("checked-*")) == ["checked-for-ada", "checked-for-bo"]
