# Has `cargo test` run every test and name each, and keeps what it prints.

case " $* " in
  " test "* | " +"*" test "*) ;;
  *) exec "$real" "$@" ;;
esac
report=$WOODLOT_PROBE/out/$$.cargo-test

has_added_flag=
for argument in "$@"; do
  shift
  case $argument in
    -q | --quiet | --no-fail-fast | --nocapture) ;;
    *) set -- "$@" "$argument" ;;
  esac
  if [ "$argument" = test ] && [ -z "$has_added_flag" ]; then
    set -- "$@" --no-fail-fast
    has_added_flag=yes
  fi
done

if [ -f "$WOODLOT_PROBE/only" ]; then
  case " $* " in *" -- "*) ;; *) set -- "$@" -- ;; esac
  while read -r name; do set -- "$@" "$name"; done <"$WOODLOT_PROBE/only"
fi

CARGO_TERM_COLOR=never CARGO_TERM_QUIET=false "$real" "$@" >"$report" 2>&1
code=$?
cat "$report"
exit "$code"
