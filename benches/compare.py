"""Times tracemill beside its peers, and prints the tables of docs/performance.md."""

import argparse
import json
import math
import resource
import shutil
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import duckdb

ROOT = Path(__file__).resolve().parent.parent
TRACEMILL = ROOT / "target/release/tracemill"
PEERS = ROOT / "benches/peers"
Command = list[str | Path]


@dataclass
class Timing:
    cpu: float
    wall: float
    rss_mib: float
    answer: list[float] | None


@dataclass
class Workload:
    name: str
    scratch: Path

    @property
    def folder(self) -> Path:
        return self.scratch / self.name

    @property
    def output(self) -> Path:
        return self.scratch / "output"

    def generate(self) -> str:
        """Writes the input unless it is there, and says what it was made from."""
        note = self.scratch / f"{self.name}.origin"
        if not note.exists():
            shutil.rmtree(self.folder, ignore_errors=True)
            origin = subprocess.check_output(
                [ROOT / "target/release/tracemill-benches", self.name, self.folder], text=True
            )
            note.write_text(origin.strip() or "generated")
        return note.read_text()


def c_loop(workload: Workload) -> Command:
    libraries = Path(sysconfig.get_path("platlib")) / "darshan.libs"
    program = workload.scratch / "darshan_loop"
    library = next(libraries.glob("libdarshan-util-*"))
    subprocess.run(
        ["cc", "-O2", PEERS / "darshan_loop.c", library, f"-Wl,-rpath,{libraries}", "-o", program], check=True
    )
    listing = workload.scratch / "logs.txt"
    listing.write_text("".join(f"{path}\n" for path in sorted(workload.folder.rglob("*.darshan"))))
    return ["sh", "-c", 'exec "$0" < "$1"', program, listing]


def python_peer(script: str, *arguments: str) -> Callable[[Workload], Command]:
    return lambda workload: [sys.executable, PEERS / script, workload.folder, workload.output, *arguments]


@dataclass
class Contest:
    """A peer, and the job of ours that it is set against."""

    job: str
    peer: str
    command: Callable[[Workload], Command]


PYDARSHAN = [
    Contest("convert", "PyDarshan", python_peer("pydarshan_convert.py", "public")),
    Contest("convert", "PyDarshan's internals", python_peer("pydarshan_convert.py", "internals")),
]
CONTESTS = {
    "darshan-small": [*PYDARSHAN, Contest("convert", "C loop", c_loop)],
    "darshan-mixed": PYDARSHAN[1:],
    "darshan-wide": [Contest("scan", "C loop", c_loop)],
    "darshan-dxt": [Contest("scan", "C loop", c_loop)],
    "cube-dense": [Contest("scan", "pycubexr", python_peer("pycubexr_totals.py"))],
    "cube-deep": [Contest("scan", "pycubexr", python_peer("pycubexr_totals.py"))],
    "cube-huge": [],
    "tau-xml": [],
    "tau-text": [Contest("convert", "Hatchet", python_peer("hatchet_load.py"))],
    "ga": [
        Contest("convert", peer, python_peer("ga_convert.py", peer.lower()))
        for peer in ("pyarrow", "Polars", "DuckDB")
    ],
}

# What each format's peers print, as a query over our output.
ANSWERS = {
    "darshan": "select (select count(*) from darshan_posix), (select count(*) from darshan_dxt)",
    "cube": "select sum(inclusive), sum(exclusive) from cube_values join cube_metrics using (metric)"
    " where additive",
    "tau": "select count(distinct node) from tau_timers",
    "ga": "select count(*) from ga_events",
}


def run_once(command: Command, output: Path) -> Timing:
    """Measures through GNU time, since a child of Python would inherit this process's peak RSS."""
    shutil.rmtree(output, ignore_errors=True)
    usage = output.with_name("usage.txt")
    before, started = resource_seconds(), time.perf_counter()
    printed = subprocess.check_output(["time", "-f", "%M", "-o", usage, *command], text=True)
    wall, cpu = time.perf_counter() - started, resource_seconds() - before
    said = json.loads(printed) if printed.startswith("{") else {}
    return Timing(cpu - said.get("startup", 0), wall, int(usage.read_text()) / 1024, said.get("answer"))


def resource_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(commands: dict[str, Command], output: Path, runs: int) -> dict[str, Timing]:
    """Takes turns between the commands, so that a busy spell hits them all."""
    rounds = [{name: run_once(command, output) for name, command in commands.items()} for _ in range(runs)]

    def median(name: str) -> Timing:
        timings = [each[name] for each in rounds]
        cpu, wall = (
            statistics.median(getattr(timing, field) for timing in timings) for field in ("cpu", "wall")
        )
        return Timing(cpu, wall, max(timing.rss_mib for timing in timings), timings[0].answer)

    return {name: median(name) for name in commands}


def our_answer(workload: Workload, convert: Command) -> list[float]:
    run_once(convert, workload.output)
    database = duckdb.connect()
    for table in workload.output.glob("[a-z]*"):
        database.execute(f"create view {table.name} as from '{table}/*.parquet'")
    return list(database.execute(ANSWERS[workload.name.split("-")[0]]).fetchall()[0])


def row(*cells: object) -> str:
    return "| " + " | ".join(map(str, cells)) + " |"


def compare(workload: Workload, runs: int) -> Iterator[tuple[str, str]]:
    """Yields the rows of both tables, each with the table's key."""
    origin = workload.generate()
    convert: Command = [TRACEMILL, "convert", workload.folder, "-o", workload.output, "--quiet"]
    contests = CONTESTS[workload.name]
    commands: dict[str, Command] = {
        "scan": [TRACEMILL, "info", workload.folder, "--quiet", "--threads", "1"],
        "convert": [*convert, "--threads", "1"],
        "two threads": [*convert, "--threads", "2"],
        "256M": [*convert, "--threads", "2", "--memory", "256M"],
    }
    commands.update((contest.peer, contest.command(workload)) for contest in contests)
    expected = our_answer(workload, convert)
    timings = measure(commands, workload.output, runs)
    name = f"`{workload.name}`"
    for contest in contests:
        ours, peer = timings[contest.job], timings[contest.peer]
        pairs = zip(peer.answer or [], expected, strict=True)
        if not all(math.isclose(a, b, rel_tol=1e-6) for a, b in pairs):
            sys.exit(f"{workload.name}: {contest.peer} computed {peer.answer}, and tracemill {expected}")
        cpu = f"{ours.cpu:.2f}", f"{peer.cpu:.2f}", f"**{peer.cpu / ours.cpu:.1f}×**"
        yield "peers", row(name, contest.job, contest.peer, *cpu, round(ours.rss_mib), round(peer.rss_mib))
    one, two = timings["convert"].wall, timings["two threads"].wall
    wall = f"{one:.2f}", f"{two:.2f}", f"**{one / two:.2f}×**"
    yield "threads", row(name, origin, *wall, round(timings["256M"].rss_mib))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=list(CONTESTS), help=", ".join(CONTESTS))
    parser.add_argument("--runs", type=int, default=5, help="the median of this many is reported")
    parser.add_argument("--scratch", type=Path, default=Path(tempfile.gettempdir()) / "tracemill-benches")
    arguments = parser.parse_args()
    arguments.scratch.mkdir(parents=True, exist_ok=True)
    tables = {
        "peers": [
            "| Workload | Job | Peer | Our CPU s | Peer CPU s | Less CPU | Our MiB | Peer MiB |",
            "|---|---|---|--:|--:|--:|--:|--:|",
        ],
        "threads": [
            "| Workload | Made from | 1 thread, s | 2 threads, s | Faster | MiB at `--memory 256M` |",
            "|---|---|--:|--:|--:|--:|",
        ],
    }
    for name in arguments.workloads:
        for table, line in compare(Workload(name, arguments.scratch), arguments.runs):
            print(line, file=sys.stderr)
            tables[table].append(line)
    print("\n\n".join("\n".join(rows) for rows in tables.values()))


if __name__ == "__main__":
    main()
