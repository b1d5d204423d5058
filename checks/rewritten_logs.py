"""Checks that PyDarshan reads the same records from rewritten logs as from their originals."""

import subprocess
import sys
import tempfile
from pathlib import Path

import darshan

MODULES = ("POSIX", "MPI-IO", "STDIO", "DXT_POSIX", "DXT_MPIIO")


def contents(log: Path) -> dict[str, object]:
    with darshan.DarshanReport(str(log), read_all=True) as report:
        records = {module: report.records[module].to_dict() for module in MODULES if module in report.records}
        return {"exe": report.metadata["exe"], "mounts": report.mounts, **records}


def main() -> None:
    tracemill, logs = sys.argv[1], [Path(log) for log in sys.argv[2:]]
    with tempfile.TemporaryDirectory() as scratch:
        for log in logs:
            copy = Path(scratch) / log.name
            subprocess.run([tracemill, "darshan", "rewrite", "--quiet", log, copy], check=True)
            if contents(copy) != contents(log):
                sys.exit(f"PyDarshan reads other records after {log} is rewritten")
    print(f"PyDarshan reads {len(logs)} rewritten logs")


if __name__ == "__main__":
    main()
