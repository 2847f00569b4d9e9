import shutil
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk

import NoduleCADLib
from NoduleCADLib.candidates import Candidate
from NoduleCADLib.detectors import Mark, SegmentingDetector, segmenting
from NoduleCADLib.itk import image_from_volume
from NoduleCADLib.masks import holds
from NoduleCADLib.reading import read_scan
from NoduleCADLib.scan import Scan
from NoduleCADLib.settings import DetectSettings
from NoduleCADLib.volume import Volume

# LUNA16's centres and diameters for LIDC-IDRI-0003, with the side of each.
REAL_NODULES = [
    ((72.29, 76.90, -190.46), 21.45, "left"),
    ((23.49, -47.63, -172.28), 8.79, "left"),
    ((-47.40, -30.17, -169.62), 12.82, "right"),
]


def marks_near(result, centre, radius_mm):
    return [
        n for n in result.findings.nodules if np.linalg.norm(np.subtract(n.centre_lps_mm, centre)) < radius_mm
    ]


def test_the_real_scan_has_its_three_nodules_marked_once_each(engine, real_scan_folder):
    result = engine.detect(read_scan(real_scan_folder))
    for centre, diameter_mm, side in REAL_NODULES:
        (nodule,) = marks_near(result, centre, diameter_mm / 2)
        assert nodule.measurements.side == side
        assert holds(result.masks[nodule.id], centre)
    assert len(result.findings.nodules) <= 10


def test_the_phantom_nodules_are_ranked_and_numbered(small_phantom, small_phantom_result):
    nodules = small_phantom_result.findings.nodules
    assert [n.id for n in nodules] == list(range(1, len(nodules) + 1))
    assert [n.score for n in nodules] == sorted((n.score for n in nodules), reverse=True)
    for truth in small_phantom.nodules:
        (nodule,) = marks_near(small_phantom_result, truth.centre_lps_mm, 2)
        assert nodule.measurements.mean_diameter_mm == pytest.approx(truth.diameter_mm, abs=2)


@pytest.mark.parametrize("orientation", ["RAI", "SLP", "AIR"])
def test_any_axis_order_gives_the_same_patient_coordinates(small_phantom, small_phantom_result, orientation):
    turned = sitk.DICOMOrient(image_from_volume(small_phantom.hu), orientation)
    found = NoduleCADLib.detect(turned, device="cpu").findings.nodules
    expected = small_phantom_result.findings.nodules
    np.testing.assert_allclose(
        [n.centre_lps_mm for n in found], [n.centre_lps_mm for n in expected], atol=0.01
    )
    assert [n.measurements.side for n in found] == [n.measurements.side for n in expected]


def test_a_crop_is_searched_without_the_lung_mask(engine, small_phantom):
    centre = small_phantom.nodules[1].centre_lps_mm
    crop = Scan(small_phantom.hu.crop(small_phantom.hu.box_around(centre, 22)))
    stages = []
    result = engine.detect(
        crop, DetectSettings(lung_mask=False, planes=("coronal",)), lambda *s: stages.append(s)
    )
    assert len(marks_near(result, centre, 2)) == 1
    assert "whole image" in result.findings.notes[-1]
    assert [stage for stage, _ in stages if "plane" in stage] == ["Reading the coronal plane"]
    assert [share for _, share in stages] == sorted(share for _, share in stages)


def test_the_api_writes_results_and_rates_a_point(small_phantom, small_phantom_file, tmp_path):
    truth = small_phantom.nodules[0]
    result = NoduleCADLib.characterize(small_phantom_file, truth.centre_lps_mm, out=tmp_path)
    (nodule,) = marks_near(result, truth.centre_lps_mm, 1)
    assert nodule.score is None
    assert {f.name for f in tmp_path.iterdir()} == {"findings.json", "nodules.mrk.json", "nodules.seg.nrrd"}


def test_an_edited_mask_on_another_grid_is_measured_in_place(engine, small_phantom, small_phantom_result):
    mask = small_phantom_result.masks[1]
    result = engine.characterize_mask(small_phantom.scan, mask.reoriented(-np.eye(3)))
    assert result.findings.nodules[0].measurements == small_phantom_result.findings.nodules[0].measurements
    with pytest.raises(NoduleCADLib.NothingToOutlineError):
        engine.characterize_mask(small_phantom.scan, mask.with_array(np.zeros_like(mask.array)))


def test_the_first_feature_is_brightest_on_the_nodule(engine, small_phantom):
    truth = small_phantom.nodules[1]
    feature = engine.features(small_phantom.scan, small_phantom.hu.box_around(truth.centre_lps_mm, 20))[0]
    brightest = feature.to_lps(np.unravel_index(feature.array.argmax(), feature.array.shape))
    assert np.linalg.norm(brightest - truth.centre_lps_mm) < truth.diameter_mm / 2


@pytest.mark.parametrize(
    "wrong", [{"min_score": 2}, {"min_score": float("nan")}, {"planes": ()}, {"planes": ("top",)}]
)
def test_wrong_settings_are_refused(wrong):
    with pytest.raises(NoduleCADLib.InputError):
        DetectSettings(**wrong)


def test_the_manual_s_python_example_runs(small_phantom_file, tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs/command-line.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    Path("nodulecad-demo").mkdir()
    shutil.copy(small_phantom_file, "nodulecad-demo/phantom.nrrd")
    names = {}
    exec(manual.partition("```python")[2].partition("```")[0], names)
    assert marks_near(names["again"], names["first"].centre_lps_mm, 1)
    assert Path("results/phantom/findings.json").is_file()


@pytest.mark.parametrize("diameter_mm", [40, 70])
def test_a_smooth_mass_is_one_finding_with_even_odds_and_a_note(engine, diameter_mm):
    grid = Volume(np.empty((112, 112, 112)), np.eye(4)[:, [2, 1, 0, 3]])
    distance = np.linalg.norm(np.indices(grid.array.shape).T - 56, axis=-1)
    hu = (
        -850
        + 880 * np.clip(diameter_mm / 2 + 0.5 - distance, 0, 1)
        + np.random.default_rng(0).normal(0, 20, distance.shape)
    )
    result = engine.detect(Scan(grid.with_array(hu.astype(np.int16))), DetectSettings(lung_mask=False))
    (mass,) = result.findings.nodules
    assert mass.measurements.mean_diameter_mm == pytest.approx(diameter_mm, abs=3)
    assert mass.score == 0.5
    assert "larger than any nodule" in result.findings.notes[-1]


def test_raising_the_least_score_only_removes_marks(engine, small_phantom, monkeypatch):
    def mark(nodule, reach_mm, score):
        cube = small_phantom.hu.crop(small_phantom.hu.box_around(nodule.centre_lps_mm, reach_mm))
        return Mark(nodule.centre_lps_mm, score, cube.with_array(np.ones(cube.array.shape, bool)))

    # As a mass and a piece of it: the whole ranks first, and yet scores less.
    large, other = small_phantom.nodules[:2]
    marks = [mark(large, 5, 0.5), mark(large, 2, 0.9), mark(other, 3, 0.7)]
    monkeypatch.setattr(SegmentingDetector, "marks", lambda *_: (list(marks), ()))
    listed = {
        least: [
            (n.id, n.score)
            for n in engine.detect(small_phantom.scan, DetectSettings(min_score=least)).findings.nodules
        ]
        for least in (0.1, 0.6, 0.8)
    }
    assert listed == {0.1: [(1, 0.5), (2, 0.7)], 0.6: [(1, 0.7)], 0.8: []}


@pytest.mark.parametrize(("raw_score", "is_noted"), [(0.2, False), (0.99, True)])
def test_an_unlisted_mass_is_noted_unless_it_is_faint(
    engine, small_phantom, monkeypatch, raw_score, is_noted
):
    monkeypatch.setattr(segmenting, "search", lambda *_: [Candidate((0, 0, 0), raw_score, 50_000, None)])
    findings = engine.detect(small_phantom.scan, DetectSettings(min_score=0.6)).findings
    assert not findings.nodules
    assert any("larger than any nodule" in note for note in findings.notes) == is_noted
