"""Splitting a command's arguments into options and operands.

Throughout this package, a set of options is written as one string with spaces between them, such as "-f --force".
"""


class Arguments:
    """A command's arguments, split into `options` (each a name and a value) and `operands`."""

    def __init__(self, words: list[str], valued: str = "", *, glued: str = "", stop: bool = False) -> None:
        """`valued` lists the options that take a value, and `glued` those that take one only when it is attached.

        With `stop`, options end at the first operand, as they do for a program that runs another.
        """
        self.options: list[tuple[str, str]] = []
        self.operands: list[str] = []
        self.separator: int | None = None  # how many operands came before --
        self._valued = valued.split()
        self._glued = glued.split()

        remaining = words[::-1]  # reversed, so that pop() takes the next word
        while remaining:
            word = remaining.pop()
            if word == "--":
                self.separator = len(self.operands)
                break
            if word.startswith("-") and word != "-":
                self._take_option(word, remaining)
                continue
            self.operands.append(word)
            if stop:
                break
        self.operands += reversed(remaining)

    def _take_option(self, word: str, remaining: list[str]) -> None:
        """Record the option or options in `word`, taking a value off `remaining` if one needs it."""
        if word.startswith("--") or word in self._valued:
            name, equals, value = word.partition("=")
            if name in self._valued and not equals and remaining:
                value = remaining.pop()
            self.options.append((name, value))
            return

        # A cluster of letters such as -rf, which ends at the first option that takes a value.
        for value_start, letter in enumerate(word[1:20], start=2):
            name = f"-{letter}"
            if name in self._valued or name in self._glued:
                value = word[value_start:]
                if name in self._valued and not value and remaining:
                    value = remaining.pop()
                self.options.append((name, value))
                return
            self.options.append((name, ""))

    def has(self, names: str) -> bool:
        """Whether any of these options was given."""
        return bool(self.values(names))

    def values(self, names: str) -> list[str]:
        """Return the value of each use of these options, in order. An option that has no value gives ""."""
        wanted = names.split()
        return [value for name, value in self.options if name in wanted]

    def operand(self, index: int) -> str:
        """Return the operand at `index`, or "" if there is none."""
        return word_at(self.operands, index)


def word_at(words: list[str], index: int) -> str:
    """Return `words[index]`, or "" if the list is too short."""
    try:
        return words[index]
    except IndexError:
        return ""


def with_previous(words: list[str], before_first: str = "") -> list[tuple[str, str]]:
    """Return a (previous word, word) pair for each word."""
    return list(zip([before_first, *words], words, strict=False))
