"""Formats, damaged input, clean copies, sharding and resuming."""

import gzip
import json
import random

import polars as pl
import pyarrow as pa
import pytest
from leak_support import check, found, freeze, prose

from heldout.contamination import records, scan
from heldout.contamination.findings import findings_of
from heldout.contamination.scan import ScanOptions, scan_release
from heldout.contamination.status import held_out_cohorts
from heldout.contamination.targets import build_targets
from heldout.methodology.contamination import ContaminationRules
from support import Lab

TASK = prose("task")
ROWS = [{"text": prose(1)}, {"text": TASK}, {"text": prose(2)}]
LINES = "".join(json.dumps(row) + "\n" for row in ROWS).encode()


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("project"))
    freeze(lab, {"t": TASK})
    return lab


@pytest.fixture(scope="module")
def targets(lab):
    snapshot = lab.project.store.snapshot()
    return build_targets(lab.project.store, snapshot, held_out_cohorts(snapshot), ContaminationRules())


@pytest.fixture
def every_format(tmp_path):
    folder = tmp_path / "release"
    (folder / "deep").mkdir(parents=True)
    (folder / "a.jsonl").write_bytes(b"\xef\xbb\xbf" + LINES.replace(b"\n", b"\r\n\r\n"))
    (folder / "b.json.gz").write_bytes(gzip.compress(LINES))
    (folder / "c.jsonl.zst").write_bytes(pa.compress(LINES, "zstd", asbytes=True))
    (folder / "d.json").write_text(json.dumps(ROWS, indent=2))
    pl.DataFrame(ROWS).write_parquet(folder / "deep" / "e.parquet", row_group_size=1)
    (folder / "f.csv").write_text("Export of March\nText;N\n" + "".join(f"{row['text']};1\n" for row in ROWS))
    (folder / "g.txt").write_text(f"{prose(3)}\n{TASK}\n")
    (folder / "h.md").write_text(prose(4))
    chat = {"messages": [{"role": "user", "content": [{"type": "text", "text": TASK}]}], "score": float("nan")}
    (folder / "i.jsonl").write_text(json.dumps(chat) + "\n" + json.dumps({"question": TASK, "note": "\ud800"}))
    return folder


def test_every_format_is_read_and_written_clean(lab, every_format, tmp_path):
    report = check(lab, every_format, "--write-clean", tmp_path / "clean")
    assert [record for _, record, _ in found(report)] == [
        *("a.jsonl:3", "b.json.gz:2", "c.jsonl.zst:2", "d.json:2", "deep/e.parquet:2"),
        *("f.csv:4", "g.txt", "i.jsonl:1", "i.jsonl:2"),
    ]
    assert (report["records"], report["unreadable"], report["removed"]) == (22, 0, 9)
    again = check(lab, tmp_path / "clean", code=0)
    assert (again["records"], again["status"]) == (13, "clean")
    first, _, last = LINES.splitlines(keepends=True)
    assert gzip.decompress((tmp_path / "clean" / "b.json.gz").read_bytes()) == first + last
    assert check(lab, f"{every_format}/**/*.parquet")["records"] == 3


def test_what_cannot_be_read_is_named_and_fails_the_gate(lab, tmp_path, monkeypatch):
    monkeypatch.setattr(records, "MAX_RECORD_BYTES", 200_000)
    lines = [
        b'{"text": "fine"}',
        b'{"text": "cut',
        b'{"text": "\xff"}',
        b"[" * 100_000,
        b'{"input_ids": [1], "source": "web"}',
    ]
    lines += [b'{"text": "' + b"a" * 300_000 + b'"}', b'{"media": "gone.mp4"}', b'{"text": "fine too"}']
    (folder := tmp_path / "release").mkdir()
    (folder / "a.jsonl").write_bytes(b"\n".join(lines))
    (folder / "b.jsonl.gz").write_bytes(gzip.compress(b'{"text": "x"}\n' * 9)[:-12])
    (folder / "c.parquet").write_bytes(b"not parquet")
    (folder / "d.bin").write_bytes(b"\0\1\2")
    (folder / "e.mp4").write_bytes(b"not a video")
    (folder / "f.csv").write_text("id,text\n1,one,two\n")
    report = check(lab, folder, "--workers", 1, "--write-clean", tmp_path / "clean")
    assert [problem["record"] for problem in report["unreadable_records"]] == [
        *(f"a.jsonl:{row}" for row in range(2, 8)),
        *("b.jsonl.gz:1", "c.parquet:1", "f.csv:2", "d.bin", "e.mp4"),
    ]
    assert (report["unreadable"], report["findings"], report["status"]) == (11, [], "unchecked")
    assert check(lab, tmp_path / "clean", code=0)["records"] == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere"], "is not there"),
        (["empty.jsonl"], "holds no records"),
        (["some.jsonl", "--map", "site=group.location"], "No record has a field 'site'"),
        (["some.jsonl", "--map", "text=words"], "choose text, media"),
        (["some.jsonl", "--write-clean", "methodologies"], "not an empty folder"),
        (["some.jsonl", "--against", "some.jsonl"], "not a file of cohort fingerprints"),
    ],
)
def test_bad_usage_stores_nothing(lab, arguments, message):
    lab.write("empty.jsonl", "\n")
    lab.write("some.jsonl", ROWS)
    before = lab.project.store.snapshot().last_batch
    assert message in lab.cli("check-release", *arguments, "--name", "bad", code=2).err
    assert lab.project.store.snapshot().last_batch == before


def test_a_compressed_table_s_header_is_found_like_any_other(lab, tmp_path):
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(b"Export of March\nText;Task ID\nhello;t\nfine;u\n"))
    assert found(check(lab, tmp_path / "a.csv.gz", "--write-clean", tmp_path / "clean")) == [("t", "a.csv.gz:3", "id")]
    assert gzip.decompress((tmp_path / "clean" / "a.csv.gz").read_bytes()) == b"Text;Task ID\r\nfine;u\r\n"


def test_a_task_across_two_blocks_of_a_long_text_file_is_found(lab, tmp_path):
    (tmp_path / "book.txt").write_text("x " * (2**19 - 50) + TASK + " y" * 2**19)
    report = check(lab, tmp_path / "book.txt")
    assert (report["records"], [finding["similarity"] for finding in report["findings"]]) == (1, [1])


def outcome(path, targets, scratch, shard_bytes, workers=1):
    options = ScanOptions(shard_bytes=shard_bytes, keeps_fingerprints=False)
    with scan_release([str(path)], targets, scratch, options, workers) as scanned:
        return scanned.digest, scanned.unreadable_records(), findings_of("r", scanned.read("hits"), targets).rows()


def test_results_do_not_depend_on_shards_or_workers(targets, every_format, tmp_path):
    (every_format / "z.jsonl").write_bytes(LINES + b"broken\n" + LINES)
    whole = outcome(every_format, targets, tmp_path, 1 << 24)
    assert len(whole[2]) == 11
    # The second size cuts exactly at a line's end.
    for shard_bytes in (50, LINES.index(b"\n") + 1):
        assert outcome(every_format, targets, tmp_path, shard_bytes) == whole
    assert outcome(every_format, targets, tmp_path, 300, workers=2) == whole


def test_an_interrupted_scan_resumes_unless_the_file_changed(targets, tmp_path, monkeypatch):
    release, scan_shard, scanned = tmp_path / "release.jsonl", scan.scan_shard, []
    release.write_bytes(LINES * 4)
    expected = outcome(release, targets, tmp_path, len(LINES))

    def interrupted_at_third(job, shard):
        scanned.append(shard.start // len(LINES))
        if len(scanned) == 3:
            raise KeyboardInterrupt
        return scan_shard(job, shard)

    monkeypatch.setattr(scan, "scan_shard", interrupted_at_third)
    for rewrites, rest in ((False, [2, 3]), (True, [0, 1, 2, 3])):
        scanned.clear()
        with pytest.raises(KeyboardInterrupt):
            outcome(release, targets, tmp_path, len(LINES))
        if rewrites:
            release.write_bytes(LINES * 4)
        assert outcome(release, targets, tmp_path, len(LINES)) == expected
        assert scanned[3:] == rest


def test_damaged_files_never_crash_a_scan(targets, every_format, tmp_path):
    rng = random.Random(1)
    (damaged := tmp_path / "damaged").mkdir()
    for source in sorted(every_format.rglob("*.*")):
        for number in range(25):
            content = bytearray(source.read_bytes())
            for _ in range(rng.randint(1, 4)):
                at = rng.randrange(len(content))
                content[at : at + rng.randint(0, 3)] = rng.choice([b"", b'"', b"\n", b"{", b"\0", rng.randbytes(2)])
            (damaged / f"{number}-{source.name}").write_bytes(content)
    _, unreadable, findings = outcome(damaged, targets, tmp_path, 1 << 24)
    assert len(unreadable) > 50
    assert len(findings) > 50
