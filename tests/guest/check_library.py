"""Checks what a built library, ELF or Mach-O, exports and imports. Exits with 1 if it finds a problem.

Run it with the Python that `tests/guest/fetch lief` prints.
"""

import argparse
import re
import sys
from collections.abc import Iterator
from pathlib import Path

import lief

NATIVES = Path(__file__).resolve().parents[2] / "jvm/shim/src/main/java/firesteel/shim/Natives.java"

DENIED_IMPORTS = {
    "changes signal state": "sigaction signal bsd_signal sysv_signal sigset sigvec sigignore sighold "
    "sigrelse siginterrupt sigprocmask pthread_sigmask sigblock sigsetmask sigaltstack sigwait sigsuspend "
    "signalfd alarm setitimer timer_create",
    "changes the floating-point mode": "fesetenv fesetround feenableexcept fedisableexcept feholdexcept "
    "feupdateenv fesetmode",
    "changes process state": "chdir fchdir chroot umask setenv putenv unsetenv setlocale setrlimit mallopt "
    "malloc_zone_register",
    "starts a thread or process": "pthread_create pthread_atfork fork vfork posix_spawn posix_spawnp system",
    "ends the process": "exit quick_exit",
}
ALLOWED_LIBRARIES = re.compile(
    r"(libc|libm|libdl|libpthread|librt|libutil|libgcc_s|ld-linux-[\w-]+)\.so\.\d+"
    r"|/usr/lib/(libSystem\.B|libiconv\.2)\.dylib|/System/Library/Frameworks/CoreFoundation\.framework/.*"
)


def version(text: str) -> tuple[int, ...]:
    return tuple(int(part) for part in text.split("."))


def symbol_problems(exports: set[str], imports: set[str], libraries: list[str]) -> Iterator[str]:
    methods = re.findall(r"\bnative \S+ (\w+)\(", NATIVES.read_text())
    entry_points = {f"Java_firesteel_shim_Natives_{name}" for name in methods}
    yield from (f"exports {name}" for name in sorted(exports - entry_points))
    yield from (f"lacks {name}" for name in sorted(entry_points - exports))
    # Systems have variants such as __sigaction, setrlimit64 and sigaltstack$UNIX2003.
    plain = {re.sub(r"^_+|64$|\$.*", "", name) for name in imports}
    for reason, names in DENIED_IMPORTS.items():
        yield from (f"imports {name}, which {reason}" for name in names.split() if name in plain)
    yield from (f"needs {name}" for name in libraries if not ALLOWED_LIBRARIES.fullmatch(name))


def elf_problems(library: lief.ELF.Binary, glibc: str | None) -> Iterator[str]:
    symbols = [symbol for symbol in library.dynamic_symbols if symbol.binding != symbol.BINDING.LOCAL]
    exports = {str(symbol.name) for symbol in symbols if symbol.shndx != 0}
    imports = {str(symbol.name) for symbol in symbols if symbol.shndx == 0}
    yield from symbol_problems(exports, imports, [str(name) for name in library.libraries])
    if any(
        re.search("TPOFF|TPREL", item.type.name.replace("DTP", "")) for item in library.dynamic_relocations
    ):
        yield "uses initial-exec TLS"
    stack = library.get(lief.ELF.Segment.TYPE.GNU_STACK)
    if stack is None or stack.has(lief.ELF.Segment.FLAGS.X):
        yield "asks for an executable stack"
    for requirement in library.symbols_version_requirement:
        for needed in requirement.get_auxiliary_symbols():
            name = str(needed.name)
            number = re.fullmatch(r"GLIBC_([\d.]+)", name)
            if glibc and name.startswith("GLIBC_") and (not number or version(number[1]) > version(glibc)):
                yield f"needs {name}"


def macho_problems(library: lief.MachO.Binary, macos: str | None) -> Iterator[str]:
    exports = {str(symbol.name).removeprefix("_") for symbol in library.exported_symbols}
    imports = {str(symbol.name).removeprefix("_") for symbol in library.imported_symbols}
    own_name = lief.MachO.LoadCommand.TYPE.ID_DYLIB
    yield from symbol_problems(
        exports, imports, [item.name for item in library.libraries if item.command != own_name]
    )
    if not library.has_code_signature:
        yield "has no signature, which Apple silicon requires"
    needed = library.build_version.minos[:2] if library.build_version else None
    if macos and (needed is None or tuple(needed) > version(macos)):
        yield f"needs macOS {'.'.join(map(str, needed or '?'))}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--glibc", help="the oldest glibc that must do, such as 2.17")
    parser.add_argument("--macos", help="the oldest macOS that must do, such as 11.0")
    parser.add_argument("libraries", nargs="+")
    arguments = parser.parse_args()
    status = 0
    for path in arguments.libraries:
        library = lief.parse(path)
        if isinstance(library, lief.ELF.Binary):
            problems = list(elf_problems(library, arguments.glibc))
        elif isinstance(library, lief.MachO.Binary):
            problems = list(macho_problems(library, arguments.macos))
        else:
            problems = ["is not an ELF or Mach-O library"]
        for line in problems or ["ok"]:
            print(f"{path}: {line}")
        status |= bool(problems)
    return status


if __name__ == "__main__":
    sys.exit(main())
