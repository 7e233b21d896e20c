# Starts Node.js with the probe loaded, even if the check has set NODE_OPTIONS.

case ${NODE_OPTIONS:-} in
  *"$WOODLOT_PROBE"*) ;;
  *)
    NODE_OPTIONS="${NODE_OPTIONS:-} --require \"$WOODLOT_PROBE/node/preload.cjs\""
    NODE_OPTIONS="$NODE_OPTIONS --test-reporter \"$WOODLOT_PROBE/node/test_reporter.cjs\""
    export NODE_OPTIONS="$NODE_OPTIONS --test-reporter-destination stdout"
    ;;
esac

# One reporter needs no destination, but now there are two.
case " $* " in
  *" --test-reporter-destination"*) ;;
  *" --test-reporter"[\ =]*) set -- --test-reporter-destination=stdout "$@" ;;
esac
case " $* " in
  *" --test "*) [ -f "$WOODLOT_PROBE/only" ] && set -- "--test-name-pattern=$(cat "$WOODLOT_PROBE/only-pattern")" "$@" ;;
esac
exec "$real" "$@"
