"""Which calls of a launched agent need no permission prompt. The client still applies its user's deny and ask rules."""

import json

from woodlot.hook.dialects import Event, text
from woodlot.hook.paths import resolve, within
from woodlot.hook.session import Session
from woodlot.model import shared_names
from woodlot.model.guard import covered


class Allowances:
    """What one feature's agent may do without asking: what the gate covers, and what the person's rules allow."""

    def __init__(self, event: Event, worktrees: list[str], launch: dict[str, object]) -> None:
        self._event = event
        self._worktrees = worktrees
        self._check = text(launch, "check")  # across repositories, all of theirs, joined by &&
        self._is_confined = launch.get("confined") is True
        self._only_own_commands = launch.get("onlyOwnCommands") is True
        # The rules are read at each call, so that a new one reaches the agents that are running.
        rules = _read_object(text(launch, "rulesFile")).get("allowed")
        self.can_have_rules = "rulesFile" in launch
        self._rules = [str(rule) for rule in rules] if isinstance(rules, list) else []

    @classmethod
    def of(cls, event: Event, session: Session) -> "Allowances | None":
        """Return the allowances of the calling agent, or None unless woodlot launched it."""
        held = session.held
        if held is None or not (held.spawned and session.is_holder):
            return None
        worktrees = [member.worktree for member in session.members_of(held)]
        return cls(event, worktrees, _read_object(f"{session.folder(held)}/{shared_names.ALLOWED}"))

    def cover_the_call(self) -> bool:
        """Whether the call needs no prompt."""
        event = self._event
        if event.is_planning:
            return False  # the person has asked for a plan first
        if self._only_own_commands:
            return bool(event.command) and _runs_only_own_commands(event.command)
        if event.writes:
            return all(map(self._is_plain_edit, event.writes))
        return self.missing_rules() == []

    def have_rule_for_the_call(self) -> bool:
        """Whether the call needs no prompt, but would need one without the person's rules."""
        if not self._rules:
            return False
        without_rules = Allowances(self._event, self._worktrees, {})
        return self.missing_rules() == [] and without_rules.missing_rules() != []

    def missing_rules(self) -> list[str] | None:
        """Return the rules that the call lacks to run without a prompt, or None if no rule could allow it."""
        event = self._event
        if event.command:
            return self._missing_for_command()
        rule = _rule_for_tool(event)
        if rule is None:
            return None
        return [] if rule in self._rules else [rule]

    def _is_plain_edit(self, path: str) -> bool:
        """Whether a file is in the worktree, and is not one that configures an agent."""
        real_path = resolve(path, self._event.cwd)
        for worktree in self._worktrees:
            if within(real_path, worktree):
                inner_path = f"{real_path.removeprefix(worktree).lower()}/"
                return not any(f"/{name}/" in inner_path for name in covered.SETTINGS_PATHS)
        return False

    def _is_inside(self, path: str) -> bool:
        """Whether a path, read from the agent's folder, is in one of its worktrees."""
        real_path = resolve(path, self._event.cwd)
        return any(within(real_path, worktree) for worktree in self._worktrees)

    def _missing_for_command(self) -> list[str] | None:
        # Imported here to keep the shell's parser away from other tools' calls.
        from woodlot.hook.shell.kinds import kind_of
        from woodlot.hook.shell.reading import plain_commands

        commands = plain_commands(self._event.command, may_read_files=False)
        if not commands or not self._is_inside("."):
            return None

        # Only in the first command is it known where `..` leads.
        if self._is_cd_to_worktree(commands[0]):
            commands = commands[1:]
        uncovered = [words for words in commands if not self._covers(words)]
        # Reading may go with an allowed command, as in `pytest | tail`. By itself, it is left to the client.
        others = [words for words in uncovered if not self._reads_only_inside(words)]
        if not others and len(uncovered) == len(commands):
            others = uncovered

        missing = []
        for words in others:
            kind = kind_of(words)
            if kind is None or kind == ["cd"]:
                return None
            missing.append(" ".join(kind) + covered.ANY_ARGUMENTS)
        return list(dict.fromkeys(missing))

    def _covers(self, words: list[str]) -> bool:
        """Whether one plain command needs no prompt."""
        from woodlot.hook.shell.kinds import kind_of_test, test_kinds_in  # as above

        if words[:2] == ["woodlot", "run"] and "--" in words:
            separator = words.index("--")
            return set(words[2:separator]) <= {"--base"} and self._covers(words[separator + 1 :])

        if words in [part.split() for part in self._check.split("&&")]:
            return True
        if _starts_with(words, [*covered.OWN_COMMANDS, *covered.command_prefixes(self._rules)]):
            return True
        if _starts_with(words, covered.STAGING_COMMANDS):
            return self._stays_inside(words)
        if _starts_with(words, covered.MOVING_COMMANDS):
            return (
                self._stays_inside(words)
                and not _has_pattern(words)
                and all(map(self._is_plain_edit, words[2:]))
            )
        # With other arguments or variables, a test command can run anything, which only a sandbox makes safe.
        return self._is_confined and kind_of_test(words) in test_kinds_in(self._check)

    def _reads_only_inside(self, words: list[str]) -> bool:
        """Whether a command changes nothing, and reads nothing outside the worktree."""
        from woodlot.hook.shell.reading import program_reads  # as above

        return program_reads(*words) and not _has_pattern(words) and self._stays_inside(words)

    def _stays_inside(self, words: list[str]) -> bool:
        """Whether none of a command's arguments names a path outside the worktree."""
        if words[0] == "cd" and (len(words) != 2 or words[1].startswith("-")):
            return False
        for word in words[1:]:
            is_option_with_path = word.startswith("-") and any(sign in word for sign in "/~")
            if is_option_with_path or ".." in word or not self._is_inside(word):
                return False
        return True

    def _is_cd_to_worktree(self, words: list[str]) -> bool:
        """Whether a command goes from the agent's folder to the top of one of its worktrees."""
        return len(words) == 2 and words[0] == "cd" and resolve(words[1], self._event.cwd) in self._worktrees


def _rule_for_tool(event: Event) -> str | None:
    """Return the rule that would allow a call of a tool that is no shell, or None if there can be none."""
    if event.tool.lower() == "webfetch":
        from urllib.parse import urlsplit  # slow to import

        try:
            host = urlsplit(text(event.input, "url").replace("\\", "/")).hostname
        except ValueError:
            return None
        return f"WebFetch {host}" if host else None
    if event.tool.lower() == "websearch":
        return "WebSearch"
    return event.tool if event.tool.startswith("mcp__") else None


def _runs_only_own_commands(script: str) -> bool:
    from woodlot.hook.shell.reading import plain_commands  # slow to import

    commands = plain_commands(script, may_read_files=False) or []
    return bool(commands) and all(_starts_with(words, covered.OWN_COMMANDS) for words in commands)


def _has_pattern(words: list[str]) -> bool:
    """Whether a command may have a pattern, which could match a link that leads out, or a settings file."""
    return any(sign in word for word in words for sign in "*?[{")


def _starts_with(words: list[str], prefixes: list[str]) -> bool:
    return any(words[: len(start)] == start for start in map(str.split, prefixes) if start)


def _read_object(path: str) -> dict[str, object]:
    """Return the JSON object in a file. One that is missing or damaged allows nothing."""
    try:
        with open(path, "rb") as file:
            value = json.loads(file.read())
    except (OSError, ValueError):
        return {}
    return value if isinstance(value, dict) else {}
