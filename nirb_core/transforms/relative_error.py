"""An RMSE sees only a field's largest values. This error sees the small ones too."""

from typing import Any

import numpy as np

from ..labels.runs import ValidationRuns
from ..reduced_model import ReducedModel

#: A field spans decades if a tenth of its mean run lies below this share of the peak.
SMALL = 1e-2
#: Values below this share of the peak are taken for zero, and have no relative error.
NEGLIGIBLE = 1e-6


def relative_report(model: ReducedModel, runs: ValidationRuns) -> dict[str, Any]:
    """The ``relative_error``, if the field is positive and spans decades."""
    mean = runs.training.mean[~runs.training.constant]
    peak = mean.max(initial=0)
    if not peak or mean.min() < -NEGLIGIBLE * peak or np.quantile(mean, 0.1) > SMALL * peak:
        return {}
    medians = []
    for mu, u in runs.batches():
        for predicted, true in zip(model.predict(mu, runs.times), u, strict=True):
            if (counted := true > NEGLIGIBLE * peak).any():
                medians.append(np.median(abs(predicted[counted] / true[counted] - 1)))
    return {"relative_error": float(np.mean(medians))} if medians else {}
