"""Needs the `paraphrases` extra, and downloads its default model."""

import os

import pytest
from leak_support import check, found, freeze, prose

from heldout.contamination.paraphrases import numbers_in

TEMPLATE = prose("template", 60) + " {}"
TASKS = {
    "bread": "A baker makes 48 loaves each morning and sells 35 of them before noon. How many loaves are left?",
    "river": "Which river flows through Budapest and divides the city into two historic halves?",
}
REPHRASED = "Every morning a baker bakes 48 loaves, of which 35 are sold by midday. What number of loaves remain?"
SAME_SUBJECT = "A baker needs 3 cups of flour for each loaf. How much flour goes into 12 loaves?"


@pytest.fixture(autouse=True)
def _needs_the_extra():
    if not os.environ.get("CI"):
        pytest.importorskip("onnxruntime", reason="the paraphrases extra is not installed")


def test_a_paraphrase_is_a_suspect_until_a_person_confirms_it(lab):
    freeze(lab, {name: TEMPLATE.format(text) for name, text in TASKS.items()})
    release = [TEMPLATE.format(text) for text in (SAME_SUBJECT, REPHRASED, "")]
    report = check(lab, release, "--paraphrases", code=0)
    assert (found(report), found(report, "suspects")) == ([], [("bread", "release.jsonl:2", "paraphrase")])
    assert report["suspects"][0]["evidence"] == REPHRASED
    lab.cli("contamination", "confirm", report["suspects"][0]["finding"], "--reason", "the same problem")
    # A quicker check without the model neither forgets it nor leaves it in the clean copy.
    again = check(lab, release, "--write-clean", "clean")
    assert (found(again), again["removed"]) == ([("bread", "release.jsonl:2", "paraphrase")], 1)


def test_a_cohort_with_no_text_has_no_suspects(lab):
    freeze(lab, {"t": {"group.site": "a"}})
    assert check(lab, [REPHRASED], "--paraphrases", code=0)["suspects"] == []


def test_a_model_that_cannot_be_loaded_is_bad_input(lab):
    freeze(lab, TASKS)
    lab.write("model/tokenizer.json", "{}")
    lab.write("model/onnx/model.onnx", "")
    lab.methodology(contamination={"paraphrase_model": "model"})
    release = lab.write("release.txt", REPHRASED)
    assert "cannot be loaded" in lab.cli("check-release", release, "--name", "r", "--paraphrases", code=2).err


def test_numbers_compare_across_languages():
    assert numbers_in("1,500 and 2.5") == numbers_in("1.500 und 2,5") == numbers_in("١٥٠٠ و 25") == {"1500", "25"}
