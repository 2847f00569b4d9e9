from dataclasses import replace

import numpy as np
import pytest
import torch

from NoduleCADLib.networks.retinanet import RetinaNet, load_retinanet
from NoduleCADLib.volume import Volume
from Testing.models import SMALL_RETINANET
from training import retinanet
from training.__main__ import main
from training.data import Dataset
from training.data.scans import WholeScan
from training.data.slices import Slice, read_slices, write_slices
from training.retinanet.mosaics import Grafts, Mosaics
from training.retinanet.precision import average_precision, outcomes
from training.retinanet.task import WholeSlices

NOTHING = np.empty((0, 4))


def scan_with_cone(step_mm):
    """A nodule of 4, 5, 8 and 3 mm on slices 3 to 6. Each slice's HU is its number."""
    hu = Volume(
        np.arange(14, dtype=np.int16)[:, None, None] * np.ones((40, 60), np.int16),
        np.diag([step_mm, 0.5, 0.5, 1])[[2, 1, 0, 3]],
    )
    mask = np.zeros(hu.array.shape, bool)
    for depth, pixels in enumerate((8, 10, 16, 6), 3):
        mask[depth, 20:24, 30 : 30 + pixels] = True
    return hu, hu.with_array(mask)


def test_slices_are_chosen_as_in_the_paper(tmp_path):
    hu, mask = scan_with_cone(2.5)
    doubtful = np.array([[*hu.to_lps([10, 5, 5]), 11.0]])
    write_slices(tmp_path / "thin", hu, [mask], doubtful, np.random.default_rng(0))
    boxes = {int(one.hu[0, 0]): one.boxes.tolist() for one in read_slices(tmp_path / "thin")}
    assert boxes == {4: [[30, 20, 40, 24]], 5: [[30, 20, 46, 24]]} | {n: [] for n in (0, 1, 2, 7, 13)}
    write_slices(tmp_path / "healthy", hu, [], NOTHING, np.random.default_rng(0))
    assert len(read_slices(tmp_path / "healthy")) == 5
    thick, mask = scan_with_cone(3.0)
    write_slices(tmp_path / "thick", thick, [mask], NOTHING, np.random.default_rng(0))
    assert not (tmp_path / "thick").exists()


def test_a_whole_slice_s_box_follows_its_scaling_and_its_flip():
    hu = np.full((100, 160), -1000, np.int16)
    hu[20:40, 8:48] = 500
    slices = WholeSlices(
        [Slice(hu, np.array([1, 0.5]), np.array([[8.0, 20, 48, 40]]))], RetinaNet(SMALL_RETINANET)
    )
    lefts = set()
    for example in (slices.draw(np.random.default_rng(seed)) for seed in range(6)):
        left, top, right, bottom = example.boxes[0].int().tolist()
        assert example.image[top:bottom, left:right].sum() == example.image.sum() == 100
        lefts.add(left)
    assert lefts == {2, 28}


@pytest.mark.parametrize("preset", retinanet.CONFIGS)
def test_every_5_mm_nodule_gets_anchors_beside_it_and_unknown_pixels_get_none(preset):
    config = replace(retinanet.CONFIGS[preset], width=8)
    network = RetinaNet(config).eval()
    _, (anchors,) = network(torch.zeros(1, 128, 128))
    centres, unknown = (anchors[:, :2] + anchors[:, 2:]) / 2, torch.zeros(128, 128, dtype=torch.bool)
    unknown[:16, 100:] = True
    rng = np.random.default_rng(0)
    for field_mm in np.linspace(236, 500, 40):
        centre, half = torch.tensor(rng.uniform(40, 80, 2)).float(), 2.5 / config.pixel_for(field_mm)
        matches = network.matches(anchors, torch.cat([centre - half, centre + half])[None], unknown)
        gaps = (centres[matches == 0] - centre).abs()
        assert len(gaps) and gaps.max() <= 2 ** config.levels[0]
    assert (matches[(centres[:, 0] >= 100) & (centres[:, 1] < 16)] == -2).all()
    assert (matches[(centres[:, 0] < 16) & (centres[:, 1] >= 100)] == -1).all()


def test_a_mosaic_s_boxes_lie_on_its_nodules(shared):
    crops = [
        replace(crop, hu=crop.mask.with_array(np.where(crop.mask.array, 500, -1000)))
        for crop in Dataset.open(shared / "data").crops("val")[:12]
    ]
    torch.manual_seed(0)
    mosaics = Mosaics(crops, [], {}, retinanet.CONFIGS["retinanet-tiles"], 256)
    example = mosaics.draw(np.random.default_rng(0))
    bright = example.image > 0.7
    assert len(example.boxes) >= 4
    for left, top, right, bottom in example.boxes.int().tolist():
        assert example.image[top:bottom, left:right].mean() > 0.4
        bright[top:bottom, left:right] = False
    assert not (bright & ~example.unknown).any()


def test_grafts_lie_under_their_boxes_and_only_in_the_lungs(shared):
    crops = [
        replace(crop, hu=crop.mask.with_array(np.where(crop.mask.array, 500, -1000)))
        for crop in Dataset.open(shared / "data").crops("val")[:12]
    ]
    air = Volume(np.full((3, 400, 400), -900, np.int16), np.eye(4)[[2, 1, 0, 3]])

    def drawn(is_lung):
        scan = WholeScan("patient", "series", air, air.with_array(np.full(air.array.shape, is_lung)), air, "")
        torch.manual_seed(0)
        grafts = Grafts(crops, [scan], {"series": NOTHING}, retinanet.CONFIGS["retinanet-tiles"], 256)
        return grafts.draw(np.random.default_rng(0))

    example = drawn(True)
    bright = example.image > 0.7
    assert len(example.boxes) >= 4 and not len(drawn(False).boxes)
    for left, top, right, bottom in example.boxes.int().tolist():
        assert example.image[top:bottom, left:right].mean() > 0.4
        bright[top:bottom, left:right] = False
    assert not bright.any()


def test_average_precision_of_a_worked_example():
    truth = np.array([[0.0, 0, 10, 10], [20, 0, 30, 10], [40, 0, 50, 10]])
    # A hit, a second box on it, a box of IoU 1/3, and a box on nothing. The third nodule is missed.
    found = np.array([[0, 0, 10, 9, 0.9], [0, 0, 10, 10, 0.8], [25, 0, 35, 10, 0.7], [60, 0, 70, 9, 0.6]])
    assert average_precision(outcomes(found, truth, 0.5)) == pytest.approx(1 / 3)
    assert average_precision(outcomes(found, truth, 0.1)) == pytest.approx((1 + 2 / 3) / 3)
    on_an_empty_slice = outcomes(np.array([[0, 0, 9, 9, 0.95]]), NOTHING, 0.1)
    assert average_precision(np.r_[outcomes(found, truth, 0.1), on_an_empty_slice]) == pytest.approx(1 / 3)
    assert average_precision(outcomes(np.empty((0, 5)), truth, 0.5)) == 0


@pytest.mark.parametrize("whole", [False, True])
def test_the_preset_trains_on_whole_slices_if_there_are_any(whole, shared, tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(retinanet.CONFIGS, "retinanet", SMALL_RETINANET)
    monkeypatch.setitem(retinanet.MOSAIC_PIXELS, "retinanet", 64)
    monkeypatch.setattr(retinanet, "RetinaNet", lambda config, imagenet: RetinaNet(config))
    crops = Dataset.open(shared / "data").crops("val")[:4]
    monkeypatch.setattr(Dataset, "crops", lambda self, split: crops)
    if whole:
        hu, mask = scan_with_cone(1.0)
        write_slices(tmp_path / "slices", hu, [mask], NOTHING, np.random.default_rng(0))
        monkeypatch.setattr(Dataset, "slice_files", lambda self, split: [tmp_path / "slices"])
    data, weights = f"--data={shared / 'data'}", tmp_path / "retinanet.safetensors"
    assert main(["train", "retinanet", data, "--steps=4", "--learning-rate=0.01", f"--out={tmp_path}"]) == 0
    assert ("7 whole slices" if whole else "4 nodule crops") in capsys.readouterr().out
    network = load_retinanet(weights).network
    assert network.config.detail_mm == (None if whole else 1.0)
    assert network.model.head.regression_head.bbox_reg.weight.abs().sum() > 0, "it starts at 0"
    if whole:
        assert main(["benchmark", "average-precision", data, f"--model={weights}"]) == 0
        assert "| Whole slices | 1 | 7 | 2 | 2 | 0.00" in capsys.readouterr().out
