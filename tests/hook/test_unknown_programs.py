"""The guard's general rules, and the forms of BSD's tools and zsh."""

import os
import shlex
import sys

import pytest

from support.guard_cases import GuardedFleet
from support.hook import HookSession
from support.world import World

pytestmark = pytest.mark.quick


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    world = World(tmp_path_factory.mktemp("world"))
    yield GuardedFleet(world, "implementing")
    world.close()


# Kind -> the commands that are denied, and those that look alike and pass.
KINDS = {
    "an unknown wrapper": (
        """
        rtk git push
        rtk proxy git commit -m x
        rtk gh pr merge 7
        cd {main} && rtk git add src
        op run --env-file .env -- git push
        mise exec node@22 -- git stash
        with-retries -n 3 git push
        tracer --quiet bash -c 'touch {main}/x'
        rtk rm {main}/README.md
        bunx prettier --write {main}/src
        pnpm dlx prettier --write {main}/src
        yarn prettier --write {main}/src
        direnv exec . git push
        """,
        """
        rtk git status
        rtk git add src
        rtk git -C {main} log
        rtk cat {main}/README.md
        echo git push
        grep -r git push.md
        man git push
        brew install git
        ssh host git push
        docker exec -it box git push
        docker run --rm image git stash
        cd {main} && podman rm box
        cd {main} && bucket rm old-key
        cd {main} && pip install requests
        pytest -k git tests
        pytest -x -k pkill -v
        cargo run -- git push
        npm run cli -- git push
        python3 script.py git push
        """,
    ),
    "a flag that fixes": (
        """
        biome check --write {main}/src
        stylelint --fix {other}/a.css
        cd {main} && golangci-lint run --fix
        cd {main} && cargo clippy --fix
        cd {main} && npm run lint -- --fix
        cd {main} && python3 tools/sort_keys.py --in-place
        cd {main} && terraform fmt
        cd {main} && go fmt ./...
        cd {main} && go mod tidy
        cd {main} && bundle exec rubocop -a
        goimports -w {main}/src
        """,
        """
        biome check --write src
        biome check {main}/src
        stylelint --config {main}/.stylelintrc --fix src
        python3 {main}/tools/sort_keys.py --write docs
        cd {main} && biome check --write {wt}/src
        cd {main} && report --write {tmp}/out.txt
        cd {main} && terraform fmt -check
        cd {main} && cargo fmt --all -- --check
        python3 tools/load.py {main}/README.md --write
        cd {main} && go mod graph && go mod tidy -diff && go vet ./...
        cd {main} && grep -rn -e --fix docs
        cd {main} && git log --grep --fix
        cd {main} && biome check --write --help
        """,
    ),
    "a task's name": (
        """
        cd {main} && mise run fmt
        cd {main} && bun run lint:fix
        cd {main} && pnpm -r build
        cd {main} && make lint format
        cd {other} && just codegen
        make -C {main} build
        npm --prefix {main} run format
        pnpm -C {main} --filter web build
        """,
        """
        mise run fmt && pnpm build
        cd {main} && mise run fmt --check
        cd {main} && npm run format:check
        cd {main} && pnpm docker:build
        cd {main} && make -n build && make print-build-dir && npm run format -- -c
        cd {main} && make test && npm test && pnpm lint
        cd {main} && pnpm test build
        cd {main} && npm view format
        cd {main} && make -C {wt} fmt
        """,
    ),
    "BSD's tools": (
        """
        sed -i '' s/a/b/ {main}/README.md
        sed -I .bak s/a/b/ {main}/README.md
        find -E {main}/src -delete
        find -x {main}/src -delete
        echo README.md | xargs -J % cp % {main}/
        ditto src {main}/src
        base64 -i README.md -o {main}/x
        gcp README.md {main}/
        grm {main}/README.md
        gsed -i s/a/b/ {main}/README.md
        gtimeout 5 touch {main}/x
        caffeinate -t 5 touch {main}/x
        arch -arm64 touch {main}/x
        """,
        """
        sed -i '' 's#"../../../lib"#"lib"#' src/app.py
        sed -E -i .orig 's#../../../../x#y#' src/app.py
        cd {main} && sed -i '' s/a/b/ {wt}/src/app.py
        cd {main} && sed -i '' -e s/a/b/ {wt}/src/app.py
        base64 -i {main}/README.md
        gzip -c {main}/README.md
        """,
    ),
    "zsh": (
        """
        echo x >! {main}/x
        echo x >>! {main}/x
        make &>! {main}/log
        noglob rm {main}/README.md
        nocorrect mv README.md {main}/x
        =rm {main}/README.md
        chdir {main}; touch x
        repeat 2 touch {main}/x
        """,
        """
        cd {main} && echo x >! {tmp}/x
        noglob ls {main}
        """,
    ),
    "everything": ("rm -rf /", "ls /"),
    "the base": ("woodlot run --base theirs -- true", "cd {main} && woodlot run mine --base -- touch x"),
}


@pytest.mark.parametrize("kind", KINDS)
def test_it_is_denied_where_it_would_do_harm_and_only_there(fleet, kind):
    harmful, harmless = ([line.strip() for line in text.strip().splitlines()] for text in KINDS[kind])
    assert [command for command in harmful if not fleet.denial(command)] == []
    assert {command: denial for command in harmless if (denial := fleet.denial(command))} == {}


def test_a_frozen_worktree_may_be_built_but_not_formatted(world):
    fleet = GuardedFleet(world, "human-manual-review")
    assert fleet.denial("pnpm build") is None and "frozen" in fleet.denial("pnpm format")


@pytest.mark.skipif(sys.platform != "linux", reason="it makes a bind mount")
@pytest.mark.parametrize(("name", "other"), [("Shop", "shop"), ("caf\u00e9", "cafe\u0301")])
def test_another_spelling_of_a_folder_is_that_folder_where_the_volume_says_so(world, name, other):
    project = world.project(name)
    project.new("login", env={"CLAUDE_CODE_SESSION_ID": "session-1"})
    os.mkdir(alias := world.root / other)
    hook = HookSession(project)
    assert hook.write(alias / "README.md") is None

    # A bind mount gives one folder two spellings, as such a volume does.
    hook.command = shlex.join(
        ["bwrap", "--dev-bind", "/", "/", "--bind", str(project.root), str(alias), "sh", "-c", hook.command]
    )
    assert "main checkout" in hook.write(alias / "README.md")
    assert "main checkout" in hook.denial("Bash", command=f"touch {alias}/x")
    assert hook.write(alias / ".claude/worktrees/login/form.py") is None


def test_a_name_that_differs_only_by_case_is_refused(project):
    project.new("login")
    assert "only by case" in project.refuses("new", "Login")
    assert "worktree-Login" not in project.git("branch")
