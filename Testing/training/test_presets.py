import csv
import json
from dataclasses import replace

import numpy as np
import pytest
import torch

from NoduleCADLib.cli import main as nodulecad
from NoduleCADLib.networks.blocks import channels_last
from NoduleCADLib.networks.segmenter import Segmenter, load_segmenter, save_segmenter
from NoduleCADLib.networks.weights import shipped_weights
from NoduleCADLib.pipeline import Engine
from NoduleCADLib.scan import Scan
from NoduleCADLib.settings import DetectSettings
from training.__main__ import main
from training.data import Dataset
from training.detector.presets import SEGMENTERS
from training.detector.sources import CropSource
from training.detector.task import DetectorTask
from training.loop import fit

CPU = torch.device("cpu")


def train(shared, preset, out, *more):
    options = ["--data", str(shared / "data"), "--steps", "2", "--batch-size", "2", "--out", str(out)]
    return main(["train", preset, *options, *more])


@pytest.mark.parametrize("preset", SEGMENTERS)
def test_it_takes_real_steps_and_then_runs_from_the_command_line(preset, shared, tmp_path, monkeypatch):
    import SimpleITK as sitk

    monkeypatch.setitem(SEGMENTERS, preset, replace(SEGMENTERS[preset], cube=32))
    assert train(shared, preset, tmp_path) == 0
    (row,) = csv.DictReader((tmp_path / "curves.csv").read_text().splitlines())
    assert row.pop("step") == "2"
    assert all(0 < float(loss) < 30 for loss in row.values())
    trained = load_segmenter(tmp_path / "segmenter.safetensors").network
    torch.manual_seed(0)
    fresh = Segmenter(trained.config).state_dict()
    unmoved = [name for name, p in trained.named_parameters() if p.ndim > 1 and torch.equal(p, fresh[name])]
    assert not unmoved

    cube = np.pad(np.zeros((4, 4, 4), np.int16), 4, constant_values=-900)
    sitk.WriteImage(sitk.GetImageFromArray(cube), tmp_path / "cube.nrrd")
    options = ["--model", str(tmp_path / "segmenter.safetensors"), "--no-lung-mask", "--out", str(tmp_path)]
    assert nodulecad(["detect", str(tmp_path / "cube.nrrd"), *options]) == 0
    assert json.loads((tmp_path / "cube/findings.json").read_text())["models"]["segmenter"].startswith(preset)


def test_a_folder_is_not_resumed_with_other_planes_or_patients(shared, tmp_path, capsys):
    assert train(shared, "compact-mip", tmp_path, "--planes", "axial") == 0
    assert load_segmenter(tmp_path / "segmenter.safetensors").network.config.planes == ("axial",)
    (tmp_path / "split.csv").write_text("patient_id,split\nLIDC-IDRI-0001,train\n")
    for other in [], ["--planes", "axial", "--split", str(tmp_path / "split.csv")]:
        assert train(shared, "compact-mip", tmp_path, *other) == 1
        assert "another preset, planes, start or split" in capsys.readouterr().err
    assert train(shared, "compact-mip", tmp_path, "--planes", "axial") == 0


def test_training_can_start_from_the_shipped_weights(shared, tmp_path, capsys):
    start = ["--start", str(shipped_weights("segmenter")), "--learning-rate", "1e-5"]
    assert train(shared, "compact", tmp_path, *start) == 0
    shipped, trained = (load_segmenter(path).network for path in (None, tmp_path / "segmenter.safetensors"))
    moved = max((a - b).abs().max() for a, b in zip(shipped.parameters(), trained.parameters(), strict=True))
    assert 0 < moved < 1e-3
    assert trained.config.calibration == (1, 0)

    assert train(shared, "compact", tmp_path, *start[2:]) == 1
    assert "another preset, planes, start or split" in capsys.readouterr().err
    for preset, message in ("compact-mip", "is not a network of the preset"), ("hscnn", "--start is for"):
        assert train(shared, preset, tmp_path / preset, *start) == 1
        assert message in capsys.readouterr().err


@pytest.mark.slow
@pytest.mark.parametrize("name", SEGMENTERS)
def test_it_overfits_three_real_nodules(name, shared, tmp_path):
    dataset = Dataset.open(shared / "data")
    crops = [crop for crop in dataset.crops("train") if 7 < crop.diameter_mm < 12 and not crop.is_subsolid][
        :3
    ]
    preset = SEGMENTERS[name]
    # Without 3D features it takes longer to tell a vessel from a nodule.
    steps = 100 if preset.config.feature_channels else 250
    schedule = replace(preset.schedule, steps=steps, batch_size=2, learning_rate=3e-3, annealed=True)
    config = replace(preset.config, planes=("axial",), window=preset.config.window and 32)
    preset = replace(preset, config=config, schedule=schedule, cube=32, large_cube=32, synthetic=False)
    torch.manual_seed(0)
    network = channels_last(Segmenter(config))
    sources = [CropSource(crop, dataset.marked[crop.series_uid]) for crop in crops]
    fit(network, DetectorTask(preset, sources, [], CPU), schedule, tmp_path, CPU)

    save_segmenter(tmp_path / "weights", network, name)
    engine = Engine(device="cpu", model=tmp_path / "weights")
    for crop in crops:
        hu = crop.hu.crop((slice(10, 40),) * 3)
        best = engine.detect(Scan(hu), DetectSettings(lung_mask=False)).findings.nodules[0]
        assert best.score > 0.5
        assert np.linalg.norm(np.subtract(best.centre_lps_mm, crop.centre_lps_mm)) < crop.diameter_mm / 2
