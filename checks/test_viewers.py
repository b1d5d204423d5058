"""The report works in Chromium, and speedscope and Extra-P load the exports."""

import json
import shutil
import subprocess

import pytest
from playwright.sync_api import expect, sync_playwright

pytestmark = pytest.mark.nightly

HOSTILE = "</script><img src=x onerror=alert(1)>'{{ 1 }}"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        program = shutil.which("chromium")
        yield playwright.chromium.launch(executable_path=program, args=["--disable-background-networking"])


@pytest.fixture
def page(browser):
    with browser.new_context(offline=True) as context:
        yield context.new_page()


@pytest.fixture
def report(tracemill, page, tmp_path):
    """Opens the report of some inputs, and fails if the page errs or asks for anything but itself."""
    troubles, file = [], tmp_path / "report.html"
    page.on("pageerror", troubles.append)
    page.on("dialog", lambda dialog: (troubles.append(dialog.message), dialog.dismiss()))
    page.on("console", lambda message: troubles.append(message.text))
    page.on("request", lambda request: request.url == file.as_uri() or troubles.append(request.url))

    def show(*arguments):
        tracemill("report", *arguments, "-o", file)
        page.goto(file.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        return page

    yield show
    assert troubles == []


def write_timers(folder, ranks, seconds, name="solve"):
    """A TAU run whose `main` takes one second besides its call of `name`."""
    own = seconds * 1_000_000
    timers = [("main", 1_000_000, own + 1_000_000), (name, own, own), (f"main => {name}", own, own)]
    rows = "".join(
        f'"{timer}" 1 0 {exclusive} {inclusive} 0 GROUP="TAU_USER"\n'
        for timer, exclusive, inclusive in timers
    )
    head = "3 templated_functions_MULTI_TIME\n# Name Calls Subrs Excl Incl ProfileCalls #\n"
    folder.mkdir(parents=True)
    for rank in range(ranks):
        (folder / f"profile.{rank}.0.0").write_text(f"{head}{rows}0 aggregates\n")


@pytest.fixture
def study(tmp_path):
    """Runs whose `solve` takes 1 + 3 * ranks^2 seconds."""
    for ranks in (2, 4, 8, 16, 32):
        write_timers(tmp_path / f"runs/{ranks}", ranks, 1 + 3 * ranks**2)
    return tmp_path / "runs"


@pytest.mark.parametrize("sample", ["cube/tasks.cubex", "tau/callpaths", "h3lpr", "ga"])
def test_the_first_hot_spot_is_that_of_top(tracemill, samples, report, sample):
    first = json.loads(tracemill("top", samples / sample, "--as", "jsonl").splitlines()[0])
    expect(report(samples / sample).locator(".hot-spots td.name").first).to_have_text(first["region"])


def test_the_flame_graph_zooms(samples, report):
    graph = report(samples / "tau/callpaths").locator(".flame").first
    whole = graph.bounding_box()["width"]
    box = next(box for box in graph.locator("button").all() if 20 < box.bounding_box()["width"] < whole / 2)
    box.click()
    assert box.bounding_box()["width"] == pytest.approx(whole, abs=3)
    graph.locator("button").first.click()
    assert box.bounding_box()["width"] < whole / 2


def test_several_runs_give_scaling_curves(report, study):
    page = report(study)
    expect(page.locator("#scaling svg")).to_have_count(2)
    expect(page.locator("#scaling .legend")).to_contain_text("solve")


def test_darshan_logs_give_users_timelines_and_files(report, archive):
    page = report(archive)
    expect(page.locator("#archive")).to_contain_text("ada")
    expect(page.locator(".log svg").first).to_be_visible()
    expect(page.locator("#accesses")).to_contain_text("Heaviest files")


def test_names_stay_text(report, tmp_path):
    for ranks in (1, 2):
        write_timers(tmp_path / f"runs/<b>{ranks}", ranks, 5, name=HOSTILE)
    page = report(tmp_path / "runs", "--title", HOSTILE)
    expect(page.locator("h1")).to_have_text(HOSTILE)
    expect(page.locator(".hot-spots td.name").first).to_have_text(HOSTILE)
    expect(page.locator("img, h2 b")).to_have_count(0)


def load_in_speedscope(page, tools, file):
    page.goto((tools / "node_modules/speedscope/dist/release/index.html").as_uri())
    page.set_input_files("input[type=file]", file)
    expect(page).to_have_title(f"{file.name} - speedscope")
    with page.expect_download() as download:
        page.get_by_text("Export").click()
    return json.loads(download.value.path().read_text())


def test_speedscope_loads_every_microsecond_of_collapsed_stacks(tracemill, study, page, tools, tmp_path):
    tracemill("export", "--to", "folded", study / "2", "-o", tmp_path / "run.folded")
    loaded = load_in_speedscope(page, tools, tmp_path / "run.folded")
    assert [frame["name"] for frame in loaded["shared"]["frames"]] == ["main", "solve"]
    assert loaded["profiles"][0]["endValue"] == 2 * 14_000_000


@pytest.mark.parametrize(
    ("sample", "table", "column"),
    [("ga", "ga_events", "op_name"), ("darshan/runtime/dxt-threads.darshan", "darshan_dxt", "op")],
)
def test_speedscope_loads_the_trace(tracemill, samples, page, tools, tmp_path, sample, table, column):
    tracemill("export", "--to", "chrome", samples / sample, "-o", tmp_path / "trace.json")
    frames = load_in_speedscope(page, tools, tmp_path / "trace.json")["shared"]["frames"]
    printed = tracemill("cat", table, samples / sample, "--columns", column, "--as", "csv")
    assert {frame["name"].split()[0] for frame in frames} == set(printed.split()[1:])


def test_extra_p_recovers_the_model(tracemill, study, tools, tmp_path):
    tracemill("export", "--to", "extrap", study, "-o", tmp_path / "runs.jsonl")
    command = [tools / "extrap/bin/extrap", "--json", "--disable-progress", "--print", "{callpath}: {model}"]
    printed = subprocess.check_output([*command, tmp_path / "runs.jsonl"], text=True)
    model = next(line for line in printed.splitlines() if line.startswith("main->solve: ")).split(": ")[1]
    constant, factor, term = model.replace("+", "*").split(" * ")
    assert (float(constant), float(factor), term) == (pytest.approx(1), pytest.approx(3), "ranks^(2)")


def test_a_notebook_shows_the_report_in_a_frame(samples, page):
    import tracemill

    page.set_content(
        f"<h1>Notebook</h1>{tracemill.report(samples / 'otf2/comms', title=HOSTILE)._repr_html_()}"
    )
    expect(page.frame_locator("iframe").locator("h1")).to_have_text(HOSTILE)
    expect(page.locator("h1")).to_have_text("Notebook")


def test_speedscope_loads_the_calls_of_an_otf2_trace(tracemill, samples, page, tools, tmp_path):
    tracemill("export", "--to", "chrome", samples / "otf2/comms", "-o", tmp_path / "trace.json")
    frames = load_in_speedscope(page, tools, tmp_path / "trace.json")["shared"]["frames"]
    printed = tracemill("cat", "otf2_calls", samples / "otf2/comms", "--columns", "region", "--as", "csv")
    assert {frame["name"].split(" {")[0] for frame in frames} == set(printed.splitlines()[1:])
