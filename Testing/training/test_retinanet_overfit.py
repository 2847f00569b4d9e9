"""Run with `pytest -m slow`. It downloads ImageNet's ResNet-34."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from NoduleCADLib.networks.blocks import channels_last
from NoduleCADLib.networks.retinanet import RetinaNet, save_retinanet
from NoduleCADLib.pipeline import Engine
from NoduleCADLib.scan import Scan
from NoduleCADLib.settings import DetectSettings
from training.data import Dataset
from training.data.slices import Slice, box_of
from training.loop import Schedule, fit
from training.retinanet import CONFIGS
from training.retinanet.precision import average_precision, outcomes
from training.retinanet.task import RetinaNetTask, WholeSlices


@pytest.mark.slow
@pytest.mark.parametrize("preset", CONFIGS)
def test_it_overfits_four_real_nodules_and_the_pipeline_then_marks_them(preset, shared, tmp_path):
    crops = [crop for crop in Dataset.open(shared / "data").crops("train") if crop.diameter_mm > 5][:4]
    slices = []
    for crop in crops:
        widest = crop.mask.array.sum((1, 2)).argmax()
        slices.append(
            Slice(crop.hu.array[widest], crop.hu.spacing_mm[1:], box_of(crop.mask.array[widest])[None])
        )
    torch.manual_seed(0)
    # The paper's usual scale, which a crop's small field of view would not give.
    network = channels_last(RetinaNet(replace(CONFIGS[preset], pixel_mm=0.625), imagenet=True))

    def precision():
        found = [network.eval().boxes(one.hu[None], one.spacing_mm, 0.625)[0] for one in slices]
        rows = [outcomes(boxes, one.boxes, 0.5) for boxes, one in zip(found, slices, strict=True)]
        return average_precision(np.concatenate(rows))

    assert precision() < 0.2
    schedule, cpu = Schedule(steps=150, batch_size=4, learning_rate=3e-4), torch.device("cpu")
    fit(
        network,
        RetinaNetTask(WholeSlices(slices, network), schedule.batch_size, cpu),
        schedule,
        tmp_path,
        cpu,
    )
    assert precision() == 1

    save_retinanet(tmp_path / "weights", network, preset)
    engine = Engine(device="cpu", model=tmp_path / "weights")
    for crop in crops:
        best = engine.detect(Scan(crop.hu), DetectSettings(lung_mask=False)).findings.nodules[0]
        assert np.linalg.norm(np.subtract(best.centre_lps_mm, crop.centre_lps_mm)) < crop.diameter_mm / 2
