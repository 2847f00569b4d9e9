"""Trained weights in place of the shipped ones."""

import subprocess
import sys

import pytest

import NoduleCADLib
from NoduleCADLib.cli import main
from NoduleCADLib.exports.reports import write_reports
from NoduleCADLib.exports.results import read_findings
from NoduleCADLib.findings import terms
from NoduleCADLib.guidelines.text import report_text
from NoduleCADLib.networks.hscnn import HscnnEnsemble
from NoduleCADLib.networks.outliner import OutlineNetwork
from NoduleCADLib.networks.retinanet import load_retinanet
from NoduleCADLib.networks.weights import load_weights, save_weights, shipped_weights
from NoduleCADLib.pipeline import Engine
from Testing import models
from Testing.engine.report_cases import tool


def altered(folder, role, build, change):
    configs = []
    network = load_weights(
        shipped_weights(role), role=role, build=lambda c: configs.append(c) or build(c)
    ).network
    change(network.requires_grad_(False))
    save_weights(folder / role, network, role=role, preset="own", config=configs[0])
    return folder / role


@pytest.fixture(scope="module")
def retinanet(tmp_path_factory):
    return models.retinanet_file(tmp_path_factory.mktemp("retinanet"))


def test_each_repeated_model_does_its_own_job(engine, small_phantom, small_phantom_file, tmp_path):
    generous = altered(tmp_path, "outliner", OutlineNetwork, lambda network: network.outline[1].bias.add_(3))
    alarmed = altered(tmp_path, "hscnn", HscnnEnsemble, lambda network: network.intercept.add_(20))
    point = small_phantom.nodules[0].centre_lps_mm
    command = [
        "characterize",
        str(small_phantom_file),
        "--at",
        ",".join(map(str, point)),
        f"--out={tmp_path}",
    ]
    assert main([*command, f"--model={alarmed}", f"--model={generous}"]) == 0
    findings = read_findings(tmp_path / "chest")
    assert [name.split()[0] for name in findings.models.values()] == ["compact", "own", "own"]
    (own,), (shipped,) = findings.nodules, engine.characterize_at(small_phantom.scan, point).findings.nodules
    assert own.rating.malignancy > 0.99 > shipped.rating.malignancy
    assert own.measurements.long_axis_mm > shipped.measurements.long_axis_mm


def test_edicnet_s_hscnn_gives_the_rating_and_its_own_readings(
    engine, small_phantom, small_phantom_file, tmp_path
):
    point = small_phantom.nodules[0].centre_lps_mm
    NoduleCADLib.characterize(
        small_phantom_file, point, model=models.edicnet_hscnn_file(tmp_path), out=tmp_path
    )
    findings = read_findings(tmp_path)
    (own,), (shipped,) = findings.nodules, engine.characterize_at(small_phantom.scan, point).findings.nodules
    assert own.rating.malignancy == pytest.approx(0.75)
    assert "not smooth (80%)" in terms.explanation(own) and not own.rating.explanation
    assert own.rating.attributes["consistency"] == pytest.approx(
        shipped.rating.attributes["consistency"], abs=1e-3
    )
    assert "hscnn-edicnet" in findings.models and "EDICNet's HSCNN" in findings.notes[-1]


def test_a_lab_s_rating_claims_neither_lidc_s_labels_nor_what_it_never_learned(small_phantom, tmp_path):
    weights = models.edicnet_hscnn_file(tmp_path, own_labels=True, unlabelled=["margin"])
    result = Engine(device="cpu", model=weights).characterize_at(
        small_phantom.scan, small_phantom.nodules[0].centre_lps_mm
    )
    assert report_text(result.findings).endswith("* Malignancy rating (learned from a lab's own labels).\n")
    said = terms.explanation(result.findings.nodules[0])
    assert "solid" in said and "smooth" not in said


def test_files_that_do_not_fit_get_one_line(retinanet, small_phantom_file, tmp_path, capsys):
    scan, segmenter = str(small_phantom_file), shipped_weights("segmenter")
    for arguments, cause in (
        (["detect", scan, f"--model={retinanet}", f"--model={segmenter}"], "would both be the detector"),
        (
            ["characterize", scan, "--at=0,0,0", f"--model={retinanet}"],
            "holds retinanet weights, and outliner or",
        ),
        (["detect", scan, f"--model={scan}"], "not a NoduleCAD weight file"),
    ):
        assert main([*arguments, f"--out={tmp_path}"]) == 1
        (line,) = capsys.readouterr().err.splitlines()
        assert cause in line


@pytest.mark.parametrize("package", ["timm", "torchvision"])
@pytest.mark.parametrize("failure", [None, "RuntimeError('operator torchvision::nms does not exist\\nmore')"])
def test_a_missing_or_broken_extra_gets_the_install_command(
    retinanet, package, failure, tmp_path, monkeypatch
):
    for name in [name for name in sys.modules if name.startswith(f"{package}.")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, package, None)
    if failure:
        (tmp_path / f"{package}.py").write_text(f"raise {failure}")
        monkeypatch.syspath_prepend(tmp_path)
        del sys.modules[package]
    with pytest.raises(NoduleCADLib.MissingExtraError, match=r'^.*: pip install "nodulecad\[papers\]"$'):
        load_retinanet(retinanet)


def test_loading_retinanet_asks_for_no_imagenet_weights(retinanet, monkeypatch):
    import timm

    asked, create = [], timm.create_model
    monkeypatch.setattr(
        timm, "create_model", lambda name, **k: asked.append(k["pretrained"]) or create(name, **k)
    )
    load_retinanet(retinanet)
    assert asked == [False]


def test_the_shipped_models_import_neither_timm_nor_torchvision():
    code = (
        "import sys, NoduleCADLib.pipeline as p; p.Engine(device='cpu');"
        "print(sorted({'timm', 'torchvision', 'torch'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "['torch']"


@pytest.mark.parametrize("make", [models.retinanet_file, models.mip_file])
def test_the_report_says_that_there_is_no_learned_projection(make, small_phantom, tmp_path):
    engine = Engine(device="cpu", model=[make(tmp_path), models.edicnet_hscnn_file(tmp_path)])
    result = engine.characterize_at(small_phantom.scan, small_phantom.nodules[0].centre_lps_mm)
    write_reports(tmp_path, small_phantom.scan, result, features=engine.features)
    text = " ".join(tool("pdftotext", "-raw", tmp_path / "report.pdf", "-").split())
    assert "This model has no learned projection." in text and "MIP, 10 mm" in text
    assert "detector's own view" not in text
