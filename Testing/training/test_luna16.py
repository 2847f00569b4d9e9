import json
from dataclasses import asdict, replace

import numpy as np
import pytest

from NoduleCADLib.evaluation import ScanTruth
from NoduleCADLib.networks.weights import shipped_weights
from NoduleCADLib.pipeline import Engine
from NoduleCADLib.settings import PLANES
from NoduleCADLib.tables import CANDIDATE_COLUMNS, read_candidates, write_csv
from training import presets
from training.__main__ import main
from training.data.scans import scan_volumes
from training.data.store import write_volumes
from training.data.tables import SUBSET_COLUMNS, SUBSETS, read_subsets, write_reference
from training.luna16.fold import Fold, fold_split


@pytest.fixture
def deeplung(shared, tmp_path):
    """DeepLung's published marks, laid out as ten folds."""
    marks = read_candidates(shared / "data/luna16/deeplung_predictions.csv.xz")
    members = read_subsets(shared / "data/luna16")
    for subset in SUBSETS:
        folder = tmp_path / f"deeplung/fold-{subset}"
        series = [uid for uid, member in members.items() if member.subset == subset]
        rows = [(uid, *mark) for uid in series if uid in marks for mark in marks[uid].tolist()]
        write_csv(folder / "candidates.csv", CANDIDATE_COLUMNS, rows)
        fold = Fold("maxmip", list(PLANES), {}, subset, series, 888 - len(series), is_whole=True)
        (folder / "fold.json").write_text(json.dumps(asdict(fold)))
    return [
        "join",
        str(tmp_path / "deeplung"),
        "--data",
        str(shared / "data"),
        "--out",
        str(tmp_path / "out"),
    ]


def test_joined_folds_give_the_published_score(deeplung, tmp_path):
    assert main(deeplung) == 0
    own, _, paper = (tmp_path / "out/table.md").read_text().splitlines()[2:]
    assert own == "| deeplung (maxmip) | 0.692 | 0.769 | 0.824 | 0.865 | 0.893 | 0.917 | 0.933 | 0.842 |"
    assert paper.startswith("| The paper's maxmip | 0.800 |")
    sizes = json.loads((tmp_path / "out/deeplung/froc.json").read_text())["by_size"]
    assert sizes[0]["size"] == "under 5 mm"
    assert sum(size["nodules"] for size in sizes) == 1186


def test_missing_or_unlike_folds_are_refused_or_labelled(deeplung, tmp_path, capsys):
    for subset in range(2, 10):
        (tmp_path / f"deeplung/fold-{subset}/fold.json").unlink()
    assert main(deeplung) == 1
    assert "no fold 2, 3, 4" in capsys.readouterr().err
    assert main([*deeplung, "--partial"]) == 0
    assert "INCOMPLETE, not a LUNA16 result" in (tmp_path / "out/table.md").read_text()
    assert json.loads((tmp_path / "out/deeplung/froc.json").read_text())["scans"] == 178

    path = tmp_path / "deeplung/fold-1/fold.json"
    path.write_text(json.dumps(asdict(replace(Fold(**json.loads(path.read_text())), planes=["axial"]))))
    assert main([*deeplung, "--partial"]) == 1
    assert "folds 0 and 1 were run with other settings" in capsys.readouterr().err


def test_a_patient_in_two_subsets_is_trained_on_for_neither(shared):
    members = read_subsets(shared / "data/luna16")
    assert [s for s in SUBSETS if fold_split(members, s)["LIDC-IDRI-0332"] == "val"] == [2, 6]


def test_a_fold_searches_only_what_it_did_not_train_on_and_only_once(
    small_phantom, small_phantom_result, tmp_path, monkeypatch, capsys
):
    data, scans = tmp_path / "data", [("a", "A", 0), ("b", "B", 1)]
    volumes = scan_volumes(small_phantom.scan, 2.0)
    for uid, *_ in scans:
        write_volumes(data / f"volumes/{uid}.safetensors", volumes)
    write_csv(data / "volumes/index.csv", ("seriesuid", "patient_id", "digest"), scans)
    write_csv(data / "luna16/subsets.csv", SUBSET_COLUMNS, scans)
    write_csv(data / "split.csv", ("patient_id", "split"), [("B", "train")])
    write_csv(data / "crops/index.csv", ("crop",), [])
    write_reference(data / "luna16", dict.fromkeys("abc", ScanTruth(np.empty((0, 4)), np.empty((0, 4)))))
    trained = []

    def train(arguments, dataset, out):
        trained.append(dataset.patients("train"))
        return shipped_weights("segmenter")

    monkeypatch.setattr(presets, "train", train)
    command = ["fold", "compact", "1", "--data", str(data), "--out", str(tmp_path / "run")]
    assert main(command) == 1
    assert "lacks 1 of LUNA16's 3 scans" in capsys.readouterr().err
    assert main([*command, "--partial"]) == 0
    assert trained == [{"A"}]
    table = tmp_path / "run/fold-1/candidates.csv"
    ((uid, marks),) = read_candidates(table).items()
    assert uid == "b"
    assert marks[0, :3] == pytest.approx(small_phantom_result.findings.nodules[0].centre_lps_mm, abs=0.01)

    first = table.read_bytes()
    monkeypatch.delattr(Engine, "detect")
    assert main([*command, "--partial"]) == 0
    assert table.read_bytes() == first
