"""Every Python and shell example in the manual runs."""

import os
import re
import shlex
import subprocess
import sys
import time
from pathlib import Path

import pytest

import raterwise as rw
from raterwise.display.citations import bibliography

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def serve(line):
    """Start a server, wait until it gives its address, and stop it."""
    log = Path("serve.log")
    with (
        log.open("w") as sink,
        subprocess.Popen(shlex.split(line, comments=True), stdout=sink, stderr=sink) as server,
    ):
        try:
            deadline = time.monotonic() + 60
            while "http://" not in log.read_text():
                assert server.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.1)
        finally:
            server.terminate()


def shell(code):
    for part in re.split(r"^(raterwise serve .*)$", code, flags=re.M):
        if part.startswith("raterwise serve "):
            serve(part)
        elif part.strip():
            done = subprocess.run(["bash", "-ec", part], capture_output=True, text=True)
            assert done.returncode == 0, f"{part}\n{done.stdout}{done.stderr}"


@pytest.mark.parametrize("page", [p for p in PAGES if examples(p)], ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    crowd = rw.simulate.crowd(300, 20, per_item=7, adversaries=0.1)
    for name, table in (
        ("ratings", crowd.ratings),
        ("gold", crowd.gold(40)),
        ("truth", crowd.truth),
    ):
        table.write_csv(f"{name}.csv")
    namespace = {"__name__": "__main__"}
    for language, code in examples(page):
        if language == "python":
            exec(compile(code, page.name, "exec"), namespace)
        else:
            shell(code)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)", page.read_text("utf-8"))
    for path, anchor in links:
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_manual_shows_the_packages_bibliography_and_cites_only_from_it():
    """It is a copy, since GitHub would not show a link to the package's file."""
    shown, own = ROOT / "docs/references.md", ROOT / "src/raterwise/references.md"
    assert shown.read_text("utf-8") == own.read_text("utf-8")
    text = "".join(page.read_text("utf-8") for page in PAGES)
    assert set(re.findall(r"\[([A-Z][A-Za-z]+\d{4}[a-z]?)\]", text)) <= set(bibliography())


def test_equations_use_no_macro_that_github_refuses():
    assert not [page.name for page in PAGES if "\\operatorname" in page.read_text("utf-8")]


def test_every_page_is_in_the_index_and_in_the_sites_menu():
    pages = {page.name for page in PAGES} - {"README.md", "index.md"}
    for listing in ROOT / "docs/index.md", ROOT / "mkdocs.yml":
        assert pages <= set(re.findall(r"[\w-]+\.md", listing.read_text("utf-8")))


def test_the_source_names_only_pages_that_exist():
    source = "".join(path.read_text("utf-8") for path in (ROOT / "src").rglob("*.py"))
    assert all((ROOT / name).exists() for name in re.findall(r"docs/[\w-]+\.md", source))


def test_the_readme_shows_what_its_first_example_gives(tmp_path):
    readme = (ROOT / "README.md").read_text("utf-8")
    (path := tmp_path / "tickets.csv").write_text(re.search(r"'END'\n(.*?)END", readme, re.S)[1])
    shown = re.findall(r"^\| (\d) \| (\w+) \| ([\d.]+) \|$", readme, re.M)
    found = rw.aggregate(path, layout="items-by-raters").items
    assert [row[:2] for row in shown] == found.select("item", "label").rows()
    assert [float(row[2]) for row in shown] == pytest.approx(list(found["confidence"]), abs=0.02)
