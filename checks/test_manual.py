"""Runs the `sh`, `sql` and `python` blocks of the manual, in order, beside a copy of the samples.

A command that ends with `# exits N` must give that code. Blocks marked `bash` build, install or need a
cluster, and are left to the other checks.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(r"^```(sh|sql|python)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def name(page):
    return str(page.relative_to(ROOT))


@pytest.mark.parametrize("page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=name)
def test_examples_run(page, tracemill, samples, archive, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(samples, "samples")
    tracemill("convert", "samples", "-o", "lake")
    database, program = duckdb.connect(), ""
    for language, text in BLOCK.findall(page.read_text()):
        if language == "python":
            program += text
        elif language == "sql":
            assert database.execute(text).fetchall() or text.startswith("create"), text
        else:
            for command in filter(None, text.replace("\\\n", " ").splitlines()):
                code = re.search(r"# exits (\d)", command)
                assert subprocess.call(["bash", "-c", command]) == (int(code[1]) if code else 0), command
    subprocess.run([sys.executable, "-c", program], check=True)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), anchor


def test_the_cookbook_adds_up_as_the_commands_do(tracemill, samples, tmp_path, monkeypatch):
    corpus = os.environ.get("TRACEMILL_CORPUS")
    inputs = [
        samples,
        ROOT / "cli/tests/cases/darshan",
        *([Path(corpus, "corpus/darshan")] if corpus else []),
    ]
    monkeypatch.chdir(tmp_path)
    subprocess.run(["tracemill", "convert", *inputs, "-o", "lake"], capture_output=True)
    queries = [text for _, text in BLOCK.findall((ROOT / "docs/cookbook.md").read_text())]
    database = duckdb.connect()
    database.execute(queries[0])

    def by_query(words, columns):
        query = next(query for query in queries if words in query).replace("limit 10", "")
        return dict(database.execute(f"select {columns} from ({query}) group by all").fetchall())

    def by_command(command, columns):
        with open("result.parquet", "wb") as result:
            subprocess.run(["tracemill", *command.split(), "lake", "--as", "parquet"], stdout=result)
        return dict(database.execute(f"select {columns} from 'result.parquet' group by all").fetchall())

    def nonzero(sums):
        return {key: value for key, value in sums.items() if value}

    written = nonzero(by_command("darshan io --by uid,month", "uid || month, sum(bytes_written)"))
    assert len(written) > 1
    assert nonzero(by_query("with written", "uid || month, sum(bytes)")) == written
    cubes = nonzero(by_command("top -n 9999 -m time --format cube", "region, sum(exclusive)"))
    assert nonzero(by_query("as with_callees", "region, sum(own)")) == pytest.approx(cubes)
    accesses = by_command("ga stats", "op_name, sum(events)")
    assert by_query("as accesses", "op_name, sum(accesses)") == accesses
