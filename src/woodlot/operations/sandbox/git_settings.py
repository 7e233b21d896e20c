"""The git settings that a confined process gets on top of the person's. They stop what no mount can."""

import os
import re
import shlex
from pathlib import Path

from woodlot.model.shared_names import NO_PUSH, NO_STASH
from woodlot.operations.core.lookup import known_repositories
from woodlot.operations.core.workspace import Workspace
from woodlot.system import environment, files, programs
from woodlot.system.environment import Environment
from woodlot.system.git import Git

_ANY_ADDRESS = ""  # as a prefix
_LOCAL_PATHS = ("/", "./", "../", "file://")
_THIS_MACHINE = ("localhost", "127.0.0.1", "[::1]")

# git has no switch that turns a command off, but it stops at a setting of that command that it cannot read, and
# prints the value. Unlike a hook, this holds for every address, and despite --no-verify.
_PUSH_REFUSAL = f'[push]\nrecurseSubmodules = "{NO_PUSH}"\n'
_STASH_REFUSAL = f'[stash]\nshowStat = "{NO_STASH}"\n'
# To prune or pack refs, git writes beside its config, which is read-only.
_NO_RERERE = "[rerere]\nenabled = false\n"  # its records lie there too
_NO_UPKEEP = "[fetch]\nprune = false\npruneTags = false\n[maintenance]\nauto = false\n[gc]\nauto = 0\n"

# The settings are given again, for a script that has cleared its environment.
_SCRIPTS_WRAPPER = """\
#!/bin/sh
exec {git} -c {setting} "$@"
"""
_AGENTS_WRAPPER = """\
#!/bin/sh
# git's config and branches are read-only here. This keeps the commands that need no change to them working.
real_git() {{
  {git} -c {setting} "$@"
}}

# A `prepare` script sets a value that the config has already.
is_set_already() {{
  [ "$1" = set ] && shift
  [ "$1" = --local ] && shift
  [ $# = 2 ] || return 1
  value=$(real_git config --local --get -- "$1" 2>/dev/null) && [ "$value" = "$2" ]
}}

is_reset_to_head() {{
  for word; do
    case $word in reset | -q | --quiet | --hard | --mixed | HEAD) ;; *) return 1 ;; esac
  done
}}

case $1 in
config)
  (shift && is_set_already "$@") && exit 0
  ;;
reset)
  # git does all of the work, and then fails to write the branch that has not moved.
  if is_reset_to_head "$@"; then
    {{ errors=$(LC_ALL=C real_git "$@" 2>&1 >&3); }} 3>&1 && exit 0
    case $errors in *"cannot lock ref 'HEAD'"*) exit 0 ;; esac
  fi
  ;;
stash)
  # Where the stash is refused, it lists nothing.
  [ "$2" = list ] && ! real_git config --type=bool --default=false stash.showStat >/dev/null 2>&1 && exit 0
  ;;
commit | rebase | cherry-pick | revert | pull)
  # git cannot delete these files once the operation has ended, and would refuse the next one.
  real_git "$@" || exit
  case " $* " in *" --dry-run "*) exit 0 ;; esac
  git_dir=$(real_git rev-parse --git-dir 2>/dev/null) && rm -f "$git_dir/CHERRY_PICK_HEAD" "$git_dir/REVERT_HEAD"
  exit 0
  ;;
esac
exec {git} -c {setting} "$@"
"""


def variables_for_agent(workspace: Workspace, env: Environment) -> dict[str, str]:
    """Write a confined agent's git settings and git wrapper, and return the variables that apply them."""
    git = workspace.repository.git
    in_repository = _PUSH_REFUSAL + _STASH_REFUSAL + _NO_UPKEEP + _NO_RERERE
    remotes = [name for member in workspace.members for name in member.repository.git.text("remote").split()]
    for remote in dict.fromkeys(remotes):
        in_repository += f"[remote {_quoted(remote)}]\ntagOpt = --no-tags\nprune = false\npruneTags = false\n"
    config = _write_config(workspace, "agent", in_repository)
    return _variables(git, config, env) | _install_wrapper(_AGENTS_WRAPPER, config, env)


def variables_for_script(workspace: Workspace, env: Environment) -> dict[str, str]:
    """Write a confined script's git settings and git wrapper, and return the variables that apply them."""
    config = _write_config(workspace, "script", _PUSH_REFUSAL)
    variables = _variables(workspace.repository.git, config, env)
    # A push uploads its LFS files itself, outside the sandbox that its pre-push hook runs in.
    variables["GIT_LFS_SKIP_PUSH"] = "1"
    return variables | _install_wrapper(_SCRIPTS_WRAPPER, config, env)


def _install_wrapper(template: str, config: Path, env: Environment) -> dict[str, str]:
    """Write a `git` program that applies `config`, in a folder beside that. Return a PATH that begins with it."""
    folder = config.with_name(f"{config.stem}-bin")
    real_git = programs.find("git", env) or "git"
    wrapper = template.format(git=shlex.quote(real_git), setting=shlex.quote(f"include.path={config}"))
    files.write_if_changed(folder / "git", os.fsencode(wrapper), mode=0o777)
    return {"PATH": os.pathsep.join([str(folder), *os.get_exec_path(env)])}


def settings_for_private_copy() -> str:
    """Return the settings for a script's copy of the config, which hold even if it clears its environment."""
    return _PUSH_REFUSAL + "[maintenance]\nauto = false\n[gc]\nauto = 0\n"


def _write_config(workspace: Workspace, name: str, in_repository: str) -> Path:
    """Write the settings for every repository, with more for those that woodlot knows and their submodules."""
    config = workspace.files.sandbox / f"{name}.gitconfig"
    included = workspace.files.sandbox / f"{name}-repository.gitconfig"
    files.write_if_changed(included, os.fsencode(in_repository))

    text = _no_push_to_servers(workspace)
    for repository in dict.fromkeys([workspace.repository, *known_repositories(workspace.fleet)]):
        pattern = re.sub(r"[][*?\\\n]", "?", str(repository.git_dir))
        for git_dirs in (pattern, f"{pattern}/"):
            text += f"[includeIf {_quoted(f'gitdir:{git_dirs}')}]\npath = {included.name}\n"
    files.write_if_changed(config, os.fsencode(text))
    return config


def _no_push_to_servers(workspace: Workspace) -> str:
    """Return the settings that keep any other clone from pushing. Of the prefixes that match, the longest wins."""
    text = '[url "no-push-when-confined://"]\n'
    addresses = [
        address for member in workspace.members for address in _remote_addresses(member.repository.git)
    ]
    for prefix in [_ANY_ADDRESS, *addresses]:
        text += f"pushInsteadOf = {_quoted(prefix)}\n"
    # A project's tests may push to a folder that they have made, or a server that they have started.
    allowed = list(_LOCAL_PATHS)
    for scheme in ("http", "https", "ssh", "git"):
        allowed += [f"{scheme}://{host}" for host in _THIS_MACHINE]
    for prefix in allowed:
        text += f'[url "{prefix}"]\npushInsteadOf = "{prefix}"\n'
    return text


def _remote_addresses(git: Git) -> list[str]:
    """Return each remote's addresses, as they are written and as git rewrites them."""
    written = git.run("config", "--get-regexp", r"^remote\..*\.(push)?url$", accept=(0, 1)).out
    addresses = [line.partition(" ")[2] for line in written.splitlines()]
    if addresses:
        rewritten = git.text("remote", "--verbose")
        addresses += re.findall(r"(?m)\t(.+) \((?:fetch|push)\)", rewritten)
    prefixes = (address.rstrip("/").removesuffix(".git") for address in addresses)
    return [prefix for prefix in dict.fromkeys(prefixes) if prefix.strip(".")]


def _variables(git: Git, config: Path, env: Environment) -> dict[str, str]:
    """Return the variables that make git include `config`, and keep its ssh working in a sandbox."""
    # This is how `git -c` hands a setting down. Some clients drop GIT_CONFIG_KEY_0 as a secret.
    setting = "'" + f"include.path={config}".replace("'", "'\\''") + "'"
    variables = {"GIT_CONFIG_PARAMETERS": f"{env.get('GIT_CONFIG_PARAMETERS', '')} {setting}".strip()}

    # ssh gives up if it cannot make the socket for a shared connection, which usually lies in ~/.ssh.
    shares_connections = b"controlmaster" in files.head(environment.expanded("~/.ssh/config", env)).lower()
    has_own_command = "GIT_SSH" in env or "GIT_SSH_COMMAND" in env
    if shares_connections and not has_own_command and not git.setting("core.sshCommand"):
        variables["GIT_SSH_COMMAND"] = "ssh -o ControlMaster=no"
    return variables


def _quoted(text: str) -> str:
    """Return the text as a quoted string of git's config format."""
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
