"""The manual's commands run, and its reference matches the product."""

import os
import re
import sys
from pathlib import Path

import pytest
from harness import BUILD, PLUGIN, ROOT, needs_opencl, needs_slepc, run, tutorial
from test_python import ENV

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


def commands_of(page):
    text = "".join(re.findall(r"```sh\n(.*?)```", (ROOT / page).read_text(), re.S)).replace("\\\n", " ")
    commands = [line.replace("make deps", "make") for line in text.splitlines() if line.strip()]
    return [line for line in commands if not re.match(r"make (test|bench)", line)]


@needs_slepc
@pytest.mark.parametrize(
    "page", ["README.md", "docs/line.md", "docs/using.md", pytest.param("docs/device.md", marks=needs_opencl)]
)
def test_commands_run(page, tmp_path):
    for entry in ROOT.iterdir():
        Path(entry.name).symlink_to(BUILD if entry.name == "build" else entry)
    if not Path("build").exists():
        Path("build").symlink_to(BUILD)
    Path("ex2").symlink_to(tutorial("ksp/ksp/tutorials/ex2.c"))
    Path("ex2f").symlink_to(tutorial("ksp/ksp/tutorials/ex2f.F90"))
    Path("eps2").symlink_to(tutorial("eps/tutorials/ex2.c", "slepc"))
    Path("matrix.mtx").write_text("%%MatrixMarket matrix array real symmetric\n2 2\n2\n-1\n2\n")
    env = {"HOME": str(tmp_path), "BUILD": None, "PYTHONPATH": ENV["PYTHONPATH"]}
    env["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    assert len(commands_of(page)) >= 2
    for command in commands_of(page):
        output = run("bash", "-c", command, env=env)
        assert not re.search("PETSC ERROR|montecarlo failed|DIVERGED|did not converge", output), command


def test_reference_has_the_options_of_help():
    shown = run(tutorial("ksp/ksp/tutorials/ex2.c"), *PLUGIN, "-mat_type", "miccsr", "-pc_type", "montecarlo", "-help")
    reference = (ROOT / "docs/reference.md").read_text()
    helped = dict(re.findall(r"^ *(-(?:mat_miccsr|pc_montecarlo)_\w+)(.*)", shown, re.M))
    listed = dict(re.findall(r"^\| `(-(?:mat_miccsr|pc_montecarlo)_\w+)` (.*)", reference, re.M))
    assert len(helped) == 25
    assert helped.keys() == listed.keys()
    for option, text in helped.items():
        setter = re.findall(r"\((\w+)\)", text)[-1]
        choices = re.search(r"choose one of\)(.*)\(", text)
        for word in [setter, *(choices[1].lower().split() if choices else [])]:
            assert f"`{word}`" in listed[option]


def test_reference_has_every_function():
    reference = (ROOT / "docs/reference.md").read_text()
    for name in (ROOT / "tests/exports.txt").read_text().split():
        assert name in reference or name.replace("Get", "Set") in reference or "DLLibrary" in name


def test_each_type_and_function_has_a_manual_page():
    header = (ROOT / "include/petscmic.h").read_text()
    sources = header + "".join(path.read_text() for path in (ROOT / "src").rglob("*.c"))
    pages = re.findall(r"^/\*(@|MC|E|S)\n  (\w+) - (.*?)^(?:@|M|E|S)\*/", sources, re.M | re.S)
    public = re.findall(r'(?:PETSC_EXTERN PetscErrorCode|\}|#define(?= \w+ +")) (\w+)', header)
    assert sorted(name for _, name, _ in pages) == sorted(public)
    assert [name for _, name, text in pages if "Level:" not in text or ".seealso:" not in text] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, _, anchor in (link.partition("#") for link in re.findall(r"\]\(([^)]+)\)", page.read_text())):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings]
