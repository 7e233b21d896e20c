"""Masking secrets in text that is about to leave this machine."""

import re
from collections.abc import Iterable, Mapping

MASK = "[secret]"
_SHORTEST = 8  # characters; a shorter value would also mask ordinary words

_SECRET_WORD = (
    r"(?:token|secret|passw(?:or)?d|passphrase|credential|api[_-]?key|access[_-]?key|private[_-]?key)"
)
_SECRET_NAME = re.compile(rf"(?i){_SECRET_WORD}|(?:^|_)(?:key|pass|pat|auth|dsn|webhook)(?:_|$)")
_VALUE = r"""(?:"[^"\n]+"|'[^'\n]+'|[^\s"'`&;]+)"""
# Each pattern's group `secret` is masked.
_PATTERNS = [
    r"(?s)(?P<secret>-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*-----|\Z))",
    # The tokens of well-known services, by how they begin.
    r"\b(?P<secret>(?:gh[pousr]_|github_pat_|glpat-|[sr]k_(?:live|test)_|xox[a-z]-|AIza)[\w-]{8,})",
    r"\b(?P<secret>(?:sk-|npm_|pypi-|hf_)(?=[\w-]*\d)[\w-]{20,})",
    r"\b(?P<secret>(?:AKIA|ASIA)[A-Z0-9]{12,})",
    r"\b(?P<secret>eyJ[\w-]{8,}\.[\w.-]{8,})",
    r"://[^\s/:@]*:(?P<secret>[^\s/@]+)@",
    r"://(?P<secret>[\w-]{20,})@",
    r"(?i)[?&](?:key|sig|signature|auth)=(?P<secret>[\w%.-]{16,})",
    r"(?:hooks\.slack\.com/services|discord\.com/api/webhooks)/(?P<secret>[\w/-]+)",
    r"\b(?:mysql|mariadb)\w*\b[^\n|;&]{0,200}? -p(?P<secret>[^\s\"'$]+)",
    r"(?i)\b(?:private-token|x-api-key|x-auth-token):\s*(?P<secret>[\w.+/=-]{8,})",
    r"(?i)\bauthorization[\"']?\s*[:=]\s*[\"']?(?:bearer|basic|token)\s+(?P<secret>[^\s\"']+)",
    r"(?i)\bbearer\s+(?P<secret>(?=\S*\d)[\w.~+/=-]{8,})",
    r"\s(?:-u|--user)[ =]+[\"']?[\w.@-]+:(?!\d+\b)(?P<secret>[^\s\"'$]+)",
    # A value that is given to a flag or a variable whose name says that it is a secret.
    rf"(?i)--[\w-]{{0,40}}{_SECRET_WORD}=(?P<secret>(?!\$){_VALUE})",
    rf"\b[A-Z0-9_]{{0,60}}(?:TOKEN|SECRET|PASSWORD|PASSWD|_PASS|_KEY)=(?P<secret>(?![\"']?\$){_VALUE})",
    # In prose, as in "token: refresh it early", the value must also look random.
    rf"(?i){_SECRET_WORD}[\"']?(?:\s*[:=]\s*|\s+)[\"']?(?P<secret>(?=[\w+/=-]*\d)(?=[\w+/=-]*[a-z])[\w+/=-]{{12,}})",
]
_LONG_WORD = re.compile(r"[A-Za-z0-9]{32,}")


def secret_values(variables: Mapping[str, str]) -> list[str]:
    """Return the values whose names say that they are secrets."""
    return [
        value
        for name, value in variables.items()
        if _SECRET_NAME.search(name) and len(value) >= _SHORTEST and not value.startswith(("/", "~/"))
    ]


def masked(text: str, known: Iterable[str]) -> str:
    """Return the text with the known secrets, and whatever looks like a token, replaced by MASK."""
    for value in sorted(set(known), key=len, reverse=True):
        text = _mask_truncated(text.replace(value, MASK), value)
    for pattern in _PATTERNS:
        text = re.sub(pattern, _mask_group, text)
    return _LONG_WORD.sub(lambda match: MASK if _looks_random(match[0]) else match[0], text)


def _mask_truncated(text: str, value: str) -> str:
    """Mask the start of a secret where a shortened text has cut it off with an ellipsis."""
    for length in range(min(len(value) - 1, 200), 3, -1):
        text = text.replace(f"{value[:length]}…", f"{MASK}…")
    return text


def _mask_group(match: re.Match[str]) -> str:
    """Return the matched text with its group `secret` replaced by MASK."""
    start, end = match.span("secret")
    return match.string[match.start() : start] + MASK + match.string[end : match.end()]


def _looks_random(word: str) -> bool:
    """Whether a long word looks like a token: it has several digits, and letters of both cases."""
    # A commit's hash has no capitals, and a long name in code has few digits.
    digits = sum(map(str.isdigit, word))
    return digits >= 3 and word != word.lower() and word != word.upper()
