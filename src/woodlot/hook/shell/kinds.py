"""The kind of a command: the first few words, which say what it does whatever its other arguments are."""

import re

from woodlot.hook.shell.syntax import root_of, text

# These do what their first argument says.
_WITH_SUBCOMMANDS = set(
    "apt apt-get aws brew bun bundle cargo composer conda deno docker dotnet gcloud gem gh git go gradle hatch helm "
    "just kubectl make mix mvn npm pdm pip pip3 pipenv pipx pnpm podman poetry rake systemctl terraform uv woodlot "
    "yarn".split()
)
# These run whichever program or script comes next.
_RUNNERS = (
    "uv run, uv tool run, uvx, poetry run, pdm run, pipenv run, pipx run, hatch run, conda run, bundle exec, "
    "npx, npm exec, npm x, pnpm exec, pnpm dlx, yarn exec, yarn dlx, bunx, bun x, npm run, pnpm run, yarn run, bun run"
).split(", ")
_INTERPRETER = r"(ba|da|fi|k|z)?sh|pwsh|python[\d.]*|node|tsx|ts-node|lua|perl|php|ruby|Rscript"
_SUBCOMMANDS_THAT_RUN_ANYTHING = ("eval", "exec", "node", "run")
# No first words say what these will do.
_RUNS_ANYTHING = set(
    ". awk builtin command doas env eval exec find nice nohup setsid source ssh stdbuf su sudo time timeout watch "
    "xargs".split()
)

_TEST_TOOLS = set(
    "eslint jest mocha mypy nox phpunit pyright pytest rspec ruff tox tsc unittest vitest".split()
)
_TEST_SUBCOMMANDS = {"check", "clippy", "nextest", "test", "verify", "vet"}
_SCRIPT_RUNNERS = ("npm", "pnpm", "yarn", "bun")
# What may stand before a test command, and leave it the same command.
_BEFORE_A_TEST = re.compile(
    r"(\w+=\S* |timeout \d+\w? |(uv|poetry|pdm) run( --(frozen|locked|no-sync|offline|quiet))* |npx( --no\S*)? "
    r"|(pnpm|bundle) exec |(\S*/)?python[\d.]* -m |(\./)?(\.?venv/bin|node_modules/\.bin)/|\./)*"
)


def kind_of(words: list[str]) -> list[str] | None:
    """Return a command's first words, such as `npm install`, or None if it could do anything after those."""
    if not words or not re.fullmatch(r"[\w./+][\w./:@+-]*", words[0]):
        return None
    for runner in map(str.split, _RUNNERS):
        if words[: len(runner)] == runner:
            inner = kind_of(words[len(runner) :])
            return inner and runner + inner

    program = words[0].rpartition("/")[2]
    is_interpreter = re.fullmatch(_INTERPRETER, program)
    if program in _RUNS_ANYTHING:
        return None
    if is_interpreter and words[1:2] == ["-m"]:
        module = kind_of(words[2:])
        return module and words[:2] + module
    if is_interpreter or program in _WITH_SUBCOMMANDS:
        has_subject = len(words) > 1 and re.fullmatch(r"[\w./][\w./:@+-]*", words[1])
        runs_anything = (
            has_subject and words[1] in _SUBCOMMANDS_THAT_RUN_ANYTHING and program not in ("cargo", "go")
        )
        return words[:2] if has_subject and not runs_anything else None
    return words[:1]


def kind_of_test(words: list[str]) -> str | None:
    """Return what tests a command runs, in the same words for all its usual spellings, or None if it runs none.

    `uv run pytest -x` and `python -m pytest tests` both give "pytest".
    """
    if any(re.search(r"\s", word) for word in words[:1]):
        return None
    line = " ".join(words)
    prefix = _BEFORE_A_TEST.match(line)
    assert prefix is not None  # it may be empty
    program, *arguments = line[prefix.end() :].split() or [""]
    if program in _SCRIPT_RUNNERS:
        arguments = [word for word in arguments if word not in ("run", "--silent", "-s")]
        arguments = ["test"] if arguments[:1] == ["t"] else arguments
    subject = arguments[0] if arguments else ""

    if program in _TEST_TOOLS:
        return program
    if program == "node" and "--test" in arguments:
        return "node --test"
    if program in (*_SCRIPT_RUNNERS, "make", "just") and re.match(r"test|check|lint|typecheck", subject):
        return f"{program} {subject}"
    if program in _WITH_SUBCOMMANDS and subject in _TEST_SUBCOMMANDS:
        return f"{program} {subject}"

    is_interpreted = re.fullmatch(_INTERPRETER, program)
    script = subject.removeprefix("./") if is_interpreted else program
    is_own_script = is_interpreted or "/" in script or prefix[0].endswith("./")
    return script if is_own_script and re.fullmatch(r"\w[\w./-]*", script) else None


def test_kinds_in(script: str) -> set[str]:
    """Return the kinds of tests that a validation command runs, wherever in it they stand."""
    kinds = set()
    pending = [root_of(script.encode())]
    while pending:
        node = pending.pop()
        pending += node.named_children
        if node.type == "command":
            kinds.add(kind_of_test([text(child).strip("'\"") for child in node.named_children]))
    return {kind for kind in kinds if kind}
