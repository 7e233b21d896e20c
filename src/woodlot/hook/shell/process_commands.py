"""Commands that end other people's processes, and woodlot's own."""

import re

from woodlot.hook.shell.arguments import Arguments
from woodlot.hook.shell.effects import KILL_BY_NAME, KILL_TMUX, PIDS_BY_NAME, WOODLOT
from woodlot.hook.shell.state import State

_HARMLESS_SIGNALS = ("-0", "-l", "-L", "--list", "--help", "--version", "-V")
_NARROWING = "-P --parent -F --pidfile -g --pgroup -s --session"


def narrowed(words: list[str]) -> bool:
    """Whether pgrep or pkill is kept to one process's family."""
    # A signal such as -TERM or -STOP is not a cluster of options.
    return Arguments(
        [word for word in words if not (word[1:].isupper() and word[1:].isalpha() and len(word) > 2)]
    ).has(_NARROWING)


def kill_by_name(words: list[str], state: State) -> None:
    if words and not set(words).intersection(_HARMLESS_SIGNALS):
        state.note(KILL_BY_NAME, " ".join(words))


def pkill(words: list[str], state: State) -> None:
    if not narrowed(words):
        kill_by_name(words, state)


def kill(words: list[str], state: State) -> None:
    if not set(words[:1]).intersection(_HARMLESS_SIGNALS):
        for word in words:
            if word.startswith(PIDS_BY_NAME):
                state.note(KILL_BY_NAME, word.removeprefix(PIDS_BY_NAME))
        if "-1" in words[1:]:  # every process of the user's
            state.note(KILL_BY_NAME)


def tmux(words: list[str], state: State) -> None:
    args = Arguments(words, "-L -S -f -c -T", stop=True)
    ours = state.variables.get("TMUX", "").partition(",")[0]
    if any(socket not in ("default", ours, ours.rpartition("/")[2]) for socket in args.values("-L -S")):
        return  # a server of the agent's own
    action, rest = "".join(args.operands[:1]), Arguments(args.operands[1:], "-t")
    others = rest.has("-a") or any(target.lstrip("=").startswith("woodlot-") for target in rest.values("-t"))
    if action.startswith("kill-ser") or (action.startswith("kill-ses") and others):
        state.note(KILL_TMUX)


def woodlot(words: list[str], state: State) -> None:
    args = _woodlot_arguments(words, state)
    if args and args.operands[:1] == ["host"]:
        state.note(WOODLOT, " ".join(args.operands[:2]))
    elif args and args.operands:
        state.note(WOODLOT, args.operands[0], "".join(args.operands[1:2]))


def ssh(words: list[str], state: State) -> None:
    """The other side cannot tell an agent from a person, so woodlot's commands are judged on this one."""
    remote = Arguments(words, "-b -B -c -D -e -E -F -i -I -J -l -L -m -o -O -p -P -Q -R -S -w -W", stop=True)
    for command in re.split(r"[;&|\n]+|\s-l?c\s", " ".join(remote.operands[1:])):
        program, *args = command.replace("'", " ").replace('"', " ").split() or [""]
        if program.rpartition("/")[2] == "woodlot":
            woodlot(args, state)


def worktree_state(words: list[str], state: State) -> None:
    args = _woodlot_arguments(words, state)
    verbs = {("transition", "merged"): "merge", ("transition", "cleaned"): "clean"}
    for operands, verb in verbs.items():
        if args and tuple(args.operands[:2]) == operands:
            state.note(WOODLOT, verb)


def _woodlot_arguments(words: list[str], state: State) -> Arguments | None:
    own = words[: words.index("--")] if "--" in words else words
    valued = (
        "-m --message --name --branch --prompt-file --mode --agent --into --limit --request --repo --host"
    )
    args = Arguments(own, valued + " --base" * (own[:1] != ["run"]))
    if args.has("-h --help"):
        return None
    for flag, _ in args.options:
        state.note(WOODLOT, flag)
    return args
