import csv
import socket
import subprocess
import sys
import weakref
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from torch import nn

from NoduleCADLib.errors import InputError
from training import processes
from training.loop import Schedule, fit
from training.optimisers import orthogonalised

SCHEDULE = Schedule(steps=250, batch_size=8, learning_rate=0.05)
CPU = torch.device("cpu")


class Doubling:
    def __init__(self, stop_at=None):
        self.state, self.stop_at, self.steps = {"seen": torch.zeros(())}, stop_at, []

    def losses(self, network, step, rng):
        if step == self.stop_at:
            raise KeyboardInterrupt
        self.steps.append(step)
        self.state["seen"] += 1
        x = torch.randn(8, 1) + rng.normal() / self.state["seen"]
        return {"error": (network(x).float() - 2 * x).square().mean()}


def deep():
    """With a kernel for Muon, and batch statistics."""
    layers = nn.Unflatten(1, (4, 1)), nn.Conv1d(4, 4, 1), nn.BatchNorm1d(4), nn.Flatten()
    return nn.Sequential(nn.Linear(1, 4), *layers, nn.Linear(4, 1))


def fitted(task, out, schedule=SCHEDULE, build=lambda: nn.Linear(1, 1)):
    torch.manual_seed(0)
    network = build()
    fit(network, task, schedule, out, CPU)
    return network


def test_it_learns_and_logs_its_curve(tmp_path):
    assert fitted(Doubling(), tmp_path).weight.item() == pytest.approx(2, abs=0.05)
    rows = list(csv.DictReader((tmp_path / "curves.csv").read_text().splitlines()))
    assert [row["step"] for row in rows] == ["100", "200", "250"]
    assert float(rows[-1]["error"]) < float(rows[0]["error"]) / 10


def broken_and_unbroken(out, optimiser):
    def run(task, name):
        return fitted(task, out / name, replace(SCHEDULE, optimiser=optimiser), deep).state_dict()

    unbroken = run(Doubling(), "unbroken")
    with pytest.raises(KeyboardInterrupt):
        run(Doubling(stop_at=130), "broken")
    resumed = run(task := Doubling(), "broken")
    assert task.steps[0] == 100
    return resumed, unbroken


@pytest.mark.parametrize("optimiser", ["adamw", "muon"])
def test_a_resumed_run_equals_an_unbroken_one(optimiser, tmp_path):
    torch.testing.assert_close(*broken_and_unbroken(tmp_path, optimiser), rtol=0, atol=0)
    rows = list(csv.DictReader((tmp_path / "broken/curves.csv").read_text().splitlines()))
    events = EventAccumulator(str(tmp_path / "broken/tensorboard")).Reload().Scalars("loss/error")
    assert [(event.step, event.value) for event in events] == [
        (int(row["step"]), pytest.approx(float(row["error"]))) for row in rows
    ]


def test_two_processes_learn_from_each_others_batches_and_resume_exactly(tmp_path):
    command = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    with socket.create_server(("127.0.0.1", 0)) as free:
        command.append(f"--master-port={free.getsockname()[1]}")
    root = Path(__file__).parents[2]
    subprocess.run(
        [*command, "-m", "Testing.training.test_loop", tmp_path], check=True, cwd=root, timeout=300
    )
    first, second = (torch.load(tmp_path / f"{rank}.pt") for rank in range(2))
    torch.testing.assert_close(first["resumed"], first["unbroken"], rtol=0, atol=0)
    torch.testing.assert_close(first["resumed"], second["resumed"], rtol=0, atol=0)
    # One process alone would reach its own target, 0 or 1.
    assert first["compromise"] == pytest.approx(0.5, abs=0.02)
    assert first["draw"] != second["draw"]


class OwnTarget(Doubling):
    def losses(self, network, step, rng):
        self.draw = rng.random()
        return {"error": (network.bias - processes.rank()).square().sum()}


def in_each_process(out):
    with processes.joined():
        group = weakref.ref(torch.distributed.group.WORLD)
        resumed, unbroken = broken_and_unbroken(out, "muon")
        compromise = fitted(task := OwnTarget(), out / "own").bias.item()
        results = {"resumed": resumed, "unbroken": unbroken, "compromise": compromise, "draw": task.draw}
        torch.save(results, out / f"{processes.rank()}.pt")
    assert group() is None, "The group's threads would run on, and can abort the process as it exits"


@pytest.mark.parametrize("shape", [(8, 40), (40, 8)])
def test_muons_update_keeps_the_directions_and_evens_out_their_sizes(shape):
    u, _, v = torch.linalg.svd(torch.randn(shape, generator=torch.Generator().manual_seed(0)), False)
    sizes = u.T @ orthogonalised(u @ torch.logspace(-2, 0, 8).diag() @ v) @ v.T
    torch.testing.assert_close(sizes, torch.eye(8), rtol=0.35, atol=1e-3)


def test_a_run_with_other_settings_is_not_resumed(tmp_path):
    fitted(Doubling(), tmp_path)
    with pytest.raises(InputError, match="other settings"):
        fitted(Doubling(), tmp_path, replace(SCHEDULE, seed=1))


if __name__ == "__main__":
    in_each_process(Path(sys.argv[1]))
