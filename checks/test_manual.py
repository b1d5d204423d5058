"""Runs the `sh`, `sql` and `python` blocks of the manual, in order, beside a copy of the samples.

A command that ends with `# exits N` must give that code. Blocks marked `bash` build, install or need a
cluster, and are left to the other checks.
"""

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
