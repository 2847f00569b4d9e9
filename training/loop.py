"""The optimisation loop of every preset: seeded, resumable, and spread over any number of processes."""

import contextlib
import math
import time
from collections import defaultdict
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel
from torch.optim.swa_utils import AveragedModel
from tqdm import tqdm

from NoduleCADLib.devices import mixed_precision
from NoduleCADLib.errors import InputError
from NoduleCADLib.files import replacing

from . import optimisers, processes
from .curves import Curves

LOG_EVERY_STEPS = 100
# A checkpoint is saved with the log, unless that would take more than this share of the time.
_SAVING_SHARE = 0.05


@dataclass(frozen=True, kw_only=True)
class Schedule:
    steps: int
    # For each process.
    batch_size: int
    learning_rate: float
    weight_decay: float = 0.01
    # Share of the run over which the weights that are kept are averaged.
    averaging_share: float = 0.05
    optimiser: optimisers.Name = "adamw"
    # Whether the rate warms up and then falls along a cosine, or stays as it is.
    annealed: bool = True
    seed: int = 0


class Task(Protocol):
    """What to learn. All its randomness must come from `rng` or torch's global generator."""

    # Whatever the task learns beside the weights, such as mined examples. It is saved with each checkpoint,
    # and must be the same in every process.
    state: dict[str, Tensor]

    def losses(self, network: Any, step: int, rng: np.random.Generator) -> dict[str, Tensor]:
        """Draw a batch and return its named losses, whose sum is minimised."""


class _Objective(nn.Module):
    """A task calls its network as it likes, while DistributedDataParallel needs one call per step."""

    def __init__(self, network: nn.Module, task: Task) -> None:
        super().__init__()
        self.network, self.task = network, task

    def forward(self, step: int, rng: np.random.Generator) -> dict[str, Tensor]:
        return self.task.losses(self.network, step, rng)


def fit(network: nn.Module, task: Task, schedule: Schedule, out: Path, device: torch.device) -> None:
    """Train `network` in place, going on from `out`'s checkpoint if it has one.

    Leaves the network with its averaged weights, the same in every process, and in evaluation mode. Only the
    first process reads and writes `out`.
    """
    network.to(device)
    steppers = optimisers.make_optimisers(
        schedule.optimiser, network, schedule.learning_rate, schedule.weight_decay
    )
    decay = 1 - 1 / max(schedule.averaging_share * schedule.steps, 1)
    average = AveragedModel(
        network, multi_avg_fn=torch.optim.swa_utils.get_ema_multi_avg_fn(decay), use_buffers=True
    )
    scaler = torch.amp.GradScaler(enabled=device.type == "cuda")
    parts: dict[str, Any] = {"network": network, "average": average, "scaler": scaler}
    parts |= zip(("optimiser", "second optimiser"), steppers, strict=False)
    rows = _resume(out, schedule, parts, task)
    first, writes = int(rows[-1]["step"]) if rows else 0, processes.rank() == 0

    objective: nn.Module = _Objective(network, task)
    if processes.count() > 1:
        # A head has no gradient where the data lack its label.
        objective = DistributedDataParallel(objective, find_unused_parameters=True)
    recent: dict[str, list[float]] = defaultdict(list)
    next_save = 0.0
    with contextlib.closing(Curves(out, rows)) if writes else contextlib.nullcontext() as curves:
        steps = range(first, schedule.steps)
        for step in tqdm(steps, initial=first, total=schedule.steps, disable=None if writes else True):
            # Seeding each step by its number makes a resumed run repeat an unbroken one.
            rng = np.random.default_rng([schedule.seed, step, processes.rank()])
            torch.manual_seed(int(rng.integers(2**31)))
            network.train().zero_grad()
            with mixed_precision(device):
                losses = objective(step, rng)
            scaler.scale(torch.stack(list(losses.values())).sum()).backward()
            rate = _rate(schedule, step)
            _update(network, steppers, scaler, rate)
            average.update_parameters(network)

            for name, loss in losses.items():
                recent[name].append(loss.item())
            if (step + 1) % LOG_EVERY_STEPS == 0 or step + 1 == schedule.steps:
                everyone = processes.gather(dict(recent))
                means = {name: float(np.mean([own[name] for own in everyone])) for name in recent}
                rows.append({"step": step + 1} | means)
                recent.clear()
                if curves:
                    curves.write(rows, rate)
                    if (began := time.monotonic()) >= next_save or step + 1 == schedule.steps:
                        _save(out, schedule, parts, task, rows)
                        next_save = began + (time.monotonic() - began) / _SAVING_SHARE

    # Each process has averaged batch statistics of its own.
    averaged = {name: tensor.cpu() for name, tensor in average.module.state_dict().items()}
    network.load_state_dict(processes.of_first(averaged))
    network.eval()


def _update(
    network: nn.Module, steppers: list[torch.optim.Optimizer], scaler: torch.amp.GradScaler, rate: float
) -> None:
    for stepper in steppers:
        stepper.param_groups[0]["lr"] = rate
        scaler.unscale_(stepper)
    # The scaler skips only the optimiser that overflowed, but clipping would spread that to the other.
    if nn.utils.clip_grad_norm_(network.parameters(), 2.0, foreach=True).isfinite():
        for stepper in steppers:
            scaler.step(stepper)
    scaler.update()


def _rate(schedule: Schedule, step: int) -> float:
    if not schedule.annealed:
        return schedule.learning_rate
    warm_up = min(1.0, (step + 1) / (0.02 * schedule.steps))
    return schedule.learning_rate * warm_up * (1 + math.cos(math.pi * step / schedule.steps)) / 2


def _settings(schedule: Schedule) -> dict[str, Any]:
    """All that must stay the same for a run to be resumed."""
    return asdict(schedule) | {"processes": processes.count()}


def _save(
    out: Path, schedule: Schedule, parts: dict[str, Any], task: Task, rows: list[dict[str, float]]
) -> None:
    states = {name: part.state_dict() for name, part in parts.items()}
    with replacing(out / "checkpoint.pt") as draft:
        torch.save(states | {"settings": _settings(schedule), "task": task.state, "curves": rows}, draft)


def _resume(out: Path, schedule: Schedule, parts: dict[str, Any], task: Task) -> list[dict[str, float]]:
    """Load the checkpoint, if there is one, and return its curves."""
    path = out / "checkpoint.pt"
    found = processes.rank() == 0 and path.exists()
    saved = processes.of_first(torch.load(path, "cpu", weights_only=True) if found else None)
    if saved is None:
        return []
    if saved.get("settings") != _settings(schedule):
        raise InputError(
            f"{out} holds a run with other settings ({saved.get('settings')}). Use another --out."
        )
    for name, part in parts.items():
        part.load_state_dict(saved[name])
    task.state = saved["task"]
    return saved["curves"]
