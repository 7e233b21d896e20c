"""Why an agent is stuck although no hook has said so, in the words that the person is shown."""

import re

from woodlot.model.text import age

AT_DIALOG = "it is at a dialog, which must be answered in its terminal"
AT_START_UP = "it is at a start-up dialog, such as for trust or login, or its hooks are off"
AT_PROMPT = "it is waiting at a prompt in its terminal"
STOPPED_AND_SAID = "it stopped and said: "
STOPPED_EARLY = "it stopped before it was ready"

YES_OR_NO = re.compile(r"\by(es)?\W{0,3}/\W{0,3}no?\b|\(y\)es", re.IGNORECASE)
# A question, a bare prompt sign as in "> " or "ask> ", or a request for a secret.
_OTHER_PROMPT = re.compile(r"(\?|^\W*(?<!<)\w*>|pass(word|phrase).*:)\s*$", re.IGNORECASE)


def no_progress(seconds: float) -> str:
    """Return the reason to show for an agent that has done nothing for this long."""
    return f"it has made no progress for {age(seconds)}"


def is_prompt(line: str) -> bool:
    """Whether the line that has the cursor asks for input."""
    return bool(YES_OR_NO.search(line) or _OTHER_PROMPT.search(line))
