import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

from NoduleCADLib.inference import Inference
from NoduleCADLib.networks.segmenter import load_segmenter
from NoduleCADLib.search import SHRINKING
from NoduleCADLib.volume import Volume
from training.data import Dataset
from training.data.sampling import Pose
from training.detector import batches, mining
from training.detector.batches import Sampler
from training.detector.losses import mark_loss, segmentation_loss
from training.detector.mining import mine
from training.detector.sources import BACKGROUND, NODULE, UNKNOWN, CropSource, ScanSource


@pytest.fixture(scope="module")
def crop(shared):
    return next(
        c
        for c in Dataset.open(shared / "data").crops("val")
        if c.patient_id.endswith("0003") and c.diameter_mm < 9
    )


@pytest.fixture(scope="module")
def dataset(shared):
    return Dataset.open(shared / "data")


@pytest.fixture(scope="module")
def scan(dataset):
    (scan,) = dataset.scans("val")
    return ScanSource(scan, dataset.marked[scan.series_uid])


def test_other_marked_findings_are_not_background(dataset, crop):
    other = crop.hu.to_lps([10, 10, 10])
    source = CropSource(crop, np.vstack([dataset.marked[crop.series_uid], [*other, -1]]))
    labels = crop.hu.with_array(source.label)
    assert labels.values_at([crop.centre_lps_mm, other]).tolist() == [NODULE, UNKNOWN]
    assert (source.label[*source.spots.T] == BACKGROUND).all()


def test_a_whole_scans_nodule_is_not_background_even_from_outside_the_part_asked_for(scan):
    *centre, diameter_mm = max(scan.marked.tolist(), key=lambda row: row[3])
    edge, clear = (np.add(centre, [-share * diameter_mm, 0, 0]) for share in (0.5, 1.0))
    assert [scan.labels(at, 2.0).values_at(at) for at in (edge, clear)] == [UNKNOWN, BACKGROUND]
    spots = scan.hu.to_lps(scan.spots)
    assert np.linalg.norm(spots - centre, axis=1).min() > diameter_mm / 2


@pytest.mark.parametrize("spacing_mm", [1.0, 0.8])
def test_cubes_are_cut_at_the_networks_spacing(crop, spacing_mm):
    sampler = Sampler([CropSource(crop, np.empty((0, 4)))], [], spacing_mm=spacing_mm, synthetic=False)
    rng = np.random.default_rng(0)
    # The first of two cubes is always on a nodule.
    batches = [sampler.draw(2, 32, {}, rng) for _ in range(40)]
    volumes_mm3 = [batch.label[0].clamp(min=0).sum() * spacing_mm**3 for batch in batches]
    assert np.median(volumes_mm3) == pytest.approx(crop.mask.array.sum(), rel=0.15)
    assert np.mean([batch.label[0][*batch.anchor] > 0 for batch in batches]) > 0.9


def test_a_cube_of_a_whole_scan_is_labelled_to_its_corners(crop, scan):
    inside = replace(scan, marked=np.empty((0, 4)))
    inside.__dict__["spots"] = np.array([scan.hu.array.shape]) // 2
    sampler = Sampler([CropSource(crop, inside.marked)], [inside], spacing_mm=1.0, synthetic=False)
    batch = sampler.draw(16, 32, {}, np.random.default_rng(0))
    assert batch.label[10:12].max() == pytest.approx(BACKGROUND)


def test_one_cube_in_sixteen_shows_a_scan_as_the_search_for_masses_does(crop, scan, monkeypatch):
    # Stripes of 16 mm, so that the number in a cube tells its scale.
    stripes = np.where(np.arange(256) // 8 % 2, -650, -1000).astype(np.int16)
    hu = Volume(np.tile(stripes[:, None, None], (1, 136, 136)), np.eye(4))
    region = hu.with_array(np.pad(np.ones((128, 8, 8), bool), 64))
    striped = ScanSource(replace(scan.scan, key="stripes", hu=hu, region=region), np.empty((0, 4)))
    monkeypatch.setattr(ScanSource, "spots", property(lambda source: source.air_spots))
    monkeypatch.setattr(Sampler, "_pose", lambda *_: Pose())
    monkeypatch.setattr(batches, "simulate_scanner", lambda hu, _: hu)
    sampler = Sampler([CropSource(crop, np.empty((0, 4)))], [striped], spacing_mm=1.0, synthetic=True)
    rng, counts, mass_voxels = np.random.default_rng(0), set(), []
    for _ in range(12):
        batch = sampler.draw(16, 32, {}, rng)
        ct, label = batch.ct[8], batch.label[8]
        edges = [ct[:, 0, 0], ct[0, :, 0], ct[0, 0]]
        counts.add(max(int(torch.fft.rfft(edge - edge.mean()).abs().argmax()) for edge in edges))
        mass_voxels.append(float(label.clamp(min=0).sum()))
    assert counts == {32 * factor // 16 for factor in SHRINKING}
    assert min(mass_voxels) == 0
    assert max(mass_voxels) == pytest.approx(crop.mask.array.sum(), rel=0.05)


@pytest.mark.parametrize("seed", range(3))
def test_mining_tells_a_found_nodule_from_a_false_mark(crop, seed):
    inference = Inference(load_segmenter().network, torch.device("cpu"), torch.float32)
    source, mislabelled = (CropSource(crop, np.empty((0, 4))) for _ in range(2))
    mislabelled.label[:] = BACKGROUND
    mined = mine(inference, [source, mislabelled], [], {}, np.random.default_rng(seed))
    assert mined["missed"].tolist() == pytest.approx([0, 1], abs=0.2)
    number, *index = mined["spots"][mined["weights"].argmax()].tolist()
    assert number == 1
    assert crop.mask.array[*index]


def test_mining_takes_many_scans_in_turn(monkeypatch):
    searched = []
    monkeypatch.setattr(mining, "SCANS_PER_PROCESS", 2)
    monkeypatch.setattr(
        mining, "_errors", lambda _, name, __: searched.append(name) or (0.0, [[1, 2, 3, 0.5]])
    )
    mined = mine(None, ["crop"], list("abc"), mine(None, ["crop"], list("abc"), {}, None), None)
    assert searched == ["crop", "a", "b", "crop", "c", "a"]
    assert mined["spots"][:, 0].tolist() == [0, 1, 2, 3]


def test_a_false_mark_that_training_never_removes_is_drawn_less_than_a_nodule(monkeypatch):
    def errors(_, name, rng):
        if name == "scan":
            return 0.0, [[20, 20, 20, 1.0]]
        return 0.0, [[*rng.integers(50, size=3), 0.06]] * (rng.random() < 0.2)

    monkeypatch.setattr(mining, "_errors", errors)
    rng, mined = np.random.default_rng(0), {}
    for _ in range(4):
        mined = mine(None, ["crop"] * 200, ["scan"], mined, rng)
    (stubborn,) = mined["weights"][mined["spots"][:, 0] == 200]
    assert stubborn == mined["weights"].max()
    # A batch has twice as many nodules as mined marks.
    assert stubborn / mined["weights"].sum() < 2 / 200


def test_a_mark_costs_the_same_whatever_its_size():
    small, large = (torch.where(torch.arange(100) < n, 3.0, -20.0)[None] for n in (6, 60))
    background = torch.full((1, 100), float(BACKGROUND))
    assert mark_loss(small, background) == mark_loss(large, background) > 6
    assert mark_loss(small, small.sign()) == pytest.approx(mark_loss(large, large.sign()))


@pytest.mark.parametrize("loss", [mark_loss, lambda *both: segmentation_loss(*both, torch.ones(1))])
def test_unknown_voxels_do_not_move_the_loss(loss):
    logits = torch.zeros(1, 6, requires_grad=True)
    loss(logits, torch.tensor([[NODULE, UNKNOWN, BACKGROUND] * 2]).float()).backward()
    assert logits.grad.sign().tolist() == [[-1, 0, 1] * 2]


def test_the_trainer_and_inference_import_without_simpleitk():
    code = "import sys; sys.modules['SimpleITK'] = None; import training.__main__, NoduleCADLib.inference"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
