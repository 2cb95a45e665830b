r"""How probable the training runs are under a kernel, and the gradient of that.

A search moves the vector ``theta``, which holds the :class:`Parts` of a kernel one after another.
There are three forms of kernel. A *plain* one has only length scales, a warp, a trend and a nugget.
A *mixed* one has everything but slopes, and a *full* one has those too.
"""

from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import lapack
from scipy.spatial.distance import cdist

from ..kernel import CORRELATIONS, ROUND_OFF, Kernel, cholesky_with_nugget, matern32, warped


class Parts(NamedTuple):
    r"""The hyperparameters of :mod:`nirb_core.kernel`, as they are searched.

    The metric is :math:`M_{ij} = (\delta_{ij} + B_{ij}) / \ell_j`, where the ``mixing`` :math:`B`
    has a zero diagonal. The slopes are made in the same way of their sizes and their own mixing.
    """

    log_inverse_lengths: Any
    warp: Any
    mixing: Any
    second_warp: Any  # The kernel's, over the length scales.
    growth: Any
    log_rough: Any  # Of the roughness and of its rate.
    log_slopes: Any
    slope_mixing: Any
    log_trend: Any
    log_nugget: Any


def sizes(form: str, d: int) -> Parts:
    """How many entries of ``theta`` each part takes, with ``d`` inputs."""
    mixed, full = form != "plain", form == "full"
    return Parts(d, d, mixed * d * d, mixed * d, mixed * d, mixed * 2, full * d, full * d * d, 1, 1)


def split(theta: np.ndarray, form: str, d: int) -> Parts:
    """Views of ``theta``. Those that the form leaves out are empty."""
    return Parts(*(theta[a:b] for a, b in pairwise(accumulate(sizes(form, d), initial=0))))


def kernel_of(name: str, form: str, theta: np.ndarray, d: int) -> Kernel:
    """The kernel that ``theta`` stands for."""
    parts, eye = split(theta, form, d), np.eye(d)
    lengths, (trend, nugget) = np.exp(-parts.log_inverse_lengths), np.exp(theta[-2:])
    if form == "plain":
        return Kernel.plain(name, parts.warp, eye / lengths, trend, nugget)
    metric, slopes = (eye + parts.mixing.reshape(d, d)) / lengths, np.zeros((d, d))
    if form == "full":
        slopes = (eye + parts.slope_mixing.reshape(d, d)) * np.exp(parts.log_slopes)
    roughness, rate = np.exp(parts.log_rough)
    further = parts.second_warp * lengths, parts.growth, slopes, roughness, rate
    return Kernel(name, parts.warp, metric, trend, nugget, *further)


def cost(
    theta: np.ndarray, name: str, form: str, x: np.ndarray, y: np.ndarray, weights: np.ndarray
) -> tuple[float, np.ndarray]:
    """The negative log marginal likelihood, and its gradient.

    Each mode ``y[run, :, mode]`` has a variance of its own, and counts ``weights[mode]`` times.
    """
    d = x.shape[1]
    kernel, parts = kernel_of(name, form, theta, d), split(theta, form, d)
    w = warped(x, kernel.warp)
    mixed, sloped = w @ kernel.metric, w @ kernel.slopes
    z = warped(mixed, kernel.second_warp)
    squared = cdist(z, z, "sqeuclidean")
    correlation = CORRELATIONS[name](squared)
    # The kernel's bracket, and its derivative by the squared distance.
    bracket, slope = correlation, _slope(name, squared, correlation)
    if form == "full":
        factor = 1 + sloped @ sloped.T
        bracket, slope = bracket * factor, slope * factor
    if form != "plain":
        shortened = kernel.rough_rate**2 * squared
        rough = kernel.roughness * matern32(shortened)
        rough_slope = kernel.rough_rate**2 * _slope("matern32", shortened, rough)
        bracket, slope = bracket + rough, slope + rough_slope
    amplitudes = np.outer(kernel.amplitude(x), kernel.amplitude(x))
    trend = kernel.trend * (1 + x @ x.T)
    total, by_entry = _cost_of_matrix(amplitudes * bracket + trend, kernel.nugget, y, weights)
    # On very smooth outputs, the allowance for round-off is the real nugget. It grows with K.
    by_nugget = np.trace(by_entry)
    by_entry[np.diag_indices_from(by_entry)] += ROUND_OFF * by_nugget

    # The chain rule, from the entries of the covariance matrix back to theta.
    gradient = np.empty(len(theta))
    by, by_bracket, off_diagonal = split(gradient, form, d), by_entry * amplitudes, 1 - np.eye(d)
    by_squared = by_bracket * slope
    by_z = 4 * (by_squared.sum(axis=1)[:, None] * z - by_squared @ z)
    by_mixed = by_z * (1 + kernel.second_warp * z)
    by_w = by_mixed @ kernel.metric.T
    if form == "full":
        by_sloped = 2 * (by_bracket * correlation) @ sloped
        by.log_slopes[:] = np.sum(by_sloped * sloped, axis=0)
        by.slope_mixing[:] = np.ravel(w.T @ by_sloped * np.exp(parts.log_slopes) * off_diagonal)
        by_w += by_sloped @ kernel.slopes.T
    if form != "plain":
        inverse_lengths = np.exp(parts.log_inverse_lengths)
        by.mixing[:] = np.ravel(w.T @ by_mixed * inverse_lengths * off_diagonal)
        by.second_warp[:] = np.sum(by_z * _by_warp(mixed, kernel.second_warp), 0) / inverse_lengths
        by.growth[:] = 2 * np.sum(by_bracket * bracket, axis=1) @ x
        by.log_rough[:] = np.vdot(by_bracket, rough), 2 * np.vdot(by_bracket, rough_slope * squared)
    by.log_inverse_lengths[:] = np.sum(by_z * z, axis=0)
    by.warp[:] = np.sum(by_w * _by_warp(x, kernel.warp), axis=0)
    by.log_trend[:], by.log_nugget[:] = np.sum(by_entry * trend), by_nugget * kernel.nugget
    return total, gradient


def _cost_of_matrix(
    K: np.ndarray, nugget: float, y: np.ndarray, weights: np.ndarray
) -> tuple[float, np.ndarray]:
    """The cost at each mode's most probable variance, and its derivative by each entry of K."""
    n, lower = len(K), cholesky_with_nugget(K, nugget)
    root = lapack.dtrtri(lower, lower=True)[0]
    whitened = (root @ y.reshape(n, -1)).reshape(y.shape)
    misfit = np.sum(whitened**2, axis=(0, 1))
    total = 0.5 * n * weights @ np.log(misfit) + weights.sum() * np.log(np.diag(lower)).sum()
    dual = root.T @ (whitened * np.sqrt(n * weights / misfit)).reshape(n, -1)
    return float(total), 0.5 * (weights.sum() * (root.T @ root) - dual @ dual.T)


def _by_warp(x: np.ndarray, a: np.ndarray) -> np.ndarray:
    """The derivative of ``warped(x, a)`` by ``a``, from its series where ``a x`` is small."""
    s = np.minimum(a * x, 20)
    small = abs(s) < 1e-4
    s = np.where(small, 1.0, s)
    return x**2 * np.where(small, 0.5, (np.exp(s) - np.expm1(s) / s) / s)


def _slope(name: str, squared: np.ndarray, correlation: np.ndarray) -> np.ndarray:
    """The correlation's derivative by the squared distance."""
    if name == "cauchy":
        return -0.5 * correlation**2
    return -1.5 * correlation / (1 + np.sqrt(3 * squared))
