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
