import datetime
import html
import subprocess
import sys

import polars as pl
import pyarrow as pa
import pytest

import tracemill

LOGS, RUN, TRACE = "darshan/runtime", "tau/callpaths", "otf2/comms"
SIMULATIONS = {"program": "simulate", "include": "demo_*"}


def printed(*arguments):
    return subprocess.run([sys.executable, "-m", "tracemill", *arguments], stdout=subprocess.PIPE).stdout


def assert_equals_command(result, *arguments):
    rows = pa.table(result).to_pylist()
    assert rows and rows == pa.ipc.open_stream(printed(*arguments, "--as", "arrow")).read_all().to_pylist()


@pytest.mark.parametrize(
    ("sample", "options", "command"),
    [
        (RUN, {"without": "MPI_Init*"}, "summary --without MPI_Init*"),
        (RUN, {"scaling": "weak"}, "summary --scaling weak"),
        (LOGS, {"job": [1002, 1005]}, "summary --job 1002,1005"),
        (
            LOGS,
            {"since": datetime.date(2026, 1, 1), "user": "demo"},
            "diagnose --since 2026-01-01 --user demo",
        ),
        (LOGS, {"by": "program"}, "diagnose --by program"),
        (RUN, {"metric": "visits"}, "profile -m visits"),
        (RUN, {"limit": 3, "callers": True, "ranks": range(2)}, "top -n 3 --callers --ranks 0,1"),
        (TRACE, {"inclusive": True}, "top --inclusive"),
        (RUN, {"ranks": 1, "all_threads": True}, "ranks --ranks 1 --all-threads"),
        (
            LOGS,
            {"weak": True, "min_share": "5%", **SIMULATIONS},
            "scaling --weak --min-share 5% --program simulate --include demo_*",
        ),
        (
            LOGS,
            {"modules": "STDIO", "limit": 3, "order_by": "total_files"},
            "darshan jobs -m STDIO -n 3 --order-by total_files",
        ),
        (LOGS, {"include_names": "^/scratch"}, "darshan files -i ^/scratch"),
        (LOGS, {"by": ["user", "job_id"], "limit": 2}, "darshan io --by user,job_id -n 2"),
        (LOGS, {"module": "MPI-IO"}, "darshan reduce -m MPI-IO"),
        ("cube/tasks.cubex", {"top": 2, "metrics": "visits"}, "cube stat -t 2 -m visits"),
        ("cube/tasks.cubex", {}, "cube stat"),
        (RUN, {"keys": "Hostname"}, "tau metadata --keys Hostname"),
        ("ga", {}, "ga stats"),
        (TRACE, {}, "otf2 matrix"),
        (TRACE, {"by": "node"}, "otf2 matrix --by node"),
        (
            TRACE,
            {"by": "paradigm", "bins": 4, "ranks": "0-1", "end": 5},
            "otf2 timeline --by paradigm --bins 4 --ranks 0-1 --end 5",
        ),
        (TRACE, {}, "otf2 waits"),
    ],
)
def test_each_function_equals_its_command(samples, sample, options, command):
    function = getattr(tracemill, command.split(" -")[0].replace(" ", "_"))
    assert_equals_command(function(samples / sample, **options), *command.split(), samples / sample)


def test_each_side_has_its_own_selection(samples):
    logs = samples / LOGS
    sides = {"baseline_selection": {"job": 1003}, "candidate_selection": {"job": 1004}, **SIMULATIONS}
    line = ["--baseline", logs, "--candidate", logs, "-m", "bytes", "--include", "demo_*"]
    line += ["--baseline-job", "1003", "--candidate-job", "1004"]
    assert_equals_command(tracemill.diff(logs, logs, "bytes", **sides), "diff", *line)
    worse = tracemill.compare(logs, logs, "bytes", **sides)
    assert_equals_command(worse, "compare", *line)
    assert worse.verdict == "regression" and not worse and worse.totals[1] > worse.totals[0]
    assert repr(worse) == printed("compare", *line).decode()
    assert tracemill.compare(logs, logs, "bytes", threshold="1000000%", total_only=True, **sides)


def test_what_could_be_misread_is_refused(samples):
    with pytest.raises(tracemill.ArgumentError, match="fraction"):
        tracemill.compare(samples / RUN, samples / RUN, threshold=5)
    with pytest.raises(tracemill.ArgumentError, match="empty"):
        tracemill.summary(samples / LOGS, job=[])
    with pytest.raises(tracemill.ArgumentError, match="did you mean `program`"):
        tracemill.darshan_io(samples / LOGS, by="progam")
    for name, value in {"memory": "1G", "job": "1,2", "start": "2us", "bins": -1}.items():
        with pytest.raises(tracemill.ArgumentError, match=f"`{name}` must be"):
            tracemill.otf2_timeline(samples / TRACE, **{name: value})
    with pytest.raises(TypeError, match="focus"):
        tracemill.otf2_waits(samples / TRACE, focus="main")


def test_a_time_with_a_zone_is_taken_to_utc(log):
    started = pl.DataFrame(tracemill.read(log, "sources"))["started"][0]
    local = started.astimezone(datetime.timezone(datetime.timedelta(hours=9)))
    assert tracemill.summary(log, since=local, until=local).report.ok == 1


def test_a_source_that_is_left_out_warns(samples):
    with pytest.warns(tracemill.GapWarning, match="left out: 1") as caught:
        tracemill.top([samples / RUN, samples / LOGS / "dxt-threads.darshan"], "opens")
    assert caught[0].filename == __file__


def test_a_diagnosis_prints_as_the_command_does(log, tmp_path):
    assert repr(tracemill.diagnose(log)).startswith(printed("diagnose", log).decode().rstrip())
    (tmp_path / "site.toml").write_text("[no-such-rule]\nshare = 1\n")
    with pytest.raises(tracemill.ArgumentError, match="site.toml: no rule is named"):
        tracemill.diagnose(log, thresholds=tmp_path / "site.toml")


def test_the_report_is_the_commands_and_shows_in_a_frame(samples, tmp_path):
    page = tracemill.report(samples / TRACE, tmp_path / "page.html", title='"a" <b>')
    assert page.html.encode() == printed("report", samples / TRACE, "--title", '"a" <b>', "-o", "-")
    assert page.html == (tmp_path / "page.html").read_text()
    frame = page._repr_html_()
    assert frame.count("<") == 2 and page.html[-500:] in html.unescape(frame)
    (tmp_path / "run.cubex").write_text("kept")
    with pytest.raises(tracemill.FileError):
        tracemill.report(samples / TRACE, tmp_path / "run.cubex")
    assert (tmp_path / "run.cubex").read_text() == "kept"


def test_all_hot_spots_reach_pandas(samples):
    assert len(tracemill.top(samples / "tau/text", limit=None).to_pandas()) > 3
