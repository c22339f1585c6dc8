"""Runs a job on DuckDB, the mark of what the hardware allows. Its types differ, so no rows are kept."""

import resource
import time

from bench.engines import Engine
from bench.job import Job, Measurement, Report, peak_resident_bytes


def run(job: Job, engine: Engine) -> Report:
    import duckdb

    database = duckdb.connect(config={"threads": job.cores, "memory_limit": f"{engine.memory_mb}MiB"})

    def measure(tables: dict[str, str], repeats: int) -> dict[str, Measurement]:
        for name, path in tables.items():
            database.read_parquet(path).create_view(name, replace=True)
        return {work.name: Measurement([seconds(work.sql) for _ in range(repeats)]) for work in job.works}

    def seconds(sql: str) -> float:
        start = time.perf_counter()
        database.execute(sql).fetchall()
        return time.perf_counter() - start

    measure(job.warm_up_tables or job.tables, 1)
    return Report(measure(job.tables, job.repeats), peak_resident_bytes(resource.RUSAGE_SELF))
