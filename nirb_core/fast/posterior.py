"""The twin of ``GaussianProcess.posterior_mean``: its arrays, laid out for the compiled loop."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from ..kernel import Kernel


def compile_posterior_mean(
    x: np.ndarray, kernels: Sequence[Kernel], group: np.ndarray, mean: np.ndarray, dual: np.ndarray
) -> Callable[[np.ndarray], np.ndarray]:
    """The arguments are the fields of a ``GaussianProcess``."""
    from .compiled import posterior_mean

    arrays = (
        x.T,
        [k.stretch(x).T for k in kernels],
        [k.amplitude(x) for k in kernels],
        [k.slopes @ k.sloped(x).T for k in kernels],
        [k.warp for k in kernels],
        [k.metric for k in kernels],
        [k.second_warp for k in kernels],
        [k.growth for k in kernels],
        [(k.trend, k.roughness, k.rough_rate) for k in kernels],
        [{"cauchy": False, "matern32": True}[k.name] for k in kernels],
        np.searchsorted(group, range(len(kernels) + 1)),
        dual.T,
        mean,
    )
    return partial(posterior_mean, *(np.array(array, order="C") for array in arrays))
