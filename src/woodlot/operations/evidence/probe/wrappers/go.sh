# Has `go test` write its JSON report and a coverage profile.

[ "${1:-}" = test ] || exec "$real" "$@"
report=$WOODLOT_PROBE/out/$$

own_profile=$(printf '%s\n' " $*" | sed -n 's/.* --*coverprofile[= ]\([^ ]*\).*/\1/p')
set -- "$@" -json -count=1 -failfast=false
if grep -q '\.go$' "$WOODLOT_PROBE/files"; then
  set -- "$@" "-coverprofile=$report.go-cover" -coverpkg=./...
fi
if [ -f "$WOODLOT_PROBE/only" ]; then
  set -- "$@" "-run=^($(cat "$WOODLOT_PROBE/only-pattern"))\$"
fi

# The reports name packages by their import paths.
"$real" list -m -f '{{.Path}} {{.Dir}}' >"$report.go-modules" 2>/dev/null
"$real" "$@" >"$report.go-test"
code=$?
# A later step of the check may read the profile that it asked for.
[ -n "$own_profile" ] && [ -f "$report.go-cover" ] && cp "$report.go-cover" "$own_profile"
grep '"Action":"build-output"' "$report.go-test"
exit "$code"
