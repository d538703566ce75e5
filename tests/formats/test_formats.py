"""A store of each format version opens, verifies and carries on."""

import runpy
from pathlib import Path

import pytest

from heldout.storage.format import FORMAT_VERSION
from support import Lab

HERE = Path(__file__).parent


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_an_old_store_is_whole(tmp_path, version):
    runpy.run_path(HERE / "generate.py")["generate"](HERE / f"format-{version}.json", tmp_path)
    lab = Lab(tmp_path)
    publications = [found["publication"] for found in lab.cli("publications", "--json").json]
    assert len(publications) == 2
    assert all(lab.cli("verify", name, "--json").json["passed"] for name in publications)
    # Six simulated rollouts, one retracted. The reviewer passed three of the other five.
    assert (lab.score("renamed")["value"], lab.score("renamed")["n"]) == (pytest.approx(0.6), 5)
    assert lab.score("renamed")["contamination"] == "clean"
    # Another option makes the import new, so each rollout has to be recognised by its id.
    lab.write("clip.mp4", "frames")
    again = lab.cli("add", "rollouts.csv", "--cohort", "kitchen", "--reviewer", "simulated-2", "--json").json
    assert (again["rows"], again["rollouts"]) == (6, 1)
    assert lab.audit(lambda row: "failure").is_empty()
    lab.cli("run")
    assert lab.score("renamed")["value"] == pytest.approx(0.5)
    assert lab.cli("verify", "--json").json["passed"]
