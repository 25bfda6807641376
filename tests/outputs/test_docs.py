"""The manual's examples.

A page's `python` and `console` blocks run in order, in one empty folder. What a `console` block shows must be
printed: its numbers roughly, and `…` stands for anything. In other blocks, and in one that follows
`<!-- not run -->`, only the syntax and the command's options are checked.
"""

import inspect
import math
import re
import shlex
import subprocess
from pathlib import Path

import pytest

import lawsmith
from lawsmith.cli import main
from lawsmith.cli.options import parse_options

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^(<!-- not run -->\n+)?```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
NUMBER = re.compile(r"(\d+(?:\.\d+)?(?:e-?\d+)?)")


def words_of(line):
    """A command's arguments, and the file that its output goes to."""
    words = shlex.split(line, comments=True)
    words = words[words.index("lawsmith") + 1 :]
    return (words[:-2], words[-1]) if words[-2:-1] == [">"] else (words, None)


def is_like(shown, printed):
    parts = NUMBER.split(" ".join(shown.split()))
    pattern = NUMBER.pattern.join(re.escape(part).replace("…", ".*") for part in parts[::2])
    match = re.fullmatch(pattern, " ".join(printed.split()))
    return bool(match) and all(
        math.isclose(float(a), float(b), rel_tol=0.25)
        for a, b in zip(parts[1::2], match.groups(), strict=True)
    )


def run_console(block, capsys):
    for example in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
        line, *shown = example.splitlines()
        if line.startswith("lawsmith "):
            arguments, target = words_of(line)
            status, (out, err) = main(arguments), capsys.readouterr()
            assert status == 2 * any("lawsmith: error" in own for own in shown), err
            if target:
                Path(target).write_text(out, encoding="utf-8")
        elif line.split()[0] in ("printf", "cat", "head"):
            out, err = subprocess.check_output(line, shell=True, encoding="utf-8"), ""
        else:  # installing and building are tested elsewhere
            continue
        for own in filter(str.strip, shown):
            assert any(is_like(own, other) for other in (err + out).splitlines()), (
                f"{own}\nis not in\n{err}{out}"
            )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_work(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    scope = {"__name__": "example"}
    for skipped, language, block in BLOCK.findall(page.read_text(encoding="utf-8")):
        block = block.replace("\\\n", "") if language != "python" else block
        if language == "python":
            code = compile(block, page.name, "exec")
            if not skipped:
                exec(code, scope)
        elif language == "console" and not skipped:
            capsys.readouterr()
            run_console(block, capsys)
        else:
            for line in re.findall(r"(?:^|^\$ |\| )(lawsmith [a-z]+ [^\n|]*)", block, re.MULTILINE):
                if not re.search(r"\[-|\[options|…", line):  # a synopsis
                    parse_options(words_of(line)[0])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", own.lower()).replace(" ", "-") for own in headings]


def test_the_reference_has_every_option_and_parameter(capsys):
    reference = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
    for command in ("demo", "fit", "laws", "predict", "export"):
        with pytest.raises(SystemExit):
            main([command, "--help"])
    names = set(re.findall(r"--[a-z-]+", capsys.readouterr().out))
    for estimator in (lawsmith.SymbolicRegressor, lawsmith.LawFinder):
        names |= {*inspect.signature(estimator).parameters}
    assert [name for name in names if not re.search(rf"`{name}[` =]", reference)] == []
