"""Two scripts that a repository can commit. They name no machine's paths, and hand over to woodlot."""

from woodlot.model.shared_names import HOOK_SCRIPT

_HOME = 'home = os.path.expanduser(os.environ.get("WOODLOT_HOME") or "~/.claude/fleet")'

SHIMS = {
    # The script block keeps `uv run` from installing the project first.
    "skills/worktree-flow/hooks/worktree-state/cli.py": f'''\
#!/usr/bin/env python3
# /// script
# dependencies = []
# ///
"""Written by `woodlot init --shims`. Runs woodlot's `worktree-state`."""

import os
import shutil
import sys

{_HOME}
program = shutil.which("worktree-state") or shutil.which("worktree-state", path=f"{{home}}/bin")
if program is None:
    sys.exit("worktree-state was not found. Install woodlot, then run `woodlot init`.")
os.execv(program, [program, *sys.argv[1:]])
''',
    "skills/worktree-flow/hooks/protect-status-file/claude.py": f'''\
#!/usr/bin/env python3
"""Written by `woodlot init --shims`. Runs woodlot's hook, which protects the status file."""

import os

{_HOME}
python, hook = f"{{home}}/hook/python", f"{{home}}/hook/{HOOK_SCRIPT}"
if os.path.exists(python) and os.path.exists(hook):  # without woodlot there is nothing to protect
    os.execv(python, [python, "-I", "-S", hook, "claude"])
''',
}
