import shutil
from types import SimpleNamespace

import numpy as np
import pytest

from NoduleCADLib.candidates import MASS_SCORE, Candidate
from NoduleCADLib.evaluation import ScanTruth
from NoduleCADLib.networks.segmenter import load_segmenter
from NoduleCADLib.networks.weights import shipped_weights
from training.benchmarks import ablation, folds
from training.data import Dataset
from training.detector import calibration
from training.detector.calibration import calibrate, fit_calibration, recalibrated, reliability
from training.detector.scores import CropScores, ScanScores, Scores, summarise

ONE_NODULE_A_SCAN = {"uid": ScanTruth(np.zeros((1, 4)), np.empty((0, 4)))}


def scores(nodules, in_scan=(0.5,), in_crop=()):
    crops = [
        CropScores(patient_id=str(i), diameter_mm=5.0, is_subsolid=False, nodule=score, false=in_crop)
        for i, score in enumerate(nodules)
    ]
    return Scores(tuple(crops), (ScanScores(marks=(0.99, *in_scan), false=in_scan),))


def test_margins_count_as_further_scans_and_ignored_marks_as_marks():
    figures = summarise(scores([0.6] * 60, in_crop=(0.7,)))
    assert figures["groups"].keys() == {"all", "under 6 mm", "all, margins too"}
    assert [figures["groups"][name]["cpm"] for name in ("all", "all, margins too")] == [1, 0]
    assert list(figures["at_default_score"].values()) == [1, 1, 2, 1]


def test_kept_scores_come_back_whole(tmp_path):
    measured = scores([0.9, -np.inf])
    Scores.kept(tmp_path / "scores.json", lambda: measured)
    assert Scores.kept(tmp_path / "scores.json", None) == measured


def test_recalibration_moves_logits_and_leaves_a_miss_missed_and_a_mass_at_its_cap():
    moved = recalibrated(scores([0.75, -np.inf], in_scan=(0.25, MASS_SCORE)), (2.0, -np.log(3)))
    assert [crop.nodule for crop in moved.crops] == pytest.approx([0.75, -np.inf])
    assert moved.scans[0].false == pytest.approx((1 / 28, MASS_SCORE))


def test_a_capped_mass_does_not_move_the_calibration():
    without, with_mass = (scores([0.99, 0.8], in_scan=(0.9, 0.3, *mass)) for mass in ((), (MASS_SCORE,)))
    assert fit_calibration(with_mass, ONE_NODULE_A_SCAN) == fit_calibration(without, ONE_NODULE_A_SCAN)


def test_calibrating_again_leaves_the_file_as_it_is(tmp_path, monkeypatch):
    def mark_val(weights, dataset, planes):
        line = load_segmenter(weights).network.config.calibration
        # The last is a mass that one calibration caps and another does not.
        marks = (0.99, 100), (0.8, 100), (0.9, 100), (0.3, 100), (0.6, 50_000)
        found = [Candidate((0, 0, 0), *mark, None).score(line, 0) for mark in marks]
        return SimpleNamespace(scores=lambda: scores(found[:2], in_scan=tuple(found[2:])))

    monkeypatch.setattr(calibration, "by_pipeline", lambda weights: weights)
    monkeypatch.setattr(calibration, "mark_val", mark_val)
    weights = shutil.copy(shipped_weights("segmenter"), tmp_path / "segmenter.safetensors")
    dataset = SimpleNamespace(reference=ONE_NODULE_A_SCAN)
    expected = fit_calibration(scores([0.99, 0.8], in_scan=(0.9, 0.3)), ONE_NODULE_A_SCAN)
    assert calibrate(weights, dataset) == pytest.approx(expected, abs=1e-4)
    once = weights.read_bytes()
    calibrate(weights, dataset)
    assert weights.read_bytes() == once
    assert load_segmenter(weights).network.config.calibration == pytest.approx(expected, abs=1e-4)


def test_reliability_weighs_crops_down_to_the_nodules_of_as_many_scans():
    (band,) = reliability(scores([0.6] * 10, in_scan=(0.4,)), ONE_NODULE_A_SCAN)
    assert band == pytest.approx({"from": 0.3, "to": 0.7, "marks": 11, "score": 0.5, "true": 0.5})


def test_the_ablation_gives_each_gain_over_mip_beside_the_papers_figure():
    rows = {
        ("mip", "three", "three"): scores([0.4] * 4),
        ("maxmip", "axial", "axial"): scores([0.6] * 4),
    }
    cells = ablation.table(rows).splitlines()[-1].strip("| ").split(" | ")
    assert cells[3:5] == ["1.000 (1.000 to 1.000)", "+0.429 (+0.429 to +0.429)"]
    assert cells[-1] == "0.877"


def test_each_patient_is_held_out_once_and_no_test_patient_ever(shared):
    dataset = Dataset.open(shared / "data")
    splits = folds.splits(dataset)
    assert all(sorted(split[p] for split in splits) == ["train", "train", "val"] for p in splits[0])
    assert {dataset.split[patient] for patient in splits[0]} == {"train", "val"}
