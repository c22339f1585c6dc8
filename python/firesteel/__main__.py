"""The `firesteel` command, which runs the command line of a bundled jar."""

import os
import shutil
import sys

from firesteel._jars import bundled_jars, jar_path

USAGE = """\
Usage: firesteel doctor                                check that Firesteel works on this machine
       firesteel inspect [--verify] [--json] PATH...   describe local Parquet files as one data set
       firesteel jar                                   print the jar for the installed PySpark"""


def main() -> int:
    arguments = sys.argv[1:]
    try:
        if arguments == ["jar"]:
            print(jar_path())
            return 0
        if arguments[:1] in (["doctor"], ["inspect"]):
            # These need no Spark, so any of the jars will do.
            java, jar = _java(), max(bundled_jars().values())
            os.execv(java, [java, "-jar", str(jar), *arguments])
    except RuntimeError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    wants_help = arguments in (["-h"], ["--help"])
    print(USAGE, file=sys.stdout if wants_help else sys.stderr)
    return 0 if wants_help else 2


def _java() -> str:
    home = os.environ.get("JAVA_HOME")
    java = (home and shutil.which("java", path=os.path.join(home, "bin"))) or shutil.which("java")
    if not java:
        raise RuntimeError("Java was not found. Install it, or set JAVA_HOME.")
    return java


if __name__ == "__main__":
    sys.exit(main())
