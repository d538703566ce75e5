import subprocess
import sys

import pytest
import typer

from heldout.cli.main import build_app


def leaf_commands(group, path=()):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from leaf_commands(command, (*path, name))
        else:
            yield (*path, name), command


def test_every_command_has_an_example_and_takes_a_project():
    commands = dict(leaf_commands(typer.main.get_command(build_app())))
    assert ("audit", "export") in commands
    assert [path for path, command in commands.items() if "heldout " not in command.help] == []
    options = {path: {name for option in command.params for name in option.opts} for path, command in commands.items()}
    assert [
        path for path in [("add",), ("run",), ("scores",), ("verify",)] if not {"--project", "--json"} <= options[path]
    ] == []


@pytest.mark.parametrize("command", ["scores", "rollouts", "verify", "cohort list", "audit status"])
def test_a_command_that_reads_imports_neither_dagster_nor_great_expectations(lab, command):
    lab.add("model,task,verified\nm,t,1\n")
    lab.publish()
    ran = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "heldout", *command.split()],
        cwd=lab.root,
        capture_output=True,
        text=True,
    )
    imported = {line.rpartition("|")[2].strip() for line in ran.stderr.splitlines()}
    assert (ran.returncode, "polars" in imported) == (0, True)
    assert not imported & {"dagster", "great_expectations", "pandas", "fastapi"}


def test_outside_a_project_it_says_how_to_make_one(lab, tmp_path):
    assert "heldout init" in lab.cli("scores", "--project", tmp_path, code=2).err
    assert "heldout init" in lab.cli("--project", tmp_path, "scores", code=2).err


def test_init_overwrites_nothing(lab):
    lab.methodology("v1", audit={"size": 7})
    lab.cli("init")
    assert "size: 7" in (lab.root / "methodologies/v1.yaml").read_text()


def test_the_template_spells_out_the_defaults(lab):
    from heldout.methodology.files import load_methodology
    from heldout.methodology.rules import Rules

    assert load_methodology(lab.project).rules.digest == Rules().digest


def test_markup_and_control_codes_in_names_are_printed_as_text(lab):
    lab.add([{"model": "[red]x[/]\x1b[2J", "task": "t", "verified": 1}])
    lab.publish()
    assert "[red]x[/]�[2J" in lab.cli("scores").out


def test_an_unknown_name_gets_a_suggestion(lab):
    lab.add("model,task,verified\npolicy-v1,t,1\n")
    lab.publish()
    assert "Did you mean 'policy-v1'?" in lab.cli("scores", "--model", "polcy-v1", code=2).err
