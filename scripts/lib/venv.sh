# shellcheck shell=bash
# Python environments in the cache folder, one for each file in tests/requirements.

# venv NAME: makes the environment if its requirements changed, and prints its folder.
venv() {
  local folder wanted
  folder=$CACHE/venv-$1
  wanted=$(cat "$ROOT/tests/requirements/common.txt" "$ROOT/tests/requirements/$1.txt" | digest)
  venv_is_current "$folder" "$wanted" || with_lock "$folder.lock" fill_venv "$1" "$folder" "$wanted" >&2 || return
  echo "$folder"
}

venv_is_current() { [ -x "$1/bin/python" ] && [ "$(cat "$1/.requirements" 2>/dev/null)" = "$2" ]; }

fill_venv() {
  ! venv_is_current "$2" "$3" || return 0
  require missing_python
  say "Installing tests/requirements/$1.txt into $2"
  { [ -x "$2/bin/python" ] || "${PYTHON:-python3}" -m venv --clear "$2"; } &&
    "$2/bin/python" -m pip install --quiet --no-compile --requirement "$ROOT/tests/requirements/$1.txt" &&
    echo "$3" >"$2/.requirements"
}
