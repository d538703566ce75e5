"""The examples in the pages on grading work as they are written."""

import re

import pytest
import yaml
from judging import JUDGE

from heldout.errors import InputError
from heldout.judges.cases import Case
from heldout.judges.toolbox import toolbox_of
from heldout.judges.user_code import load_function
from heldout.methodology.files import load_methodology
from heldout.traces.model import Step, Trace, encode_trace
from support import REPOSITORY


def blocks(page):
    return re.findall(r"```(?:yaml|python)\n(.*?)```", (REPOSITORY / "docs" / page).read_text(), re.DOTALL)


def test_the_judges_page(lab):
    judge, settings, rubrics, panel = blocks("judges.md")
    lab.write("heldout.yaml", settings)
    lab.write("methodologies/v1.yaml", judge + rubrics + panel)
    rules = load_methodology(lab.project).rules
    assert [rules.rubric_for("kitchen", task).name for task in ("mug-1", "cup-1")] == ["mugs", "default"]
    assert lab.project.settings.endpoints["lab"].prices["my-model"].of(2_000_000, 1_000_000) == 3


def test_the_evidence_trees_page(lab):
    tree, skill, tool, additions = blocks("evidence-trees.md")
    lab.write("skills/gentle.yaml", skill)
    lab.write("tools.py", tool)
    lab.methodology(graders=[yaml.safe_load(tree)["graders"][0] | yaml.safe_load(additions)])
    toolbox = toolbox_of(load_methodology(lab.project).rules.graders[0])
    case = Case(stored_trace=encode_trace(Trace(actions=[[0.1], [-0.7]])))
    assert {"gentle", "goal_state"} < set(toolbox.skills)
    assert toolbox.tools["largest_command"].run(case, {}) == ("0.700 at control step 1", [])


def test_the_code_graders_page(lab):
    matching, constraints, function, grader = blocks("code-graders.md")
    lab.write("graders.py", function)
    lab.write("methodologies/v1.yaml", matching + constraints + grader)
    refunded = load_function(load_methodology(lab.project).rules.graders[-1].function)
    assert refunded(Case(stored_trace=encode_trace(Trace(steps=[Step("tool", "done", tool="refund")]))))["outcome"]


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"rubrics": [{"name": "r", "pass_mark": 0.5}]}, "a pass_mark needs criteria"),
        ({"rubrics": [{"name": "r", "subtasks": ["Pick up"]}]}, "lower-case letters"),
        ({"rubrics": [{"name": "r", "subtasks": ["a-b", "a_b"]}]}, "two subtasks have the same name"),
        ({"graders": [{"name": "p", "kind": "python", "function": "gone.py:f"}]}, "there is no file"),
        ({"graders": [{"name": "j", "kind": "json", "json_schema": {"type": "text"}}]}, "not a JSON schema"),
        ({"graders": [JUDGE | {"trusted": True}]}, "no such setting"),
    ],
)
def test_a_mistake_in_the_methodology_is_named(lab, rules, message):
    lab.methodology(**rules)
    with pytest.raises(InputError, match=message):
        load_methodology(lab.project)


def test_anchors_may_be_yes_and_no_without_quotes(lab):
    lab.write(
        "methodologies/v1.yaml", "rubrics: [{name: r, criteria: [{name: c, question: q, anchors: {0: no, 2: yes}}]}]"
    )
    assert load_methodology(lab.project).rules.rubrics[0].criteria[0].anchors == {0: "no", 2: "yes"}
