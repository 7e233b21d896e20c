# Starts Python with the probe on its path, even if the check has set PYTHONPATH.

case ${PYTHONPATH:-} in
  "$WOODLOT_PROBE/python"*) ;;
  *) export PYTHONPATH="$WOODLOT_PROBE/python${PYTHONPATH:+:$PYTHONPATH}" ;;
esac
exec "$real" "$@"
