# shellcheck shell=bash
# Runs checks to the end even if one fails, so that one run shows every fault.

STEP_SUMMARY=
STEP_STATUS=0

# step TITLE COMMAND...: `set -e` has no effect inside the command, so its last status must tell.
step() {
  local title=$1 start=$SECONDS outcome=passed
  shift
  say "$title"
  "$@" || outcome=FAILED STEP_STATUS=1
  STEP_SUMMARY+=$(printf '\n  %s %4d s  %s' "$outcome" $((SECONDS - start)) "$title")
}

finish_steps() {
  say "Summary$STEP_SUMMARY"
  exit "$STEP_STATUS"
}

# start_steps_aside FUNCTION ARGUMENT...: runs a function's steps in the background, and holds their output.
start_steps_aside() {
  ASIDE_LOG=$(mktemp)
  # A process group of their own, so that they can be ended together, and ignore no signal.
  set -m
  (
    STEP_SUMMARY='' STEP_STATUS=0
    "$@"
    finish_steps
  ) </dev/null >"$ASIDE_LOG" 2>&1 &
  ASIDE_ID=$!
  set +m
  trap 'kill -- "-$ASIDE_ID" 2>/dev/null || true; rm -f "$ASIDE_LOG"' EXIT
}

await_steps_aside() {
  local status=0
  wait "$ASIDE_ID" || status=$?
  cat "$ASIDE_LOG"
  rm -f "$ASIDE_LOG"
  trap - EXIT
  return "$status"
}
