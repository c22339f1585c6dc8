# shellcheck shell=bash
# Builds this machine's native library, and lays it out as it is in the jar.

NATIVE_ROOT=$ROOT/jvm/target/native
NATIVE_DIR=$NATIVE_ROOT/firesteel/native

staged_library() {
  case "$(uname -s) $(uname -m)" in
    'Linux x86_64') echo "$NATIVE_DIR/linux-x86_64/libfiresteel.so" ;;
    'Linux aarch64') echo "$NATIVE_DIR/linux-aarch64/libfiresteel.so" ;;
    'Darwin arm64') echo "$NATIVE_DIR/macos-aarch64/libfiresteel.dylib" ;;
    *) die "Firesteel builds on Linux (x86_64, aarch64) and macOS (arm64), not on $(uname -sm)" ;;
  esac
}

build_library() {
  local staged
  staged=$(staged_library)
  [ -f "$CARGO_TARGET_DIR/release/${staged##*/}" ] ||
    say "Compiling the native library. The first build takes several minutes; later ones, seconds."
  cargo_in_root build --release
}

stage_library() {
  local staged built
  staged=$(staged_library)
  built=$CARGO_TARGET_DIR/release/${staged##*/}
  ! cmp -s "$built" "$staged" || return 0
  mkdir -p "${staged%/*}"
  cp "$built" "$NATIVE_ROOT/.draft"
  mv -f "$NATIVE_ROOT/.draft" "$staged"
}
