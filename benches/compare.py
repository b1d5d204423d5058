"""Times tracemill beside its peers, and prints the tables of docs/performance.md."""

import argparse
import csv
import math
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import duckdb
from projection import project
from timing import Command, Timing, measure, run_once
from workloads import ANSWERS, CONTESTS, PROGRAMS, ROOT, Workload

ARCHIVE = "darshan-archive"
BUDGET = "--memory", "256M"
HEADS = {
    "peers": "Workload | Job | Peer | CPU s | Peer's | Less CPU | Wall s | Peer's | MiB | Peer's",
    "floors": "Workload | Job | Floor | CPU s | Floor's | Times the floor",
    "threads": "Workload | Made from | 1 thread, s | 2 threads, s | Faster | MiB | MiB on 64 threads"
    " | A tenth: times less CPU | MiB",
    "sizes": "Writer of `ga` | MB for the same columns",
    "archive": "Logs | Wall s | MiB | Most files of a table | Rerun, s | Part of the first run"
    " | Reading a table, s | One job of it, s",
    "cores": "Workload | Job | Threads | Projected speed-up | Projected s | CPU s | On 1 thread",
    "memory": "Workload | Job | MiB",
}
PROJECTED = [
    *(("darshan-small", job, 32) for job in ("convert", "convert by month", "convert by day")),
    *((name, "convert", 32) for name in ("darshan-dxt", "ga", "tau-xml", "cube-dense", "otf2")),
    *((name, "top", 32) for name in ("cube-many", "tau-xml", "otf2")),
    *(("darshan-small", job, 32) for job in ("darshan parse", "diagnose")),
    *((name, "convert", 128) for name in ("darshan-small", "darshan-dxt")),
]
BOUNDED = [
    *(("darshan-archive", job) for job in ("top", "darshan jobs", "diagnose")),
    *(("darshan-small", job) for job in ("darshan parse", "darshan reduce")),
    *(("cube-many", job) for job in ("profile", "tree", "export")),
    *(("otf2", job) for job in ("otf2 waits", "otf2 timeline", "chrome")),
    *(("otf2-wide", job) for job in ("convert", "top")),
]
Rows = Iterator[tuple[str, list[object]]]


def converted(workload: Workload, command: Command) -> tuple[Timing, duckdb.DuckDBPyConnection]:
    timing, database = run_once(command, workload.output), duckdb.connect()
    for table in workload.output.glob("[a-z]*"):
        database.execute(f"create view {table.name} as from '{table}/*.parquet'")
    return timing, database


def digest(database: duckdb.DuckDBPyConnection) -> dict[str, object]:
    tables = [name for (name,) in database.execute("show tables").fetchall()]
    return {
        name: database.execute(f"select count(*), sum(hash(t)) from {name} t").fetchall() for name in tables
    }


def check_answer(who: str, found: list[float] | None, expected: list[float]) -> None:
    if not all(math.isclose(a, b, rel_tol=1e-6) for a, b in zip(found or [], expected, strict=True)):
        sys.exit(f"{who} computed {found}, and our dataset holds {expected}")


def check_ga(workload: Workload, database: duckdb.DuckDBPyConnection, expected: list[float]) -> Rows:
    groups = list(csv.DictReader(subprocess.check_output(workload.job("ga stats"), text=True).splitlines()))
    check_answer(
        "ga stats", [sum(int(row[name]) for row in groups) for name in ("events", "total_us")], expected
    )
    sizes = f"""select sum(total_compressed_size)
    from parquet_metadata('{workload.output}/ga_events/*.parquet')
    where path_in_schema not in ('source_id', 'seq', 'op_name')"""
    yield "sizes", ["tracemill", round(database.execute(sizes).fetchall()[0][0] / 1e6)]


def compare(workload: Workload, runs: int) -> Rows:
    origin, name, contests = workload.generate(), f"`{workload.name}`", CONTESTS[workload.name]
    _, database = converted(workload, workload.job("convert"))
    rows, expected = (
        digest(database),
        list(database.execute(ANSWERS[workload.name.split("-")[0]]).fetchall()[0]),
    )
    if workload.name == "ga":
        yield from check_ga(workload, database, expected)
    crowded, database = converted(workload, workload.job("convert", 64))
    if digest(database) != rows:
        sys.exit(f"{workload.name}: 64 threads give other rows")

    commands = {job: workload.job(job) for job in ["convert", *(contest.job for contest in contests)]}
    commands["two"] = workload.job("convert", 2, *BUDGET)
    if workload.name != "cube-deep":
        tenth = Workload(workload.name, workload.scratch, is_tenth=True)
        tenth.generate()
        commands["tenth"] = tenth.job("convert", 2, *BUDGET)
    commands.update((f"{contest.job} {contest.peer}", contest.command(workload)) for contest in contests)
    timings = measure(commands, workload.output, runs)
    for contest in contests:
        ours, peer = timings[contest.job], timings[f"{contest.job} {contest.peer}"]
        head = [name, contest.job, contest.peer, ours.cpu, peer.cpu]
        if contest.is_floor:
            yield "floors", [*head, ours.cpu / peer.cpu]
            continue
        check_answer(f"{workload.name}: {contest.peer}", peer.answer, expected)
        yield (
            "peers",
            [
                *head,
                f"**{peer.cpu / ours.cpu:.1f}×**",
                ours.wall,
                peer.wall,
                round(ours.rss_mib),
                round(peer.rss_mib),
            ],
        )
        if (workload.name, contest.job) == ("ga", "convert"):
            yield "sizes", [contest.peer, round(peer.output_bytes / 1e6)]
    one, two, small = timings["convert"], timings["two"], timings.get("tenth")
    growth = [two.cpu / small.cpu, round(small.rss_mib)] if small else ["", ""]
    yield (
        "threads",
        [
            name,
            origin,
            one.wall,
            two.wall,
            one.wall / two.wall,
            round(two.rss_mib),
            round(crowded.rss_mib),
            *growth,
        ],
    )


def wall_time(command: Command) -> float:
    started = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started


def rerun_archive(workload: Workload) -> Rows:
    workload.generate()
    command, added = workload.job("convert", 2, *BUDGET), workload.folder / "added.darshan"
    added.unlink(missing_ok=True)
    first, database = converted(workload, command)
    files = max(len(list(table.iterdir())) for table in workload.output.glob("[a-z]*"))
    shutil.copy(ROOT / "samples/darshan/runtime/dxt-threads.darshan", added)
    again = wall_time(command)
    logs = database.execute("select count(*) from darshan_jobs").fetchall()[0][0]
    check_answer("the generator", [200_001], [logs])
    reading: Command = [
        PROGRAMS / "tracemill",
        "cat",
        "darshan_posix",
        workload.output,
        "--as",
        "arrow",
        "--quiet",
    ]
    whole, one_job = (wall_time([*reading, *selection]) for selection in ([], ["--job", "123456"]))
    part = f"{again / first.wall:.1%}"
    yield "archive", [f"{logs - 1:,}", first.wall, round(first.rss_mib), files, again, part, whole, one_job]


def project_cores(scratch: Path, runs: int) -> Rows:
    for name, job, threads in PROJECTED:
        workload = Workload(name, scratch)
        workload.generate()
        alone = run_once(workload.job(job), workload.output, keeps_output=False)
        found = project(workload.job(job, threads), workload.output, runs)
        speed_up = f"{found.cpu / found.seconds:.0f}"
        yield "cores", [f"`{name}`", job, threads, speed_up, found.seconds, found.cpu, alone.cpu]


def weigh_analyses(scratch: Path, runs: int) -> Rows:
    for name, job in BOUNDED:
        workload = Workload(name, scratch)
        workload.generate()
        command = workload.job(job, 2, *BUDGET)
        peak = max(run_once(command, workload.output, keeps_output=False).rss_mib for _ in range(runs))
        yield "memory", [f"`{name}`", job, round(peak)]


def rows_of(name: str, scratch: Path, runs: int) -> Rows:
    if name in SURVEYS:
        return SURVEYS[name](scratch, runs)
    workload = Workload(name, scratch)
    return rerun_archive(workload) if name == ARCHIVE else compare(workload, runs)


SURVEYS = {"cores": project_cores, "memory": weigh_analyses}


def main() -> None:
    parser, names = argparse.ArgumentParser(description=__doc__), [*CONTESTS, ARCHIVE, *SURVEYS]
    parser.add_argument("workloads", nargs="*", default=names, help=", ".join(names))
    parser.add_argument("--runs", type=int, default=5, help="the median of this many is reported")
    parser.add_argument("--scratch", type=Path, default=Path(tempfile.gettempdir()) / "tracemill-benches")
    arguments = parser.parse_args()
    arguments.scratch.mkdir(parents=True, exist_ok=True)
    tables = {key: [f"| {head} |", "|---" * (1 + head.count("|")) + "|"] for key, head in HEADS.items()}
    for name in arguments.workloads:
        for table, cells in rows_of(name, arguments.scratch, arguments.runs):
            texts = (f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells)
            tables[table].append(f"| {' | '.join(texts)} |")
            print(tables[table][-1], file=sys.stderr)
    print("\n\n".join("\n".join(rows) for rows in tables.values() if len(rows) > 2))


if __name__ == "__main__":
    main()
