"""Each regressor as the plain arrays that regressors.js evaluates."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from nirb_core.kernel import Kernel
from nirb_core.reduced_model import ReducedModel
from nirb_core.regression import ZScore
from nirb_core.regressors import GaussianProcess, Network, Polynomial, RadialBasis
from nirb_core.regressors.mixed import MixedProcess


def describe(model: ReducedModel, modes: int) -> dict[str, Any]:
    """The regressor of the first ``modes`` coefficients.

    All but the Gaussian process are a list of features times ``factors[feature, time, mode]``.
    """

    def by_mode(outputs: np.ndarray) -> np.ndarray:
        """``[..., output]`` as ``[..., stored time or 1, mode]``."""
        split = outputs.reshape(*outputs.shape[:-1], len(model.basis.modes), -1)
        return split.swapaxes(-1, -2)[..., :modes]

    match regressor := model.regression.regressor:
        case GaussianProcess():
            return _process(regressor, by_mode)
        case MixedProcess():  # Every mode needs all of its outputs.
            outputs = _process(regressor.process, lambda values: values[..., None, :])
            return outputs | {"mixing": regressor.mixing[:, :modes]}
        case Network():
            return {
                "kind": "nn",
                "layers": regressor.layers.tolist(),
                "activation": regressor.activation,
                "inputScale": regressor.input_scale,
                "hidden": regressor.hidden,
                "factors": by_mode(regressor.head),
            }
        case Polynomial():
            factors = by_mode(regressor.factors)
            return {"kind": "polynomial", "powers": regressor.powers.tolist(), "factors": factors}
        case RadialBasis():
            return {
                "kind": "rbf",
                "kernel": regressor.kernel,
                "x": regressor.x,
                "powers": regressor.powers.tolist(),
                "factors": by_mode(regressor.factors),
            }
    raise ValueError(f"The page cannot evaluate a {type(regressor).__name__}.")


def describe_kernel(kernel: Kernel) -> dict[str, Any]:
    """A kernel's name and hyperparameters."""
    return {
        "name": kernel.name,
        "warp": kernel.warp.tolist(),
        "metric": kernel.metric.tolist(),
        "secondWarp": kernel.second_warp.tolist(),
        "growth": kernel.growth.tolist(),
        "slopes": kernel.slopes.tolist(),
        "roughness": float(kernel.roughness),
        "roughRate": float(kernel.rough_rate),
        "trend": float(kernel.trend),
        "nugget": float(kernel.nugget),
    }


def describe_z_score(z_score: ZScore) -> dict[str, Any]:
    """How a regressor's inputs are standardised."""
    names = "varying", "mean", "deviation"
    return {name: getattr(z_score, name).tolist() for name in names}


def _process(
    process: GaussianProcess, by_mode: Callable[[np.ndarray], np.ndarray]
) -> dict[str, Any]:
    group = by_mode(process.group)[0]
    return {
        "kind": "gp",
        "group": group.tolist(),
        "kernels": [describe_kernel(kernel) for kernel in process.kernels[: group[-1] + 1]],
        "x": process.x,
        "dual": by_mode(process.dual).transpose(2, 0, 1),
        "mean": by_mode(process.mean),
    }
