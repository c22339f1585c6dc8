# shellcheck shell=bash
# shellcheck disable=SC2034  # the scripts that source this file use the variables
# Paths, names and small helpers that all scripts share.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
CACHE=${FIRESTEEL_CACHE:-$HOME/.cache/firesteel}
SPARK_LINES="4.1 3.5 4.3 4.0 4.2"
# The other lines differ little from a neighbour, and only `scripts/test --full` runs them.
QUICK_LINES="4.1 3.5 4.3"
DEFAULT_LINE=4.1
VERSION=$(sed -n 's/^version = "\(.*\)"$/\1/p' "$ROOT/Cargo.toml" | head -n 1)

case ${CARGO_TARGET_DIR:-} in
  '') CARGO_TARGET_DIR=$ROOT/target ;;
  /*) ;;
  *) CARGO_TARGET_DIR=$PWD/$CARGO_TARGET_DIR ;;
esac
export CARGO_TARGET_DIR

say() { printf '==> %s\n' "$*" >&2; }

die() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

# Prints the comment at the top of the running script.
usage() { sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0"; }

check_line() {
  local line
  for line in $SPARK_LINES; do
    [ "$line" != "$1" ] || return 0
  done
  die "unknown Spark line '$1': choose one of $SPARK_LINES"
}

jar_name() {
  local scala=2.13
  [ "$1" != 3.5 ] || scala=2.12
  echo "firesteel-spark$1_$scala-$VERSION.jar"
}

SHA256=(shasum -a 256)
! command -v sha256sum >/dev/null || SHA256=(sha256sum)
digest() { "${SHA256[@]}" -; }

cargo_in_root() { (cd "$ROOT" && cargo "$@"); }

# The whole workspace is selected so that dependencies get the same features as in the library's build.
build_data_tools() { cargo_in_root build --release --workspace --bins; }

# Maven is short-lived, so the optimizing compiler and a concurrent collector only cost time.
maven() {
  MAVEN_OPTS="-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xss8m -Djansi.noreset=true ${MAVEN_OPTS:-}" \
    mvn --batch-mode --no-transfer-progress "$@"
}

# with_lock FOLDER COMMAND...: runs the command while no other script holds the same lock.
with_lock() (
  lock=$1
  shift
  mkdir -p "$(dirname "$lock")"
  announced=
  # A symbolic link is made atomically, together with its content: the holder's process id.
  until ln -s $$ "$lock" 2>/dev/null; do
    holder=$(readlink "$lock") || {
      [ -w "$(dirname "$lock")" ] && [ ! -e "$lock" ] || die "cannot create the lock $lock"
      continue
    }
    if ! kill -0 "$holder" 2>/dev/null; then
      rm -f "$lock"
      continue
    fi
    [ -n "$announced" ] || say "Waiting for process $holder, which holds $lock"
    announced=yes
    sleep 1
  done
  trap 'rm -f "$lock"' EXIT
  "$@"
)

# Maven runs share their output folders, so they take turns.
with_maven_lock() { with_lock "$ROOT/jvm/target/.lock" "$@"; }
