"""From each reader's own contours to nodules."""

import numpy as np
from numpy.typing import NDArray
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist

from NoduleCADLib.evaluation import ScanTruth
from NoduleCADLib.volume import Volume

from ..data.contours import Annotation, ReadSeries, filled
from ..data.crops import RATINGS
from .marked import MarkedNodule, finding_of

READERS = 4
# As in LUNA16, what fewer readers outlined counts neither way.
LEAST_READERS = 3


def nodules_of(
    series: ReadSeries, grid: Volume, truth: ScanTruth | None
) -> tuple[list[MarkedNodule], NDArray[np.float64]]:
    """The nodules and the excluded findings. Given LUNA16's `truth`, they are its rows, with contours."""
    findings = np.reshape([_finding(annotation, series, grid) for annotation in series.annotations], (-1, 4))

    def nodule(finding: NDArray[np.float64], members: NDArray[np.intp]) -> MarkedNodule:
        return _agreed(finding, [series.annotations[i] for i in sorted(members)], series, grid)

    if truth is not None:
        members = _nearest(truth.nodules, findings)
        return list(map(nodule, truth.nodules, members)), truth.excluded
    groups = [(findings[group].mean(0), group) for group in _groups(findings)]
    doubtful = [finding for finding, group in groups if len(group) < LEAST_READERS]
    return [nodule(*both) for both in groups if len(both[1]) >= LEAST_READERS], np.reshape(doubtful, (-1, 4))


def _finding(annotation: Annotation, series: ReadSeries, grid: Volume) -> NDArray[np.float64]:
    """Sized within the contours, as in LUNA16, unless they enclose nothing."""
    mask = filled([annotation], series, grid, line=False)
    mask = mask if mask.array.any() else filled([annotation], series, grid, line=True)
    return finding_of(mask.with_array(mask.array[..., 0]))


def _groups(findings: NDArray[np.float64]) -> list[NDArray[np.intp]]:
    """Annotations whose balls overlap. The database does not say whose each is, only that there are four."""
    if len(findings) < 2:
        return [np.array([0])] * len(findings)
    first, second = np.triu_indices(len(findings), 1)
    apart = pdist(findings[:, :3]) / ((findings[first, 3] + findings[second, 3]) / 2)
    groups, nodes = [], [hierarchy.to_tree(hierarchy.linkage(apart, "average"))]
    while nodes:
        node = nodes.pop()
        if node.dist < 1 and node.count <= READERS:
            groups.append(np.array(node.pre_order()))
        else:
            nodes += [node.left, node.right]
    return sorted(groups, key=min)


def _nearest(listed: NDArray[np.float64], findings: NDArray[np.float64]) -> list[NDArray[np.intp]]:
    """For each listed nodule, the annotations that overlap it and lie nearer to it than to any other."""
    distances = np.linalg.norm(listed[:, None, :3] - findings[:, :3], axis=2)
    apart = distances / ((listed[:, None, 3] + findings[:, 3]) / 2)
    members = []
    for row in apart:
        near = np.flatnonzero((row < 1) & (row == apart.min(0)))
        members.append(near[np.argsort(row[near])[:READERS]])
    return members


def _agreed(
    finding: NDArray[np.float64], annotations: list[Annotation], series: ReadSeries, grid: Volume
) -> MarkedNodule:
    """What at least half of them enclosed. With its line, as the shipped outliner and `measure` expect."""
    if not annotations:
        return MarkedNodule(finding)
    masks = filled(annotations, series, grid, line=True)
    share = masks.array.mean(-1)
    labels = {name: " ".join(str(one.ratings[name]) for one in annotations) for name in RATINGS}
    labels["pylidc_annotation_ids"] = " ".join(str(one.id) for one in annotations)
    return MarkedNodule(
        finding, masks.with_array(share >= min(0.5, share.max())), masks.with_array(share > 0), labels
    )
