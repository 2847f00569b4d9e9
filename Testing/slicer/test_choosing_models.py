import importlib.metadata
import sys
from dataclasses import replace

import pytest
import slicer

from Testing import models
from Testing.slicer.bench import scans


@pytest.fixture
def shipped_again(bench):
    before = bench.logic.client.preferences
    yield
    bench.logic.set_preferences(before)


def items(combo):
    return [combo.itemText(index) for index in range(combo.count())]


def background(bench, name):
    return bench.views[name].logic.GetBackgroundLayer().GetVolumeNode()


def test_edicnet_runs_from_the_choosers_and_shows_only_the_plain_mip(
    bench, ct, small_phantom, tmp_path, shipped_again
):
    bench.type("raterEdit", str(models.edicnet_hscnn_file(tmp_path)))
    bench.type("modelEdit", str(models.retinanet_file(tmp_path)))
    # Before the engine has told what this model lacks.
    bench.press("C")
    bench.settle()
    assert not bench.logic.failed and "no learned projection" in bench.status
    assert background(bench, "NoduleCADMip").GetName() == "Plain MIP, 10 mm"
    assert background(bench, "NoduleCADLearned") is None
    assert bench.views["NoduleCADLearned"].node.GetLayoutLabel() == "No learned projection"
    assert "no probability map" in bench.reach("compareHelp").text()
    assert items(bench.control("overlayCombo")) == ["None", "Plain MIP"]
    assert not bench.control("channelCombo").isEnabled()

    bench.detect()
    bench.logic.add_at(scans.ras(small_phantom.nodules[0].centre_lps_mm))
    bench.settle()
    assert {"retinanet", "hscnn-edicnet"} <= bench.logic.findings.models.keys()
    assert bench.control("malignancyBar").value() == 75
    assert "EDICNet's HSCNN reads it as" in bench.control("explanationLabel").text()


def test_a_segmenter_without_features_keeps_the_probabilities_that_it_has(bench, ct, tmp_path, shipped_again):
    bench.type("modelEdit", str(models.mip_file(tmp_path)))
    bench.settle()
    assert "no learned projection" in bench.reach("compareHelp").text()
    assert items(bench.control("overlayCombo"))[2:] == [
        "Probability, mean of the planes",
        "Probability, axial plane",
    ]
    bench.choose("overlayCombo", "Probability, mean")
    bench.settle()
    assert (
        bench.views["Red"].logic.GetForegroundLayer().GetVolumeNode().GetName() == "Nodule probability, mean"
    )


def test_the_panel_offers_what_a_model_lacks_and_keeps_torch(bench, tmp_path, monkeypatch, shipped_again):
    # An engine whose Python finds no timm until it is installed.
    absent, launcher = tmp_path / "timm.py", tmp_path / "python"
    absent.write_text("raise ModuleNotFoundError(\"No module named 'timm'\")")
    launcher.write_text(f'#!/bin/sh\nPYTHONPATH="$PYTHONPATH:{tmp_path}" exec "{sys.executable}" "$@"\n')
    launcher.chmod(0o755)
    application = sys.modules["NoduleCADSlicer.application"]
    environment = application.own_python()[1]
    monkeypatch.setattr(application, "own_python", lambda: (str(launcher), environment))
    present = [d for d in importlib.metadata.distributions() if d.name != "timm"]
    monkeypatch.setattr(importlib.metadata, "distributions", lambda: present)
    monkeypatch.setattr(slicer.packaging, "pip_check", lambda r: r.name != "timm" or not absent.exists())
    asked = []

    def pip_ensure(requirements, constraints, requester):
        asked.append(([requirement.name for requirement in requirements], constraints.read_text().split()))
        absent.unlink()

    monkeypatch.setattr(slicer.packaging, "pip_ensure", pip_ensure)
    bench.logic.set_preferences(
        replace(bench.logic.client.preferences, model=str(models.retinanet_file(tmp_path)))
    )
    bench.settle()
    assert bench.control("installLabel").text() == "The chosen model needs timm before its first run."
    bench.click("installButton")
    bench.settle()
    ((names, pins),) = asked
    assert names == ["timm"] and f"torch==={importlib.metadata.version('torch')}" in pins
    assert not bench.logic.failed and not bench.control("installBox").isVisible()
    assert "learned" in bench.logic.client.absent_layers
