"""The workloads, and who runs against us on each."""

import os
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from timing import Command

ROOT = Path(__file__).resolve().parent.parent
PROGRAMS = Path(os.environ.get("TRACEMILL_PROGRAMS", ROOT / "target/dist"))
PEERS = ROOT / "benches/peers"
LONG_AGO = 1_700_000_000
DATES = "--param", r"/\d{4}/(?<month>\d+)/(?<day>\d+)/"


@dataclass
class Workload:
    name: str
    scratch: Path
    is_tenth: bool = False

    @property
    def folder(self) -> Path:
        return self.scratch / (f"{self.name}-tenth" if self.is_tenth else self.name)

    @property
    def output(self) -> Path:
        return self.scratch / "output"

    def generate(self) -> str:
        """Writes the input unless it is there, and says what it was made from."""
        note = self.folder.with_suffix(".origin")
        if not note.exists():
            shutil.rmtree(self.folder, ignore_errors=True)
            command: Command = [
                PROGRAMS / "tracemill-benches",
                self.name,
                self.folder,
                *["--tenth"] * self.is_tenth,
            ]
            origin = subprocess.check_output(command, text=True).strip() or "generated"
            # Fresh files are not mapped, which would make the first run differ from later ones.
            for file in self.folder.rglob("*"):
                os.utime(file, (LONG_AGO, LONG_AGO))
            note.write_text(origin)
        return note.read_text()

    def job(self, name: str, threads: int = 1, *options: str) -> Command:
        words: dict[str, Command] = {
            "scan": ["info"],
            "convert": ["convert", "-o", self.output],
            "convert by month": ["convert", "-o", self.output, *DATES, "--partition-by", "month"],
            "convert by day": ["convert", "-o", self.output, *DATES, "--partition-by", "day"],
            "ga stats": ["ga", "stats", "--as", "csv"],
            "profile": ["profile", "--as", "arrow"],
            "diagnose": ["diagnose", "--by", "user"],
            "chrome": ["export", "--to", "chrome"],
            "export": ["export", "--to", "folded"],
        }
        return [
            PROGRAMS / "tracemill",
            *words.get(name, name.split()),
            self.folder,
            "--quiet",
            "--threads",
            str(threads),
            *options,
        ]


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


def libotf2(workload: Workload) -> Command:
    library = next((Path(sysconfig.get_path("platlib")) / "_otf2").glob("_otf2*.so"))
    program, source = workload.scratch / "otf2_profile", PEERS / "otf2_profile.c"
    shutil.copy(library, workload.scratch / "libotf2.so")
    linking = [f"-L{workload.scratch}", "-lotf2", f"-Wl,-rpath,{workload.scratch}"]
    subprocess.run(["cc", "-O2", source, *linking, "-o", program], check=True)
    return [program, workload.folder / "traces.otf2"]


def python_peer(script: str, *arguments: str) -> Callable[[Workload], Command]:
    return lambda workload: [sys.executable, PEERS / script, workload.folder, workload.output, *arguments]


def own_scan(workload: Workload) -> Command:
    return workload.job("scan")


def floor(kind: str) -> Callable[[Workload], Command]:
    return lambda workload: [PROGRAMS / "floor", kind, next(workload.folder.iterdir())]


@dataclass
class Contest:
    """A peer or a floor, and the job of ours that it is set against."""

    job: str
    peer: str
    command: Callable[[Workload], Command]
    is_floor: bool = False


PYDARSHAN = [
    Contest("convert", "PyDarshan", python_peer("pydarshan_convert.py", "public")),
    Contest("convert", "PyDarshan's internals", python_peer("pydarshan_convert.py", "internals")),
]
LARGE_LOG = [Contest("scan", "C loop", c_loop), Contest("scan", "inflating", floor("inflate"), is_floor=True)]
PYCUBEXR = [Contest("scan", "pycubexr", python_peer("pycubexr_totals.py"))]
TOP = Contest("top", "our scan", own_scan, is_floor=True)
CONTESTS = {
    "darshan-small": [
        *PYDARSHAN,
        Contest("convert", "C loop", c_loop),
        Contest("diagnose", "our scan", own_scan, is_floor=True),
    ],
    "darshan-mixed": PYDARSHAN[1:],
    "darshan-wide": LARGE_LOG,
    "darshan-dxt": LARGE_LOG,
    "cube-dense": [*PYCUBEXR, TOP],
    "cube-deep": PYCUBEXR,
    "tau-xml": [Contest("scan", "parsing the numbers", floor("numbers"), is_floor=True), TOP],
    "tau-text": [Contest("convert", "Hatchet", python_peer("hatchet_load.py"))],
    "otf2": [Contest(job, "libotf2", libotf2) for job in ("top", "scan", "convert")],
    "otf2-small": [Contest("convert", "Python's `otf2`", python_peer("otf2_iterate.py"))],
    "ga": [
        *(
            Contest("convert", peer, python_peer("ga_convert.py", peer.lower()))
            for peer in ("pyarrow", "Polars", "DuckDB")
        ),
        *(
            Contest("ga stats", peer, python_peer("ga_stats.py", peer.lower()))
            for peer in ("Polars", "DuckDB")
        ),
        TOP,
    ],
}

# What the peers print, by format and job, as a query over our dataset.
ANSWERS = {
    "darshan": "select (select count(*) from darshan_posix), (select count(*) from darshan_dxt)",
    "cube": "select sum(inclusive), sum(exclusive) from cube_values join cube_metrics using (metric)"
    " where additive",
    "otf2": "select count(*), sum(exclusive_ns) from otf2_calls",
    "tau": "select count(distinct node) from tau_timers",
    "ga": "select count(*), sum(duration_us) from ga_events",
}
