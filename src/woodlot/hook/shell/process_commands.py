"""The effects of commands that can end other people's processes, and of woodlot's own commands."""

import re

from woodlot.hook.shell.arguments import Arguments, word_at
from woodlot.hook.shell.effects import KILL_BY_NAME, KILL_TMUX, PIDS_BY_NAME, WOODLOT
from woodlot.hook.shell.state import State

_HARMLESS_OPTIONS = ("-0", "-l", "-L", "--list", "--help", "--version", "-V")
_RELATED_PROCESS_OPTIONS = "-P --parent -F --pidfile -g --pgroup -s --session"


def is_limited_to_related_processes(words: list[str]) -> bool:
    """Whether the arguments of pgrep or pkill limit it to one parent, process group, session or pid file."""
    # A signal such as -TERM or -STOP must not be read as a cluster of options.
    without_signals = [word for word in words if not _is_signal_name(word)]
    return Arguments(without_signals).has(_RELATED_PROCESS_OPTIONS)


def _is_signal_name(word: str) -> bool:
    return len(word) > 2 and word[1:].isalpha() and word[1:].isupper()


def kill_by_name(words: list[str], state: State) -> None:
    """Record that a command such as `killall` ends processes by name, unless it sends no signal."""
    if words and not set(words).intersection(_HARMLESS_OPTIONS):
        state.record(KILL_BY_NAME, " ".join(words))


def pkill(words: list[str], state: State) -> None:
    """Record that `pkill` ends processes by name, unless it is limited to related ones."""
    if not is_limited_to_related_processes(words):
        kill_by_name(words, state)


def kill(words: list[str], state: State) -> None:
    """Record a `kill` of pids that were found by name, or of every process of the user's."""
    if word_at(words, 0) in _HARMLESS_OPTIONS:
        return
    for word in words:
        if word.startswith(PIDS_BY_NAME):
            state.record(KILL_BY_NAME, word.removeprefix(PIDS_BY_NAME))
    if "-1" in words[1:]:  # as a pid, this means every process
        state.record(KILL_BY_NAME)


def tmux(words: list[str], state: State) -> None:
    """Record a tmux command that would end the server that agents share, or other agents' sessions."""
    args = Arguments(words, "-L -S -f -c -T", stop=True)
    current_socket = state.variables.get("TMUX", "").partition(",")[0]
    shared_sockets = ("default", current_socket, current_socket.rpartition("/")[2])
    if any(socket not in shared_sockets for socket in args.values("-L -S")):
        return  # a server of the agent's own

    action = args.operand(0)  # tmux accepts any unambiguous start of a command's name
    action_args = Arguments(args.operands[1:], "-t")
    names_agent_session = any(
        target.lstrip("=").startswith("woodlot-") for target in action_args.values("-t")
    )
    ends_other_sessions = action.startswith("kill-ses") and (action_args.has("-a") or names_agent_session)
    if action.startswith("kill-ser") or ends_other_sessions:
        state.record(KILL_TMUX)


def woodlot(words: list[str], state: State) -> None:
    """Record the flags and the verb of a woodlot command, with the feature that it names."""
    args = _parse_and_record_flags(words, state)
    if args is None or not args.operands:
        return
    verb = args.operands[0]
    if verb == "host":
        state.record(WOODLOT, " ".join(args.operands[:2]))
    else:
        state.record(WOODLOT, verb, args.operand(1))


def ssh(words: list[str], state: State) -> None:
    """Record the woodlot commands that ssh would run on another machine.

    That machine cannot tell an agent from a person, so they are checked on this one.
    """
    remote = Arguments(words, "-b -B -c -D -e -E -F -i -I -J -l -L -m -o -O -p -P -Q -R -S -w -W", stop=True)
    for command in re.split(r"[;&|\n]+|\s-l?c\s", " ".join(remote.operands[1:])):
        program, *args = command.replace("'", " ").replace('"', " ").split() or [""]
        if program.rpartition("/")[2] == "woodlot":
            woodlot(args, state)


def worktree_state(words: list[str], state: State) -> None:
    """Record a `worktree-state` command that merges or cleans as the woodlot command that it stands for."""
    args = _parse_and_record_flags(words, state)
    if args is None:
        return
    if args.operands[:2] == ["transition", "merged"]:
        state.record(WOODLOT, "merge")
    elif args.operands[:2] == ["transition", "cleaned"]:
        state.record(WOODLOT, "clean")


def _parse_and_record_flags(words: list[str], state: State) -> Arguments | None:
    """Parse woodlot's own arguments and record each flag as an effect. Return None if they only ask for help."""
    own_words = words[: words.index("--")] if "--" in words else words
    valued = (
        "-m --message --name --branch --prompt-file --mode --agent --into --limit --request --repo --host"
    )
    if word_at(own_words, 0) != "run":  # only there does --base take no value
        valued += " --base"

    args = Arguments(own_words, valued)
    if args.has("-h --help"):
        return None
    for flag, _ in args.options:
        state.record(WOODLOT, flag)
    return args
