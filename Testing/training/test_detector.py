import subprocess
import sys

import numpy as np
import pytest
import torch

from NoduleCADLib.inference import Inference
from NoduleCADLib.networks.segmenter import load_segmenter
from training.__main__ import main
from training.data import Dataset
from training.detector.mining import mine
from training.detector.sources import BACKGROUND, NODULE, UNKNOWN, crop_source
from training.detector.task import segmentation_loss


@pytest.fixture(scope="module")
def crop(shared):
    return next(
        c
        for c in Dataset.open(shared / "data").crops("val")
        if c.patient_id.endswith("0003") and c.diameter_mm < 9
    )


def test_the_command_trains_weights_that_load(shared, tmp_path):
    options = ["--data", str(shared / "data"), "--steps", "2", "--batch-size", "2", "--out", str(tmp_path)]
    assert main(["train", "compact", *options]) == 0
    assert load_segmenter(tmp_path / "segmenter.safetensors").identity.startswith("compact ")
    step, *losses = (tmp_path / "curves.csv").read_text().splitlines()[1].split(",")
    assert step == "2"
    assert all(0 < float(loss) < 20 for loss in losses)


def test_other_marked_findings_are_not_background(shared, crop):
    other = crop.hu.to_lps([10, 10, 10])
    marked = np.vstack([Dataset.open(shared / "data").marked[crop.series_uid], [*other, -1]])
    source = crop_source(crop, marked, np.random.default_rng(0))
    labels = crop.hu.with_array(source.label)
    assert labels.values_at([crop.centre_lps_mm, other]).tolist() == [NODULE, UNKNOWN]
    assert (source.label[*source.spots.T] == BACKGROUND).all()


def test_mining_tells_a_found_nodule_from_a_false_mark(crop):
    inference = Inference(load_segmenter().network, torch.device("cpu"), torch.float32)
    rng = np.random.default_rng(0)
    source, mislabelled = (crop_source(crop, np.empty((0, 4)), rng) for _ in range(2))
    mislabelled.label[:] = BACKGROUND
    mined = mine(inference, [source, mislabelled], 2, {})
    assert mined["missed"].tolist() == pytest.approx([0, 1], abs=0.2)
    number, *index = mined["spots"][mined["weights"].argmax()].tolist()
    assert number == 1
    assert crop.mask.array[*index]


def test_unknown_voxels_do_not_move_the_loss():
    logits = torch.zeros(1, 3, requires_grad=True)
    segmentation_loss(logits, torch.tensor([[NODULE, UNKNOWN, BACKGROUND]]).float(), torch.ones(1)).backward()
    assert logits.grad.sign().tolist() == [[-1, 0, 1]]


def test_the_trainer_and_inference_import_without_simpleitk():
    code = "import sys; sys.modules['SimpleITK'] = None; import training.__main__, NoduleCADLib.inference"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
