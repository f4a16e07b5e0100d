"""The commands and the Python in the README and the docs, run in order in one folder."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from toys import ROOT, as_csv, save
from typer.main import get_command
from typer.testing import CliRunner

from tlsm_spark.cli import app

# The other pages use the tutorial's run.
DOCS = sorted(ROOT.glob("docs/*.md"), key=lambda page: (page.name != "tutorial.md", page.name))
PAGES = [ROOT / "README.md", *DOCS]
# A synopsis, or a command on a cluster or on outside data, has only its options checked.
NOT_HERE = re.compile(r"\b[A-Z_]{3,}\b|://|congress2020|stocknet|facebook|edges\.csv|SpeakerPelosi")


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text())


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return list(filter(None, (shlex.split(line, comments=True) for line in lines)))


def as_tlsm(words):
    """A job is its command under `spark-submit`, which has a test of its own."""
    for place, word in enumerate(words):
        if job := re.search(r"jobs/(\w+)\.py$", word):
            assert (ROOT / job[0]).exists()
            return [job[1], *words[place + 1 :]]
    return words[1:] if words[0] == "tlsm" else None


def prepare_examples():
    """Keep a tenth of the generated users, and save their posts under the names in the docs."""
    for file in Path("corpus/posts").iterdir():
        posts = pq.read_table(file)
        pq.write_table(posts.filter(pc.ends_with(posts["user_id"], "7")), file)
    shutil.copytree("corpus/posts", "dump")
    rows = pq.read_table("dump/day-0000.parquet").to_pylist()
    renamed = [
        {"who": x["user_id"], "day": "2024-03-20", "clock": "10:00", "text": x["text"]}
        for x in rows
    ]
    save(Path("posts.csv"), as_csv(renamed))


def check(words):
    if (arguments := as_tlsm(words)) is None:
        if words[0] == "make":
            subprocess.run([*words, "--dry-run"], cwd=ROOT, check=True, capture_output=True)
        assert all((ROOT / word).exists() for word in words if word.endswith(".py"))
    elif NOT_HERE.search(" ".join(words)):
        get_command(app).commands[arguments[0]].make_context("tlsm", arguments[1:])
    else:
        result = CliRunner().invoke(app, arguments)
        assert result.exit_code == 0, f"{shlex.join(words)}\n{result.output}"
        if arguments[0] == "generate":
            prepare_examples()


def test_the_commands_and_the_python_run(spark, tmp_path, monkeypatch):
    for name in ("conf", "docs"):
        shutil.copytree(ROOT / name, tmp_path / name)
    monkeypatch.chdir(tmp_path)
    for page in PAGES:
        for words in commands(page):
            check(words)
        exec("".join(blocks(page, "python")), {})
    assert "last-active" in Path("run/report-pseudonyms.html").read_text()
    assert Path("python-run/report.html").exists() and Path("snapshot.gexf").exists()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_the_readme_lists_every_page(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists(), target
        headings = re.findall(r"(?m)^#+ (.*)", file.read_text()) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", x).lower().replace(" ", "-") for x in headings]
    assert page == PAGES[0] or f"(docs/{page.name})" in PAGES[0].read_text()
