"""Runs stock Spark and Firesteel side by side, checks that their results agree and prints ratios."""

import argparse
import os
import platform
import sys
from collections.abc import Callable, Iterator, Sequence

import pyspark

from bench import datasets
from bench.harness import ENGINES, compare
from bench.job import Job, Work

LINEITEM_WORK = (
    Work("all-columns", "SELECT * FROM lineitem", discard=True),
    Work("selective", "SELECT * FROM lineitem WHERE l_partkey = 12345"),
)
TRAINING_SETS = ("embeddings", "wide-tall")
TRAINING_HEAP_MB = 4096
SCAN_WORK = (*(work.name for work in LINEITEM_WORK), *TRAINING_SETS)
TPCH_QUERIES = tuple(str(number) for number in range(1, 23))


def scan_jobs(args: argparse.Namespace) -> Iterator[Job]:
    if works := [work for work in LINEITEM_WORK if work.name in args.work]:
        tables = {"lineitem": datasets.tpch(args.scale, regenerate=args.regenerate)["lineitem"]}
        yield Job(works, tables, tables, args.repeats, equal_memory(args.memory), settings(args))
    for name in TRAINING_SETS:
        if name in args.work:
            folder = datasets.training_set(name, args.training_scale, regenerate=args.regenerate)
            work = Work(name, datasets.training_query(), expected=datasets.training_answer(folder))
            # The question is whether it finishes at all, so it runs once, cold.
            yield Job(
                [work], {"t": folder}, None, 1, dict.fromkeys(ENGINES, TRAINING_HEAP_MB), settings(args)
            )


def tpch_jobs(args: argparse.Namespace) -> Iterator[Job]:
    works = [Work(f"q{number}", datasets.tpch_query(int(number), args.scale)) for number in args.queries]
    tables = datasets.tpch(args.scale, regenerate=args.regenerate)
    warm_up = datasets.tpch(min(args.scale, 1))
    chosen = {"spark.sql.shuffle.partitions": str(4 * args.cores)} | settings(args)
    yield Job(works, tables, warm_up, args.repeats, equal_memory(args.memory), chosen)


def equal_memory(gigabytes: float) -> dict[str, int]:
    """Firesteel's default budget is half its heap, so two thirds as heap gives the same total."""
    total = int(gigabytes * 1024)
    return {"spark": total, "firesteel": total * 2 // 3}


def settings(args: argparse.Namespace) -> dict[str, str]:
    return {"spark.master": f"local[{args.cores}]"} | dict(args.conf)


def subset_of(choices: Sequence[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        chosen = list(dict.fromkeys(text.split(",")))
        if unknown := [item for item in chosen if item not in choices]:
            raise argparse.ArgumentTypeError(f"'{unknown[0]}' is not one of {', '.join(choices)}")
        return chosen

    return parse


def setting(text: str) -> tuple[str, str]:
    key, value = text.split("=", 1)
    return key, value


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench [--spark LINE]", description=__doc__)
    suites = parser.add_subparsers(required=True)
    style = argparse.ArgumentDefaultsHelpFormatter

    scan = suites.add_parser("scan", help="Parquet scans", formatter_class=style)
    scan.set_defaults(jobs=scan_jobs, repeats=3)
    scan.add_argument("--work", type=subset_of(SCAN_WORK), default=",".join(SCAN_WORK), help="what to run")
    scan.add_argument("--training-scale", type=float, default=1, help="multiplies the training sets' rows")

    tpch = suites.add_parser("tpch", help="the 22 TPC-H queries", formatter_class=style)
    tpch.set_defaults(jobs=tpch_jobs, repeats=1)
    tpch.add_argument("--queries", type=subset_of(TPCH_QUERIES), default=TPCH_QUERIES, help="such as 1,6,18")

    for suite in (scan, tpch):
        add = suite.add_argument
        add("--scale", type=float, default=10, help="TPC-H scale factor")
        add("--engines", type=subset_of(ENGINES), default=",".join(ENGINES), help="in the order to run them")
        add("--repeats", type=int, help="timed runs of each work")
        add("--cores", type=int, default=2, help="task threads")
        add("--memory", type=float, default=12, metavar="GB", help="heap plus native budget")
        add("--conf", type=setting, action="append", default=[], metavar="KEY=VALUE", help="for both engines")
        add("--regenerate", action="store_true", help="write the data again")

    args = parser.parse_args()
    if min(args.scale, args.repeats, args.cores, args.memory) <= 0:
        parser.error("--scale, --repeats, --cores and --memory must be positive")
    return args


def main() -> int:
    args = parse_arguments()
    print(
        f"Spark {pyspark.__version__}, scale factor {args.scale:g}, {args.cores} of {os.cpu_count()} cores, "
        f"{platform.system()} {platform.machine()}, load average {os.getloadavg()[0]:.1f}",
        flush=True,
    )
    outcomes = [compare(job, args.engines) for job in args.jobs(args)]
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
