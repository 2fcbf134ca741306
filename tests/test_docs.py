import re
import runpy
import shlex
import subprocess
from pathlib import Path

from footage import BIN

from pipeline import InferPoses, TrainFCN
from storage.core.h5 import read_arrays
from storage.results.maps import read_prior
from storage.results.poses import read_poses

ROOT = Path(__file__).parents[1]


def run_examples(page, project, monkeypatch):
    """Runs a page's Python and shell blocks in order, with the finished run as runs/gym. Gives their names.

    A Python block that starts with a file's name as a comment is saved as that file.
    """
    (project / "runs").mkdir()
    (project / "runs/gym").symlink_to(project / "run")
    monkeypatch.chdir(project)
    names = {"__name__": "examples"}
    for language, code in re.findall(r"```(python|sh)\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S):
        if language == "sh":
            for program, *arguments in (shlex.split(line, comments=True) for line in code.splitlines()):
                subprocess.run([BIN / program, *arguments], check=True)
        elif file := re.match(r"# (\w+\.py)\n", code):
            Path(file[1]).write_text(code)
        else:
            exec(code, names)
    return names


def test_the_settings_page_is_made_from_the_declarations():
    page = runpy.run_path(str(ROOT / "scripts" / "settings_page.py"))["page"]()
    assert (ROOT / "docs" / "settings.md").read_text() == page + "\n"


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    pages = list((ROOT / "docs").glob("*.md"))
    for page in [ROOT / "README.md", *pages]:
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), (page, target)
    assert all(f"docs/{page.name}" in (ROOT / "README.md").read_text() for page in pages)


def test_the_examples_of_using_egopass_from_python(project, monkeypatch):
    names = run_examples("python.md", project, monkeypatch)
    run = project / "runs/gym"
    people = {
        path.name[0]: len(read_arrays(path, "poses")["scores"])
        for path in (each.path for each in InferPoses(workdir=run).members)
    }
    assert (project / "people.txt").read_text() == "".join(f"{name}.mp4 {n}\n" for name, n in people.items())
    assert len({each.path for each in (*names["sweep"].values(), names["left"]) if each.complete()}) == 3
    prior = read_prior(names["left"].requires()["prior"].path)
    assert prior[0, 0] == 1 and prior[0, -1] == 0
    assert names["left"].requires()["model"].path != TrainFCN(workdir=run).path
    (crowds,) = run.glob("crowds/a-*.txt")
    frames = read_poses(InferPoses(workdir=run, only="a.mp4").path)
    assert crowds.read_text().split() == [str(each.time_s) for each in frames if len(each.people) >= 2]
