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
# Completes names like `shop:fix`. bash splits a word at its colon, and replaces only what follows the colon.
_BASH_COLON_COMPLETION = """
_woodlot_names() {
  local COMP_WORDS=("${COMP_WORDS[@]}") COMP_CWORD=$COMP_CWORD typed=${COMP_LINE:0:COMP_POINT} word
  word=${typed##*[[:space:]]}
  if [[ $word == *:* && $COMP_WORDBREAKS == *:* ]]; then
    read -ra COMP_WORDS <<<"$typed"
    COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
    _woodlot_completion "$@"
    COMPREPLY=("${COMPREPLY[@]#"${word%:*}:"}")
  else
    _woodlot_completion "$@"
  fi
}
complete -o nosort -F _woodlot_names woodlot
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

    completion = completion_class(context.find_root().command, {}, "woodlot", "_WOODLOT_COMPLETE")
    code = _FUNCTIONS[shell] + completion.source()
    if shell == "bash":
        code += _BASH_COLON_COMPLETION
    click.echo(code)


@command()
@optional_name
def cd(name: str | None) -> None:
    """Change to a feature's worktree. Needs `woodlot shell-init`."""
    raise BadInput(
        "`woodlot cd` needs a shell function, and this shell has not loaded it",
        hint='add `eval "$(woodlot shell-init)"` to your shell\'s start-up file'
        "; for fish, `woodlot shell-init fish | source`",
    )
