import pytest


def episodes(*groups):
    rows = [fields for count, fields in groups for _ in range(count)]
    return [{"model": "m", "task": f"t{n}", **fields} for n, fields in enumerate(rows)]


def number(row):
    return int(row["task"][1:])


def test_policy_crashes_count_as_failures(lab):
    lab.add(episodes((6, {"verified": 1}), (2, {"verified": 0}), (2, {"status": "aborted", "verified": 1})))
    lab.publish()
    score = lab.score()
    assert (score["value"], score["n"], score["thin"]) == (pytest.approx(0.6), 10, True)
    assert "6 passed, 2 failed, 2 aborted" in lab.cli("scores").out


def test_rig_faults_withhold_the_score_and_bound_it(lab):
    lab.add(episodes((6, {"verified": 1}), (2, {"verified": 0}), (2, {"status": "error"})))
    lab.publish()
    score = lab.score()
    assert (score["status"], score["value"], score["n_errors"]) == ("withheld", None, 2)
    assert "between 0.6 and 0.8" in score["reason"]
    assert "75" not in lab.cli("scores").out.split("\n", 1)[1]
    command = score["reason"].split("heldout ")[-1].split()
    assert len(lab.cli(*command, "--json").json) == 2
    lab.methodology("v2", scoring={"errors": "failure"})
    lab.publish()
    assert lab.score()["value"] == pytest.approx(0.6)


def test_errors_at_the_limit_are_counted_and_left_out(lab):
    lab.add(episodes((6, {"verified": 1}), (3, {"verified": 0}), (1, {"status": "error", "cell": "rig"})))
    lab.publish()
    assert (lab.score()["value"], lab.score()["n"], lab.score()["n_errors"]) == (pytest.approx(6 / 9), 9, 1)
    assert (lab.score(cell="rig")["status"], lab.score(cell="rig")["value"]) == ("withheld", None)


def test_a_run_that_skips_tasks_is_withheld(lab):
    rows = episodes((10, {"verified": 1}))
    lab.add(rows + [row | {"model": "nine"} for row in rows[:9]] + [row | {"model": "eight"} for row in rows[:8]])
    lab.publish()
    assert lab.score("nine")["status"] == "published"
    assert "covers 8 of the cohort's 10 tasks" in lab.score("eight")["reason"]


def test_missing_verdicts_are_contested_and_never_zero(lab):
    lab.add("model,task,judge\nm,a,1\nm,b,0\nm,c,\nm,d,NaN\n")
    lab.publish()
    assert (lab.score()["status"], lab.score()["judge_value"], lab.score()["value"]) == ("awaiting_audit", 0.5, None)
    assert "2 contested rollouts" in lab.score()["reason"]
    assert "unaudited" in lab.cli("scores").out


def test_a_perfect_small_audit_still_gives_a_wide_interval(lab):
    lab.methodology(audit={"size": 12})
    lab.add(episodes((200, {"judge": 1})))
    lab.audit(lambda row: "pass")
    lab.publish()
    score = lab.score()
    assert (score["value"], score["n_audited"], score["agreement"], score["kappa"]) == (1, 12, 1, None)
    assert score["low"] < 0.8
    assert score["human_agreement"] is None


def test_agreement_is_weighted_by_stratum(lab):
    lab.methodology(audit={"size": 10})
    lab.add(episodes((90, {"judge": 1}), (10, {"judge": 0})))
    lab.audit(lambda row: 1)
    lab.publish()
    # Five labels in each stratum, and the judge is wrong about the small one.
    assert (lab.score()["agreement"], lab.score()["value"]) == (pytest.approx(0.9), 1)


def test_a_poor_judge_waits_for_labels_then_is_withheld_until_all_are_labelled(lab):
    lab.methodology(audit={"size": 10})
    lab.add(episodes((200, {"judge": 1})))
    answers = iter([1, 0] * 100)
    for size, status in ((10, "awaiting_audit"), (100, "withheld"), (200, "published")):
        lab.audit(lambda row: next(answers), "--size", size)
        lab.publish()
        assert lab.score()["status"] == status
    assert lab.score()["value"] == pytest.approx(0.5)


def test_reviewers_who_disagree_withhold_only_what_rests_on_them(lab):
    rows = episodes((12, {"judge": 1}))
    lab.add(rows + [row | {"model": "checked", "verified": 1} for row in rows])
    sheet = lab.audit(lambda row: 1)
    second = [{"item": row["item"], "outcome": number(row) < 6} for row in sheet.to_dicts()]
    lab.cli("audit", "import", lab.write("second.csv", second), "--reviewer", "simulated-2")
    lab.publish()
    assert (lab.score("m")["status"], lab.score("m")["human_agreement"]) == ("withheld", 0.5)
    assert lab.score("checked")["status"] == "published"


def test_progress_is_corrected_by_the_audit_and_waits_for_it(lab):
    lab.methodology(audit={"size": 10})
    lab.add(episodes((40, {"judge": 1, "progress": 0.9})))
    sheet = lab.audit(lambda row: 1)
    lab.publish()
    assert lab.score(metric="progress")["status"] == "awaiting_audit"
    answers = [{"item": item, "outcome": 1, "progress": 0.7} for item in sheet["item"]]
    lab.cli("audit", "import", lab.write("progress.csv", answers), "--reviewer", "simulated-1")
    lab.publish()
    score = lab.score(metric="progress")
    assert (score["value"], score["judge_value"]) == pytest.approx((0.7, 0.9))


def test_robot_labels_are_kept_and_the_methodology_says_which_succeed(lab):
    labels = ["expert_success", "slow_success", "partial_success", "unsafe"]
    lab.add(episodes(*((1, {"verified": label}) for label in labels)))
    lab.publish()
    assert lab.score()["value"] == 0.5
    assert [row["outcome"] for row in lab.cli("rollouts", "--outcome", "failure", "--json").json] == labels[2:]
    lab.methodology("v2", success={"outcomes": ["expert_success"]})
    lab.publish()
    assert lab.score()["value"] == 0.25
