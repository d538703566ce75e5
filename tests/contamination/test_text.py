"""What counts as a leak of text, ids and groups, and what does not."""

import json

import pytest
from leak_support import check, found, freeze, prose

from support import real_data


def test_copies_are_found_with_their_kind_and_passage(lab):
    tasks = {name: prose(name) for name in ("same", "edited", "inside", "safe")}
    freeze(lab, tasks)
    words = tasks["inside"].split()
    wrapped = "\n".join(" ".join(words[at : at + 6]) for at in range(0, 30, 6))
    edited = tasks["edited"].split()
    edited[15] = "changed"
    records = [
        tasks["same"].upper() + "!",
        " ".join(edited),
        f"{prose(1, 1500)}\n{wrapped}\n{prose(2, 1470)}",
        prose(3),
    ]
    report = check(lab, [{"id": f"d{number}", "text": text} for number, text in enumerate(records)])
    assert found(report) == [("edited", "d1", "near_duplicate"), ("inside", "d2", "contained"), ("same", "d0", "exact")]
    similarity = {finding["task"]: finding["similarity"] for finding in report["findings"]}
    assert similarity == {"same": 1, "inside": 1, "edited": pytest.approx(21 / 26)}
    assert report["findings"][1]["evidence"] == tasks["inside"]
    assert (report["release"], report["passed"], report["findings"][0]["cohort_version"]) == ("r", False, 1)


def test_phrases_scattered_over_a_book_are_not_a_copy(lab):
    freeze(lab, {"t": prose(0)})
    words = prose(0).split()
    book = " ".join(f"{' '.join(words[at : at + 8])} {prose(at + 1, 300)}" for at in range(0, 24, 4))
    assert check(lab, [book], code=0)["status"] == "clean"


def test_scripts_without_latin_letters_or_spaces(lab):
    freeze(
        lab,
        {
            "ru": "Где находится вокзал",
            "zh": "今天北京的天气怎么样",
            "ja": "明日の会議は午後三時から第二会議室で行われます",
        },
    )
    assert check(lab, ["Сколько стоит билет", "我想买一张去上海的票"], code=0)["findings"] == []
    report = check(
        lab,
        ["где находится вокзал?", "今天北京市的天气怎么样", "連絡：明日の会議は午後三時半から第二会議室で行われます"],
    )
    assert [(task, kind) for task, _, kind in found(report)] == [
        ("ja", "near_duplicate"),
        ("ru", "exact"),
        ("zh", "near_duplicate"),
    ]


def test_an_empty_task_matches_nothing_and_is_reported(lab):
    freeze(lab, {"empty": "", "dots": "...", "full": prose(1)})
    report = check(lab, ["", "...", " "], code=0)
    assert (report["findings"], report["cohorts"][0]["uncheckable_tasks"]) == ([], ["dots", "empty"])


def test_a_cohort_with_nothing_to_look_for_is_never_clean(lab):
    freeze(lab, {"t1": "", "t2": ""})
    assert check(lab, [prose(1)], code=0)["status"] == "unchecked"


def test_a_shared_instruction_is_no_evidence_and_hides_nothing(lab):
    instruction = prose("instruction", 60)
    freeze(lab, {f"t{n}": f"{instruction} {prose(n, 9)} {prose('ending', 12)}" for n in range(200)})
    others = [f"{instruction} {prose(n, 9)} {prose('ending', 12)}" for n in range(200, 400)]
    assert check(lab, [*others, instruction], code=0)["findings"] == []
    assert found(check(lab, [prose(7, 9)])) == [("t7", "release.jsonl:1", "contained")]


def test_tasks_that_differ_in_one_slot_are_told_apart(lab):
    def task(number):
        return f"{prose(1, 15)} {number} {prose(2, 15)}"

    freeze(lab, {f"t{n}": task(n) for n in range(10)})
    assert found(check(lab, [task(77), f"Question: {task(4)} Answer: yes"])) == [
        ("t4", "release.jsonl:2", "near_duplicate")
    ]


def test_short_texts_match_whole_and_generic_instructions_never(lab):
    instructions = {"a": "open the drawer", "b": "Pick up the red block and put it in the bowl"}
    freeze(lab, instructions | {"q": "Who wrote Hamlet?", "cup": "who won the football world cup in the year 2010"})
    records = [
        *instructions.values(),
        "Nobody asks who wrote Hamlet",
        "who won the football world cup in the year 2014",
    ]
    assert found(check(lab, [*records, "who wrote hamlet"])) == [("q", "release.jsonl:5", "exact")]


def test_rollouts_leak_by_id_and_by_content(lab):
    refusal = prose("refusal", 40)
    rows = [{"model": "m", "task": f"t{n}", "rollout_id": str(n), "output": refusal} for n in range(5)]
    trace = json.dumps([{"role": "assistant", "content": prose("trace", 300).replace(" ", "\n")}])
    rows += [
        {"model": "m", "task": "long", "rollout_id": "ep_0001", "output": prose("answer", 40)},
        {"model": "m", "task": "agent", "trace": trace},
    ]
    lab.add(rows, name="rollouts.jsonl")
    records = [
        {"id": 1, "text": refusal},
        {"id": "by-id", "rollout_id": 3},
        {"id": "ep_0001", "text": "anything"},
        {"id": "by-task", "task_id": "t4"},
        {"id": "by-text", "text": prose("answer", 40)},
        {"id": "by-trace", "messages": [{"role": "user", "content": f"{prose(1, 200)} {prose('trace', 300)}"}]},
    ]
    assert found(check(lab, records)) == [
        ("agent", "by-trace", "contained"),
        ("long", "by-text", "exact"),
        ("long", "ep_0001", "id"),
        ("t3", "by-id", "id"),
        ("t4", "by-task", "id"),
    ]


def test_groups_are_shared_clean_or_unchecked(lab):
    freeze(lab, {"t1": {"group.location": "Lab A"}, "t2": {"group.location": "lab b"}})
    lab.add([{"model": "m", "task": "t2", "group.operator": "7"}])
    both = {"group.location": "lab c", "group.operator": "07"}
    assert check(lab, [both], code=0)["status"] == "clean"
    for release in ([{"group.location": "lab c"}], [both, {"group.location": "lab c"}]):
        report = check(lab, release, code=0)
        assert (report["status"], report["cohorts"][0]["unchecked_groups"]) == ("unchecked", ["operator"])
    report = check(lab, [{"site": " LAB  a"}, {"leakage_groups": {"operator": [7, 8]}}], "--map", "site=group.location")
    assert [(f["task"], f["kind"], f["evidence"]) for f in report["findings"]] == [
        ("t1", "group", "group.location lab a"),
        ("t2", "group", "group.operator 7"),
    ]


def test_groups_and_ids_match_however_each_side_spells_a_list_or_a_number(lab):
    freeze(lab, {"list": {"group.object": ["mug", "cup"]}, "pan": {"group.object": "pan"}, "7": {"group.unit": "7.0"}})
    lab.add([{"model": "m", "task": "pan", "rollout_id": "17"}])
    release = [
        {"id": "a", "group.object": "cup"},
        {"id": "b", "group.object": '["lid", "pan"]'},
        {"id": "c", "groups": '{"unit": 7}'},
        {"id": "d", "rollout_id": 17.0},
    ]
    expected = [("7", "c", "group"), ("list", "a", "group"), ("pan", "b", "group"), ("pan", "d", "id")]
    assert found(check(lab, release)) == expected


def test_chat_messages_kept_as_json_text_are_read_as_what_they_say(lab):
    def chat(text):
        return [{"role": "user", "content": text}]

    questions = {"chat": "Где находится вокзал", "plain": "今天北京的天气怎么样", "odd": prose(1)}
    freeze(lab, questions | {"chat": chat(questions["chat"])})
    release = [questions["chat"], {"messages": json.dumps(chat(questions["plain"]))}, {"group": questions["odd"]}]
    assert found(check(lab, release)) == [
        ("chat", "release.jsonl:1", "exact"),
        ("odd", "release.jsonl:3", "exact"),
        ("plain", "release.jsonl:2", "exact"),
    ]


def test_an_id_that_two_cohorts_share_leaks_from_both(lab):
    freeze(lab, {"shared": prose(1)})
    freeze(lab, {"shared": prose(2), "safe": prose(3)}, cohort="d")
    report = check(lab, [{"task_id": "shared"}, prose(9)], "--write-clean", "clean")
    assert [(f["cohort"], f["task"]) for f in report["findings"]] == [("c", "shared"), ("d", "shared")]
    assert report["removed"] == 1


def test_a_group_in_many_records_is_counted_in_full_and_listed_in_part(lab):
    freeze(lab, {"t": {"group.object": "mug"}})
    report = check(lab, [{"group.object": "mug"}] * 250, "--write-clean", "clean")
    assert (len(report["findings"]), report["findings"][0]["records"], report["removed"]) == (100, 250, 250)


def test_overlaps_inside_and_across_cohorts(lab):
    freeze(lab, {name: {"input": prose(seed), "group.site": "x"} for name, seed in {"a": 1, "b": 1, "c": 2}.items()})
    freeze(lab, {"d": {"input": f"{prose(2)} {prose(9)}", "group.site": "y"}, "e": prose(3)}, cohort="other")
    pairs = lab.cli("contamination", "overlaps", "--json").json
    assert [(p["task"], p["other_task"], p["kind"]) for p in pairs] == [("b", "a", "exact"), ("d", "c", "contained")]


def test_gsm8k_s_training_split_flags_only_its_two_known_near_copies(lab):
    folder = real_data("contamination") / "gsm8k"
    lines = (folder / "test.jsonl").read_text().splitlines()
    freeze(lab, {str(number): json.loads(line)["question"] for number, line in enumerate(lines, 1)})
    pairs = [(task, record) for task, record, _ in found(check(lab, folder / "train.jsonl"))]
    # Among the pairs that share a 13-gram, as the data's source lists them.
    assert pairs == [("603", "train.jsonl:1315"), ("603", "train.jsonl:5163"), ("633", "train.jsonl:21")]
