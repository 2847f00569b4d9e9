"""Cross-validation folds that keep each patient's nodules together."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

FOLDS = 5


def patient_folds(patient_ids: Sequence[str], count: int = FOLDS) -> NDArray[np.int64]:
    """Each nodule's fold. Patients with the most nodules are dealt first, each to the smallest fold."""
    sizes, fold_of = np.zeros(count, int), {}
    for patient, nodules in sorted(Counter(patient_ids).items(), key=lambda item: (-item[1], item[0])):
        fold_of[patient] = sizes.argmin()
        sizes[fold_of[patient]] += nodules
    return np.array([fold_of[patient] for patient in patient_ids])
