import logging
import os
import shutil
import signal
import stat
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest

from NoduleCADLib.networks.weights import shipped_weights
from Testing.slicer.bench import scans


def workers(folder):
    """The ids of the launcher and the interpreter that were given this private folder."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if os.fsencode(folder) in (process / "cmdline").read_bytes().split(b"\0"):
                found.append(int(process.name))
        except OSError:
            continue
    return found


def start_detecting(bench):
    bench.click("detectButton")
    bench.wait_until(
        lambda: bench.logic.client.calls == ["detect"] and bench.logic.client.stage != "Searching"
    )
    return bench.logic.client.folder


@pytest.fixture
def preferences(bench):
    before = bench.logic.client.preferences
    yield
    bench.logic.set_preferences(before)


def test_progress_names_the_planes_and_the_device_is_shown(bench, ct):
    seen = []

    def note():
        seen.append((bench.control("progressBar").format(), bench.control("progressBar").value()))

    bench.logic.listeners.append(note)
    bench.detect()
    bench.logic.listeners.remove(note)
    for plane in ("axial", "coronal", "sagittal"):
        assert any(plane in stage for stage, _ in seen)
    assert max(share for _, share in seen) >= 80
    assert bench.control("deviceLabel").text() == "In use: CPU"


@pytest.mark.parametrize("ending", ["cancel", "close the scene"])
def test_ending_a_run_leaves_no_process_or_file(bench, ct, ending):
    folder = start_detecting(bench)
    assert len(workers(folder)) == 2
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    assert not list(folder.iterdir()), "the scan does not stay on the disk"
    bench.click("cancelButton") if ending == "cancel" else bench.scene.Clear(False)
    assert not bench.logic.client.calls and not folder.exists()
    bench.wait_until(lambda: not workers(folder), 5)
    assert bench.rows() == [] and not bench.logic.failed


def test_a_killed_engine_is_named_and_the_review_stays(bench, reviewed, small_phantom):
    findings, folder = bench.logic.findings, start_detecting(bench)
    for process in workers(folder):
        os.kill(process, signal.SIGKILL)
    bench.settle()
    assert "killed" in bench.status and not folder.exists()
    assert bench.logic.findings == findings
    bench.logic.add_at(scans.ras(small_phantom.nodules[2].centre_lps_mm))
    bench.settle()
    assert len(bench.rows()) == 3


def test_a_full_disk_is_named(bench, ct, monkeypatch):
    bench.logic.start_engine()
    bench.settle()
    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", lambda path, mode: open("/dev/full", mode))  # noqa: SIM115, PTH123
        bench.click("detectButton")
    assert bench.logic.failed and "No space left" in bench.status
    assert not bench.logic.client.calls


def test_another_python_that_chatters_in_latin_1_from_a_non_ascii_path(
    bench, ct, small_phantom, tmp_path, monkeypatch, caplog, preferences
):
    home = tmp_path / "Jürgen 肺"
    home.mkdir()
    python = home / "python"
    chatter = r"printf 'M\374ller^Anna'"
    python.write_text(f'#!/bin/sh\n{chatter}\n{chatter} >&2\nexec "{sys.executable}" "$@"\n')
    python.chmod(0o755)
    monkeypatch.setattr(tempfile, "tempdir", str(home))
    caplog.set_level(logging.DEBUG)
    model = shutil.copy(shipped_weights("segmenter"), home / "mein Netz.safetensors")
    bench.logic.set_preferences(replace(bench.logic.client.preferences, model=str(model)))
    bench.type("pythonEdit", str(python))
    bench.logic.add_at(scans.ras(small_phantom.nodules[0].centre_lps_mm))
    bench.settle()
    assert len(bench.rows()) == 1
    assert bench.logic.client.folder.parent == home
    assert "Anna" not in caplog.text
    assert type(bench.logic.client.preferences).load().python == str(python)


def test_bad_settings_are_named(bench, tmp_path, preferences):
    bench.type("pythonEdit", str(tmp_path / "absent"))
    assert "Could not start" in bench.status

    bare = tmp_path / "bare"
    bare.write_text(f'#!/bin/sh\nexec "{sys.executable}" -S "$@"\n')
    bare.chmod(0o755)
    bench.type("pythonEdit", str(bare))
    bench.settle()
    assert "No module named 'numpy'" in bench.status

    bench.type("modelEdit", str(shipped_weights("hscnn")))
    bench.type("pythonEdit", "")
    bench.settle()
    assert "segmenter or retinanet weights are needed" in bench.status
