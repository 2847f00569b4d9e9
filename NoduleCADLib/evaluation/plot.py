"""The FROC plot."""

from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from numpy.typing import NDArray

from ..files import replacing
from .froc import RATES


def write_plot(
    path: Path,
    figures: dict[str, Any],
    rates: NDArray,
    curve: NDArray,
    band: NDArray,
    size_curves: dict[str, NDArray],
    title: str,
) -> None:
    figure = Figure(figsize=(7, 5), layout="constrained")
    if title:
        figure.suptitle(title)
    axes = figure.subplots()
    axes.plot(rates, curve, color="black", linewidth=2, label=f"All nodules (n = {figures['nodules']})")
    axes.fill_between(rates, *band, color="black", alpha=0.12, linewidth=0, label="95% interval")
    axes.plot(RATES, figures["sensitivities"], "o", color="black", markersize=5, clip_on=False)
    for label, own in size_curves.items():
        axes.plot(rates, own, linewidth=1, linestyle="--", label=label)
    low, high = figures["cpm_interval_95"]
    axes.set_title(
        f"CPM {figures['cpm']:.3f} (95% interval {low:.3f} to {high:.3f}), {figures['scans']} scans"
    )
    axes.set_xscale("log", base=2)
    axes.set_xticks(RATES, [f"{rate:g}" for rate in RATES])
    axes.set(
        xlim=(RATES[0], RATES[-1]), ylim=(0, 1.01), xlabel="False positives per scan", ylabel="Sensitivity"
    )
    axes.grid(alpha=0.3)
    axes.legend(loc="best")
    with replacing(path) as draft:
        figure.savefig(draft, dpi=130)
