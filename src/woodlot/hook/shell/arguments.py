"""Splitting a command's arguments into options and operands."""


class Arguments:
    def __init__(self, words: list[str], valued: str = "", *, glued: str = "", stop: bool = False) -> None:
        """`valued` lists the options that take a value, and `glued` those that take one only when it is attached.

        With `stop`, options end at the first operand, as they do for a program that runs another.
        """
        self.options: list[tuple[str, str]] = []
        self.operands: list[str] = []
        self.separator: int | None = None  # how many operands came before --
        self._valued, self._glued = valued.split(), glued.split()
        rest = words[::-1]
        while rest:
            word = rest.pop()
            if word == "--":
                self.separator = len(self.operands)
                break
            if word.startswith("-") and word != "-":
                self._take_option(word, rest)
                continue
            self.operands.append(word)
            if stop:
                break
        self.operands += reversed(rest)

    def _take_option(self, word: str, rest: list[str]) -> None:
        if word.startswith("--") or word in self._valued:
            name, equals, value = word.partition("=")
            self.options.append((name, rest.pop() if name in self._valued and not equals and rest else value))
            return
        for index, letter in enumerate(word[1:20], start=2):
            name, attached = f"-{letter}", word[index:]
            if name in self._valued or name in self._glued:
                self.options.append((name, attached or (rest.pop() if rest and name in self._valued else "")))
                return
            self.options.append((name, ""))

    def has(self, names: str) -> bool:
        return bool(self.values(names))

    def values(self, names: str) -> list[str]:
        wanted = names.split()
        return [value for name, value in self.options if name in wanted]
