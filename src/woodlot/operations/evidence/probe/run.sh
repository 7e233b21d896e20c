# Runs the project's check so that its test runners report to the folder `out` beside this script.
#
# The check may be any command, so each runner is reached through the environment: Python and Node.js load a module
# as they start, and `wrappers` has a script for each program that needs other flags. Nothing is installed.
#
# woodlot puts these beside it:
#   check.sh      the validation command
#   files         the source files whose lines are to be followed, one to a line
#   only          if it exists, the names of the only tests to run, one to a line
#   only-pattern  the same, as a regular expression
#   reports.sh    sets the arguments to the reports that the settings name, which are copied to `out`

WOODLOT_PROBE=$(cd "$(dirname "$0")" && pwd -P)
export WOODLOT_PROBE
rm -rf "$WOODLOT_PROBE/out" "$WOODLOT_PROBE/bin"
mkdir "$WOODLOT_PROBE/out" "$WOODLOT_PROBE/bin"
root=$(pwd -P)
printf '%s' "$root" >"$WOODLOT_PROBE/out/root"

# Puts a program of this name first on PATH, which calls a wrapper with the real program and the arguments.
wrap() {
  real=$(command -v "$1") || return 0
  printf '%s' "$real" >"$WOODLOT_PROBE/bin/$1.real"
  {
    printf '#!/bin/sh\nWOODLOT_PROBE=${0%%/bin/*}\nreal=$(cat "$0.real")\n'
    printf 'eval "${WOODLOT_EXPORT_LOADER:-}"\n' # on macOS, the shell has dropped the DYLD_ variables
    printf '. "$WOODLOT_PROBE/wrappers/%s.sh"\n' "$2"
  } >"$WOODLOT_PROBE/bin/$1"
  chmod +x "$WOODLOT_PROBE/bin/$1"
}

# A check often sets PYTHONPATH itself. A virtualenv of this throwaway checkout loads the probe all the same.
has_virtualenv=
for packages in .venv/lib/*/site-packages venv/lib/*/site-packages */.venv/lib/*/site-packages; do
  case $(cd "$packages" 2>/dev/null && pwd -P) in "$root"/*)
    printf '%s\nimport woodlot_probe\n' "$WOODLOT_PROBE/python" >"$packages/woodlot_probe.pth"
    has_virtualenv=yes
    ;;
  esac
done
if [ -z "$has_virtualenv" ]; then
  for program in python python3 pytest; do wrap "$program" python; done
fi
wrap node node
wrap go go
wrap cargo cargo

export PATH="$WOODLOT_PROBE/bin:$PATH"
export PYTHONPATH="$WOODLOT_PROBE/python${PYTHONPATH:+:$PYTHONPATH}"
sh "$WOODLOT_PROBE/check.sh"
code=$?

. "$WOODLOT_PROBE/reports.sh"
number=0
for report in "$@"; do
  number=$((number + 1))
  [ -f "$report" ] && cp "$report" "$WOODLOT_PROBE/out/$number.report"
done
exit "$code"
