"""The commands `shell-init` and `cd`, and the shell code behind them."""

import os

import click
from click.shell_completion import get_completion_class

from woodlot.cli.options import command, optional_name
from woodlot.model.errors import BadInput

# Only a function can change the shell's folder: for `cd`, and to step out of a worktree that has been removed.
_POSIX_FUNCTION = """\
woodlot() {
  local folder code
  case "${1-} ${2-}" in "cd -h"|"cd --help") command woodlot "$@"; return ;; esac
  case "${1-}" in
    cd) shift; folder="$(command woodlot path "$@")" && builtin cd -- "$folder" ;;
    clean|abandon|merge)
      folder="$(git rev-parse --path-format=absolute --git-common-dir 2>/dev/null)"
      command woodlot "$@"; code=$?
      [ -d "$PWD" ] || builtin cd -- "${folder%/.git}"
      return $code ;;
    *) command woodlot "$@" ;;
  esac
}
"""
# Click's own script for bash needs 4.4, and macOS has 3.2, which lacks `compopt` and `complete -o nosort`.
# bash also splits a name like `shop:fix` at its colon, and replaces only what follows the colon.
_BASH_COMPLETION = r"""
_woodlot_completion() {
  local typed=${COMP_LINE:0:COMP_POINT} index=$COMP_CWORD word kept= words reply line
  words=("${COMP_WORDS[@]}")
  word=${typed##*[[:space:]]}
  if [[ $word == *:* && $COMP_WORDBREAKS == *:* ]]; then
    read -ra words <<<"$typed"
    index=$((${#words[@]} - 1))
    kept=${word%:*}:
  fi

  local IFS=$'\n'
  reply=$(env COMP_WORDS="${words[*]}" COMP_CWORD="$index" _WOODLOT_COMPLETE=bash_complete "$1")
  COMPREPLY=()
  while read -r line; do
    case $line in
      plain,*) line=${line#plain,}; COMPREPLY[${#COMPREPLY[@]}]=${line#"$kept"} ;;
      dir,*) compopt -o dirnames 2>/dev/null || COMPREPLY=($(compgen -d -S / -- "$2")) ;;
      file,*) compopt -o default 2>/dev/null || COMPREPLY=($(compgen -f -- "$2")) ;;
    esac
  done <<<"$reply"
}
complete -o nosort -F _woodlot_completion woodlot 2>/dev/null || complete -F _woodlot_completion woodlot
"""
_FUNCTIONS = {
    "bash": _POSIX_FUNCTION,
    "zsh": f"(( $+functions[compdef] )) || {{ autoload -Uz compinit && compinit -i }}\n{_POSIX_FUNCTION}",
    "fish": """\
function woodlot
  switch "$argv[1]"
    case cd
      if contains -- "$argv[2]" -h --help; command woodlot $argv; return; end
      set -l folder (command woodlot path $argv[2..]); and cd $folder
    case clean abandon merge
      set -l folder (git rev-parse --path-format=absolute --git-common-dir 2>/dev/null)
      command woodlot $argv; set -l code $status
      test -d $PWD; or cd (string replace -r '/\\.git$' '' -- $folder)
      return $code
    case '*'
      command woodlot $argv
  end
end
""",
}


@command("shell-init")
@click.argument("shell", required=False, type=click.Choice(list(_FUNCTIONS)))
@click.pass_context
def shell_init(context: click.Context, shell: str | None) -> None:
    """Print the shell code for `woodlot cd` and for completion.

    \b
    bash, zsh:  eval "$(woodlot shell-init)"
    fish:       woodlot shell-init fish | source
    """
    shell = shell or os.path.basename(os.environ.get("SHELL", ""))
    completion_class = get_completion_class(shell)
    if shell not in _FUNCTIONS or completion_class is None:
        raise click.UsageError("Name the shell: bash, zsh or fish.")

    if shell == "bash":
        completion = _BASH_COMPLETION
    else:
        completion = completion_class(
            context.find_root().command, {}, "woodlot", "_WOODLOT_COMPLETE"
        ).source()
    click.echo(_FUNCTIONS[shell] + completion)


@command()
@optional_name
def cd(name: str | None) -> None:
    """Change to a feature's worktree. Needs `woodlot shell-init`."""
    raise BadInput(
        "`woodlot cd` needs a shell function, and this shell has not loaded it",
        hint='add `eval "$(woodlot shell-init)"` to your shell\'s start-up file'
        "; for fish, `woodlot shell-init fish | source`",
    )
