import shutil
from functools import partial

import polars as pl
import pytest
from deltalake import write_deltalake

from heldout.publishing import verify as replay
from heldout.scoring import estimator
from heldout.scoring.intervals import wilson
from support import Lab


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("published"))
    lab.write("clip.mp4", "frames")
    lab.add(
        [
            {"model": "m", "task": f"t{n}", "cell": "ab"[n % 2], "judge": n % 4 > 0, "media": "clip.mp4"}
            for n in range(80)
        ]
    )
    lab.audit(lambda row: int(row["task"][1:]) % 4 > 0 and row["task"] != "t7")
    lab.publish()
    return lab


@pytest.fixture
def lab(original, tmp_path):
    """A copy in another folder, which must verify as the original does."""
    return Lab(shutil.copytree(original.root, tmp_path / "moved project"))


def data_file(lab, table):
    return max((lab.root / ".heldout/tables" / table).rglob("part-*.parquet"), key=lambda path: path.stat().st_size)


def failure(lab):
    outcome = lab.cli("verify", "--json", code=1).json
    return outcome["result"], " ".join(outcome["problems"])


def test_a_publication_replays_after_more_data_and_with_its_methodology_gone(lab):
    publication = lab.score()["publication"]
    lab.add([{"model": "later", "task": "t0", "judge": 1}])
    lab.methodology("v2", audit={"size": 20})
    (lab.root / "methodologies/v1.yaml").unlink()
    outcome = lab.cli("verify", publication, "--json").json
    assert outcome["passed"]
    assert outcome["values"] > 30


@pytest.mark.parametrize(
    ("table", "change"),
    [
        ("published_scores", pl.col("value") + 1e-6),
        ("published_scores", pl.lit("looks fine").alias("reason")),
        ("cell_metrics", pl.col("low") + 0.01),
        ("audited_labels", pl.lit("success").alias("outcome")),
        ("human_labels", pl.lit("success").alias("outcome")),
        ("raw_rollouts", pl.lit("edited").alias("output")),
        ("publications", pl.lit("{").alias("rules")),
        ("batches", pl.lit("0").alias("digest")),
    ],
    ids=lambda value: value if isinstance(value, str) else value.meta.output_name(),
)
def test_an_altered_value_or_input_fails(lab, table, change):
    path = data_file(lab, table)
    pl.read_parquet(path, hive_partitioning=False).with_columns(change).write_parquet(path)
    result, problems = failure(lab)
    assert result == "altered"
    assert table == "batches" or table in problems


def test_a_deleted_file_names_its_table_and_version(lab):
    data_file(lab, "human_labels").unlink()
    assert "Table human_labels at version 1" in failure(lab)[1]


def test_rows_slipped_into_an_old_batch_are_found(lab):
    table = str(lab.root / ".heldout/tables/human_labels")
    write_deltalake(table, pl.read_delta(table).head(1).with_columns(outcome=pl.lit("failure")), mode="append")
    assert "wrote 50 rows, and has 51 now" in failure(lab)[1]


def test_altered_media_is_found(lab):
    next((lab.root / ".heldout/media").rglob("*.mp4")).write_text("other frames")
    assert "has changed" in failure(lab)[1]


def test_a_corrected_method_is_told_from_altered_data(lab, monkeypatch):
    monkeypatch.setattr(estimator, "wilson", partial(wilson, quantile=2.0))
    monkeypatch.setattr(replay, "ESTIMATOR_VERSION", 2)
    result, problems = failure(lab)
    assert result == "method_corrected"
    assert "low is stored as" in problems


def test_the_same_inputs_are_published_once(lab):
    before = lab.project.store.snapshot().versions
    assert lab.publish() == lab.score()["publication"]
    assert lab.project.store.snapshot().versions == before


def test_a_published_methodology_cannot_be_edited_but_may_be_reworded(lab):
    lab.write("methodologies/v1.yaml", "# Only a comment, and a default spelled out.\naudit: {size: 50}\n")
    lab.publish()
    lab.methodology("v1", gates={"min_agreement": 0.5})
    assert "gates.min_agreement was 0.7, now 0.5" in lab.cli("run", code=2).err


def test_a_misspelt_rule_is_refused(lab):
    lab.methodology("v2", gates={"min_agrement": 0.5})
    assert "v2.yaml, gates.min_agrement: no such setting" in lab.cli("run", code=2).err
