# shellcheck shell=bash
# Names every missing prerequisite at once, each with a way to install it.

install_hint() {
  if [ "$(uname -s)" = Darwin ]; then echo "$2"; else echo "$1 (Debian, Ubuntu)"; fi
}

java_tool() {
  if [ -n "${JAVA_HOME:-}" ]; then echo "$JAVA_HOME/bin/$1"; else echo "$1"; fi
}

# version_at_least FOUND NEEDED compares the first two numbers.
version_at_least() {
  echo "$1 $2" | awk '{ split($1, f, "."); split($2, n, ".")
    exit !(f[1] + 0 > n[1] + 0 || (f[1] + 0 == n[1] + 0 && f[2] + 0 >= n[2] + 0)) }'
}

missing_build_tools() {
  local needed found
  needed=$(sed -n 's/^rust-version = "\(.*\)"$/\1/p' "$ROOT/Cargo.toml")
  found=$(cargo --version 2>/dev/null | awk '{ print $2 }') || true
  if [ -z "$found" ]; then
    echo "  Rust $needed or later: install it from https://rustup.rs"
  elif ! version_at_least "$found" "$needed"; then
    echo "  Rust $needed or later (found $found): rustup update stable"
  fi
  ${CC:-cc} --version >/dev/null 2>&1 ||
    echo "  a C compiler: $(install_hint 'sudo apt-get install build-essential' 'xcode-select --install')"
  found=$("$(java_tool javac)" -J-Xint -version 2>&1 | awk '$1 == "javac" { print $2 }') || true
  if [ -z "$found" ] || ! version_at_least "$found" 17; then
    echo "  a JDK, 17 or later${found:+ (found $found)}:" \
      "$(install_hint 'sudo apt-get install default-jdk-headless' 'brew install --cask temurin@17')"
  fi
  command -v mvn >/dev/null ||
    echo "  Maven: $(install_hint 'sudo apt-get install maven' 'brew install maven')"
}

missing_python() {
  "${PYTHON:-python3}" -c 'import ensurepip, sys, venv; sys.exit(sys.version_info < (3, 11))' 2>/dev/null ||
    echo "  Python 3.11 or later, with venv:" \
      "$(install_hint 'sudo apt-get install python3-venv' 'brew install python')"
}

# require CHECK...: stops if any of the missing_* functions above has something to say.
require() {
  local check missing
  missing=$(for check in "$@"; do "$check"; done)
  [ -z "$missing" ] || die "please install what is missing, then run this again:
$missing"
}
