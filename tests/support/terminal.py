"""A person's terminal: a shell command in a tmux server that is not the agents'."""

import itertools

from support.waiting import until

_numbers = itertools.count()


class Terminal:
    """Runs a shell command, and shows "[exit CODE]" when it ends."""

    def __init__(self, world, command, cwd, size=(120, 50)):
        self.world = world
        self.socket = world.scratch / f"person-{next(_numbers)}"
        script = f'unset TMUX TMUX_PANE; trap : INT; {command}; echo "[exit $?]"; sleep 600'
        self._tmux("new-session", "-d", "-x", size[0], "-y", size[1], "-c", cwd, "bash", "-c", script)

    def _tmux(self, *args):
        return self.world.tmux("-S", self.socket, *args)

    def screen(self):
        """Return the text on the screen, with its recent scrollback."""
        return self._tmux("capture-pane", "-p", "-J", "-S", "-500")

    def shows(self, text, times=1):
        """Wait until the screen has this text so many times, and return the screen."""
        until(lambda: self.screen().count(text) >= times, self.screen)
        return self.screen()

    def record(self, file):
        """From now on, copy all that is written to the terminal into a file."""
        file.touch()
        self._tmux("pipe-pane", f"cat >> {file}")

    def title(self):
        return self._tmux("display-message", "-p", "#{pane_title}").strip()

    def press(self, *keys):
        """Press keys, given by their tmux names."""
        self._tmux("send-keys", *keys)

    def answer(self, text):
        """Type a line of text, and press Enter."""
        self._tmux("send-keys", "-l", text)
        self.press("Enter")
