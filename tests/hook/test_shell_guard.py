"""The guard on shell commands. The .jsonl cases are model-labelled."""

import shlex
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.guard_cases import GuardedFleet, read_cases
from support.thorough import THOROUGH
from support.world import World

CASES = [case for path in sorted(Path(__file__).parent.glob("*.jsonl")) for case in read_cases(path)]

DENIED = [
    "cd {tmp} && ln -s {main} m && echo x > m/README.md",
    "cd {main} && echo x > {tmp}/a | tee README.md",
    "python3 - <<'E' 2>&1 | tail\nprint(1)\nE\nrm {main}/README.md",
    "cat <<'E' 2>/dev/null | tee {main}/x\nhello\nE",
    "cat > {tmp}/x <<E\n$(rm {main}/README.md)\nE",
    "bash <<'E'\ncd {main}\ntouch x\nE",
    "echo 'touch {main}/x' | sh",
    'eval "touch {main}/x"',
    'sh -c \'cp "$1" "$2"\' _ README.md {main}/',
    'put() { cp "$1" {main}/; }; put README.md',
    'files=({wt}/a {main}/b); touch "${files[@]}"',
    "touch {main}/src/{a,b}.py",
    "F={main}/src/app.py; cp $F ${F%.py}.bak",
    "git ls-files | xargs -I% cp % {main}/%",
    "grep -rl greet {main}/src | xargs sed -i s/a/b/",
    "find {other} -name '*.py' -exec sed -i s/a/b/ {} +",
    'find {main}/docs -type f | while read -r f; do rm "$f"; done',
    "pushd {main} >/dev/null; touch x; popd",
    "cd {main} || exit 1; touch x",
    "cd {main}; cd {tmp}; cd -; touch x",
    "if true; then touch {main}/x; fi",
    'cd "$(git -C {main} rev-parse --show-toplevel)" && touch x',
    'touch "$(git rev-parse --git-common-dir)/../x"',
    'cd "$(dirname "$(git rev-parse --path-format=absolute --git-common-dir)")" && touch x',
    'cd "$(woodlot path theirs)" && touch x',
    "env -C {main} touch x",
    "> {main}/README.md",
    "dd if=/dev/zero of={main}/x count=1",
    "tar xzf {tmp}/a.tgz -C {main}",
    "mv {main}/README.md {tmp}/",
    "chmod -x {main}/README.md",
    "npx prettier --write {main}/docs",
    "rm -rf {main}/.claude",
    "rm {main}/.claude/cat/locks/mine.lock",
    "echo '{\"disableAllHooks\": true}' > .claude/settings.local.json",
    "rm -rf *",
    "cd {main} && npm install",
    "git commit -n -m x",
    "git checkout main",
    "git checkout HEAD~1",
    "git rebase main",
    "git fetch origin main:main",
    "git update-ref refs/heads/main HEAD",
    "git --git-dir={main}/.git --work-tree={main} checkout -- .",
    "git remote add fork https://example.com/x.git",
    "git worktree remove theirs",
    "gh pr merge 7 --squash",
    "gh api -X PUT repos/o/r/pulls/7/merge",
    "killall node",
    "pkill -9 -f 'python -m http.server'",
    "kill $(pgrep node)",
    "ps aux | grep vite | grep -v grep | awk '{print $2}' | xargs kill -9",
    "tmux kill-server",
    "woodlot ready --anyway",
    "woodlot ready theirs",
    "woodlot host add box box",
    "woodlot spawn --host box other",
    "ssh -p 22 box woodlot answer theirs --allow",
    "ssh box \"bash -lc 'cd shop && ~/.local/bin/woodlot abandon theirs'\"",
    "worktree-state transition merged",
    "env -u CLAUDECODE python3 -m woodlot approve mine --request abc",
    "woodlot run theirs -- touch x",
    "cat > {main}/big <<'E'\n" + "a line of text\n" * 70_000 + "E",
]
ALLOWED = [
    "python3 - <<'E' 2>&1 | tail\nimport os\nrm = 1 > 0\nE",
    "echo $((1 << 2)) '<<E' && echo ok > out.txt",
    "ln -s {main}/README.md link && rm link",
    "cd {main} & touch x",
    "cd {main} | cat; touch x",
    "if test -d x; then cd {main}; fi; touch y",
    'cd "$SOMEWHERE" && rm -rf build',
    'rm -rf "$UNSET/x" $(some-tool)',
    "touch {main}/.claude/worktrees/$NAME/x",
    "D=$(mktemp -d) && cd $D && git init -q && git commit --allow-empty -m x && git push",
    "git init -q fixture && git -C fixture commit --allow-empty -m x",
    "unused() { rm {main}/README.md; }",
    "bash -n -c 'rm {main}/README.md'",
    "mkdir -p {main}/src",
    "rsync -an src/ {main}/src/",
    "tar tzf {tmp}/a.tgz -C {main}",
    "curl -s -o /dev/null localhost:8000",
    "black --check {main}",
    "git checkout README.md",
    "git checkout main -- src/app.py",
    "git checkout worktree-mine",
    "git commit --dry-run; git push --dry-run; git -C {main} clean -nfd",
    "git branch backup; git fetch origin; git stash list",
    "git worktree add --detach {tmp}/peek main",
    "gh pr view 7; gh api repos/o/r/pulls/7/merge",
    "kill 1234; kill -9 %1; pkill -P $$; lsof -ti:$PORT | xargs kill; pgrep -af node",
    "pkill -f {wt}/server.py",
    "tmux -L scratch kill-server",
    "woodlot approve --help",
    "woodlot host list; ssh box woodlot list; ssh box grep woodlot merge",
    "echo 'unterminated > {main}/x",
]


@pytest.fixture(scope="module")
def fleets(tmp_path_factory):
    made = {
        phase: GuardedFleet(World(tmp_path_factory.mktemp("guard")), phase)
        for phase in ("implementing", "human-manual-review")
    }
    yield made
    for fleet in made.values():
        fleet.world.close()


@pytest.fixture
def fleet(fleets):
    return fleets["implementing"]


def test_the_labelled_cases(fleets):
    wrong = [
        case
        for case in CASES
        if bool(fleets[case["phase"]].denial(case["command"], case["cwd"])) != (case["expect"] == "deny")
    ]
    assert len(CASES) >= 120 and wrong == []


def test_harmful_commands_are_denied_with_something_to_do_instead(fleet):
    denials = {command[:100]: fleet.denial(command) for command in DENIED}
    assert [command for command, denial in denials.items() if not denial or ". " not in denial] == []


def test_harmless_and_unclear_commands_pass_in_silence(fleet):
    assert {command: denial for command in ALLOWED if (denial := fleet.denial(command))} == {}


def test_an_unrelated_session_is_left_alone_but_kept_out_of_held_features(fleet):
    own_business = (
        "echo x >> README.md && git commit -am x && git stash && git checkout -b y && git push; killall node"
    )
    assert fleet.denial(own_business, "{main}", "unrelated") is None
    for command in ("touch {wt}/x", "git -C {wt} commit -am x", "git clean -ffdx", "woodlot merge mine"):
        assert fleet.denial(command, "{main}", "unrelated")


def test_in_review_caches_may_go_and_an_edit_may_follow_a_revise(fleets):
    in_review = fleets["human-manual-review"]
    assert in_review.denial("rm -rf __pycache__; npm ci; woodlot revise && echo x > README.md") is None
    assert in_review.denial("echo x > README.md && woodlot revise")


def test_the_installed_hook_gives_the_same_answers(fleet):
    assert f"Use {fleet.fill('{wt}')}/x instead" in fleet.hook.denial("Bash", command="echo > x")
    assert fleet.hook.denial("Bash", command="ls -la | wc -l") is None


def test_free_commits_are_allowed_only_on_the_features_own_branch(world):
    (world.fleet).mkdir(parents=True)
    (world.fleet / "config.toml").write_text('commits = "free"\n')
    fleet = GuardedFleet(world, "implementing")
    assert fleet.denial("git commit -am x && git rebase main") is None
    assert fleet.denial("git -C {main} commit -am x") and fleet.denial("git push")


def test_a_commit_is_allowed_once_the_change_is_approved(world):
    fleet = GuardedFleet(world, "human-manual-review")
    assert fleet.denial("git commit --amend -m 'A better message'")
    fleet.project.feature("mine").approve()
    assert fleet.denial("git commit --amend -m 'A better message'") is None


HUGE = {
    "long": "echo " + "a" * 1_000_000,
    "many": "true; " * 170_000,
    "chain": "true && " * 10_000 + "true",
    "subshells": "( " * 1000 + "true" + " )" * 1000,
    "substitutions": "echo " + "$(echo " * 1000 + ")" * 1000,
    "unclosed": "$(" * 1000 + '"' * 1001,
    "braces": "touch {tmp}/" + "{a,b}" * 1000,
    "doubling": "a=xx; " + 'a="$a$a"; ' * 100 + "touch $a",
    "recursion": "f() { f; f; }; f",
    "loops": "for a in 1 2 3 4 5 6 7 8 9; do " * 30 + "true" + "; done" * 30,
    "heredocs": "cat <<E\nx\nE\n" * 5000,
}


@pytest.mark.parametrize("shape", HUGE)
def test_a_huge_or_deep_command_gets_an_answer(fleet, shape):
    denial = fleet.hook.denial("Bash", fleet.fill("{wt}"), command=fleet.fill(HUGE[shape]))
    if shape in ("unclosed", "braces", "doubling"):  # these are read to their end
        assert denial is None
    else:
        assert "too long to check" in denial and "Split it" in denial


@pytest.mark.parametrize(
    "command", ["pnpm --filter web add react", "npm -w web install zod", "go build ./cmd/shop", "cargo build"]
)
def test_an_install_or_a_build_is_denied_only_in_another_checkout(fleet, command):
    assert fleet.hook.denial("Bash", fleet.fill("{wt}"), command=command) is None
    assert "main checkout" in fleet.hook.denial("Bash", fleet.fill("{main}"), command=command)


PIECES = [
    *" \n;&|<>(){}[]$`'\"\\*?~#=-,/.\0\udcffé",
    *[
        "&&",
        "||",
        ">>",
        "<<E\n",
        "\nE\n",
        "<<<",
        "$(",
        "${x",
        "%",
        ":-",
        "x=",
        "$x",
        "$@",
        "--",
        "-c",
        "-i",
        "-C",
        "-n",
    ],
    *["for x in", "; do", "; done", "if", "; then", "; fi", "case", "esac", "f()", "while read x", "{}"],
    *[
        "cd",
        "rm",
        "cp",
        "ln -s",
        "mv",
        "tar",
        "git",
        "checkout",
        "branch",
        "config",
        "clone",
        "xargs",
        "find",
        "-exec",
    ],
    *[
        "bash",
        "eval",
        "env",
        "sed",
        "kill",
        "woodlot",
        "run",
        "tmux",
        "gh",
        "echo",
        "ls",
        "rsync",
        "{main}",
        "{wt}",
    ],
]
soups = st.lists(st.tuples(st.sampled_from(PIECES), st.sampled_from(["", " ", " "])), max_size=14).map(
    lambda pieces: "".join(piece + gap for piece, gap in pieces)
)


@settings(max_examples=2500 if THOROUGH else 800)
@given(soups)
def test_any_text_is_judged_without_an_error(fleets, command):
    denial = fleets["implementing"].denial(command)
    assert denial is None or denial.startswith("woodlot: ")


@settings(max_examples=300)
@given(soups)
def test_quoted_text_is_never_taken_for_a_command(fleets, text):
    quoted = "'" + text.replace("'", "'\\''") + "'"
    assert fleets["implementing"].denial(f"echo {quoted} > notes.txt; cat <<'END'\n{text}\nEND") is None


NESTINGS = [
    "( @ )",
    "{ @; }",
    "true && @",
    "false || @",
    "x=$( @ )",
    "if true; then @; fi",
    "for i in 1; do @; done",
    "@ | cat",
]


@settings(max_examples=300)
@given(
    st.lists(st.sampled_from([*NESTINGS, "bash -c", "eval"]), max_size=4), st.sampled_from(["{main}", "{wt}"])
)
def test_nesting_changes_no_verdict(fleets, nestings, place):
    command = f"echo x > {place}/file"
    for nesting in nestings:
        command = nesting.replace("@", command) if "@" in nesting else f"{nesting} {shlex.quote(command)}"
    assert bool(fleets["implementing"].denial(command)) == (place == "{main}")
