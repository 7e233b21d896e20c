"""Which commands a person, an agent or woodlot itself may run. The hook imports this module, so it stays light."""

from woodlot.model.sessions.known_clients import CLIENTS

REVIEWER = "WOODLOT_REVIEWER"  # set for an agent that gives a second opinion, which may only look
# Variables that agents have in their shells, each with its client if known. Any of them marks the caller as an agent.
MARKERS = {
    "WOODLOT_FEATURE": "",
    REVIEWER: "",
    "AI_AGENT": "",
    **{marker: name for name, client in CLIENTS.items() for marker in client.markers},
}

# The verbs that operations declare. A verb that is in no set here needs a person.
LOOK = "look"  # only reads, so anyone may do it
JOB = "job"  # what woodlot does by itself
BY_WOODLOT = frozenset({LOOK, JOB, "gc", "resume", "warm"})
ON_ITS_OWN_FEATURE = frozenset(
    {"ready", "revise", "update", "run", "dev", "evidence", "transition", "release"}
)
WHILE_HOLDING_NONE = frozenset({"new", "adopt", "claim", "spawn", "send", "ask", "stop", "resume", "sync"})
# These are listed only so that the hook can deny them early, and tell them from words that are no command.
PERSON_ONLY = frozenset(
    {"review", "approve", "merge", "pr", "advance", "attach", "clean", "abandon", "restore", "gc"}
    | {"init", "trust", "uninstall", "warm", "comment", "drop", "edit", "answer", "pick", "web", "revert"}
    | {"host add", "host remove", "guest"}
)
PERSON_ONLY_FLAGS = frozenset(
    {"--yes", "--anyway", "--unattended", "--from-pr", "--fix", "--take-env", "--no-confine"}
)


ONLY_ASKED = "the reviewer has only asked a question, so the change stays as it is"


def refusal(action: str, held: str | None, feature: str | None) -> tuple[str, str] | None:
    """Return why an agent that holds `held` may not do `action` to `feature`, and a hint, or None if it may."""
    if action == LOOK:
        return None
    if action in ON_ITS_OWN_FEATURE:
        if held is None:
            return f"an agent can use `{action}` only on a feature that it holds", "woodlot claim NAME"
        if feature not in (None, held):
            return f"this agent holds {held}, not {feature}", f"leave {feature} to its own agent"
        return None
    if action in WHILE_HOLDING_NONE:
        if held is not None:
            return f"an agent that holds {held} cannot use `{action}`", f"finish {held}, or ask the user"
        return None
    return (
        f"`{action}` needs a person, and this is an agent's shell",
        "ask the user to run it in a terminal of their own",
    )
