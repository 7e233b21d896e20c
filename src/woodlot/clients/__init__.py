"""How each coding agent's program, its client, is launched, resumed, hooked and read.

`client.Client` is the interface. `claude`, `codex`, `copilot`, `gemini` and `opencode` each implement it, and `custom`
runs any other program, without hooks. `catalog` finds the client for a name, and imports only that one.

To start an agent, `operations` checks the user's arguments with `check_args`, describes the run in a `client.Launch`,
and asks the client for its `command` and `variables`. Those also write the files that install woodlot's hook. While the
agent runs, the client reads its screen (`input_box`, `is_idle`) and its transcripts (`token_use`, `failure`).

`hook_settings` edits the hooks in a settings file, and `claude_settings` says where Claude Code's are. This package may
use `store`, `system` and `model`.
"""
