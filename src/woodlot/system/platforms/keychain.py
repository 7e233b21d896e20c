"""macOS's login keychain, which a session that was opened over ssh finds locked."""

from woodlot.system.environment import Environment
from woodlot.system.platforms.current import IS_MACOS
from woodlot.system.tmux import Tmux


def is_locked_for(server: Tmux, env: Environment) -> bool:
    """Whether the programs in a tmux server's panes cannot read the login keychain. `env` is the caller's."""
    if not (IS_MACOS and "SSH_CONNECTION" in env):
        return False
    # The server runs the test, because its panes have the session that it was started in, and not the caller's.
    test = "security show-keychain-info >/dev/null 2>&1"
    answer = server.run(["if-shell", test, "display-message -p open", "display-message -p locked"])
    return answer.out.strip() == "locked"
