"""The docs stay true: `sh` blocks run, other commands parse, links resolve, and generated pages are current."""

import re
import shlex
import subprocess
import sys

import pytest
import typer

from heldout.cli.main import build_app
from support import REPOSITORY, Lab

PAGES = [
    REPOSITORY / "README.md",
    *sorted(REPOSITORY.glob("docs/*.md")),
    *sorted(REPOSITORY.glob("examples/*/README.md")),
]


def block_lines(page, language=r"\w*"):
    blocks = re.findall(r"^ *```(\w*)\n(.*?)^ *```", page.read_text(), re.MULTILINE | re.DOTALL)
    texts = [text.replace("\\\n", " ") for name, text in blocks if re.fullmatch(language, name)]
    return [line.strip().removeprefix("$ ") for text in texts for line in text.splitlines()]


def follow(lines, folder):
    """Runs the lines as a shell would, but `heldout` in this process."""
    shell, outputs = Lab.__new__(Lab), {}
    shell.root = folder
    for line in lines:
        words = shlex.split(line, comments=True)
        if words[0] == "cd":
            shell.root /= words[1]
        elif words[0] == "heldout":
            outputs[" ".join(words)] = shell.cli(*words[1:]).out
        else:
            subprocess.run(re.sub("^python", shlex.quote(sys.executable), line), shell=True, cwd=shell.root, check=True)
    return shell, outputs


def test_the_tutorial(tmp_path):
    (tmp_path / "examples").symlink_to(REPOSITORY / "examples")
    shell, outputs = follow(block_lines(REPOSITORY / "docs/tutorial.md", "sh"), tmp_path)
    assert "better" in outputs["heldout compare policy-a policy-b --gate"]
    score = shell.score("policy-a")
    assert (score["methodology"], score["status"]) == ("v2", "published")
    assert score["value"] < score["judge_value"]
    assert (shell.root / "site/index.html").exists()


def test_the_readme_takes_a_csv_to_a_published_score(tmp_path):
    lines = block_lines(REPOSITORY / "README.md", "sh")
    lines = lines[lines.index("heldout init") :]
    simulate = f"python {REPOSITORY}/examples/tutorial/simulate.py"
    lines.insert(next(n for n, line in enumerate(lines) if "audit import" in line), f"{simulate} review audit.csv")
    shell, _ = follow([f"{simulate} rollouts policy-a rollouts.csv", *lines], tmp_path)
    assert shell.score()["status"] == "published"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(REPOSITORY)))
def test_commands_and_links_exist(page):
    inline = re.findall(r"`(heldout [^`]+)`", page.read_text())
    for line in [line for line in block_lines(page) if line.startswith("heldout ")] + inline:
        command, words = typer.main.get_command(build_app()), re.split(r" [#|>&]", line)[0].split()[1:]
        while hasattr(command, "commands") and words and not words[0].startswith("-"):
            command = command.commands[words.pop(0)]
        options = {"--help", *(name for option in command.params for name in option.opts + option.secondary_opts)}
        assert {word.partition("=")[0] for word in words if word.startswith("--")} <= options, line
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_readme_lists_every_page():
    readme = (REPOSITORY / "README.md").read_text()
    assert [page.name for page in REPOSITORY.glob("docs/*.md") if f"(docs/{page.name})" not in readme] == []


def test_the_data_dictionary_is_current():
    script = REPOSITORY / "scripts/data_dictionary.py"
    generated = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True).stdout
    assert (REPOSITORY / "docs/data-dictionary.md").read_text() == generated
