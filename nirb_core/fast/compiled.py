"""The loops of a prediction, compiled by Numba.

For one run, NumPy spends more time between its operations than in them. Numba takes half a second
to start, so this module is imported when it is first needed.
"""

import numpy as np
from numba import njit

_compiled = njit(cache=True, nogil=True, fastmath={"contract", "reassoc"}, error_model="numpy")


@_compiled
def to_unit(ranges: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, bool]:
    """``Parameter.to_unit`` of ``values[run, parameter]``, and whether all are in their ranges."""
    unit, inside = np.empty(values.shape), True
    for run, i in np.ndindex(values.shape):
        value, (low, high, log, origin, width) = values[run, i], ranges[i]
        inside &= low <= value <= high
        unit[run, i] = ((np.log(value) if log else value) - origin) / width
    return unit, inside


@_compiled
def _warped(x: float, a: float) -> float:
    power = min(a * x, 20)
    return x * (np.expm1(power) / power if power else 1)


@_compiled
def _matern32(squared_distance: float) -> float:
    s = np.sqrt(3 * squared_distance)
    return (1 + s) * np.exp(-s)


@_compiled
def posterior_mean(
    x: np.ndarray,
    z: np.ndarray,
    amplitudes: np.ndarray,
    sloped: np.ndarray,
    warps: np.ndarray,
    metrics: np.ndarray,
    second_warps: np.ndarray,
    growths: np.ndarray,
    numbers: np.ndarray,
    matern: np.ndarray,
    starts: np.ndarray,
    dual: np.ndarray,
    mean: np.ndarray,
    queries: np.ndarray,
) -> np.ndarray:
    """Each group's kernel times ``dual[output, run]``, for the outputs from its ``starts`` on.

    The training inputs are ``x[input, run]``, and ``z[group, input, run]`` when stretched. Their
    ``sloped[group, input, run]`` is ``V V.T w``. ``numbers[group]`` are trend, roughness and rate.
    """
    d, runs = x.shape
    y = np.empty((len(queries), len(mean)))
    warped, (linear, squared, k) = np.empty(d), np.empty((3, runs))
    for q, query in enumerate(queries):
        linear[:] = 1
        for i in range(d):
            for run in range(runs):
                linear[run] += query[i] * x[i, run]
        for group in range(len(z)):
            exponent = 0.0
            for i in range(d):
                warped[i] = _warped(query[i], warps[group, i])
                exponent += query[i] * growths[group, i]
            squared[:], k[:] = 0, 1
            for j in range(d):
                stretched = 0.0
                for i in range(d):
                    stretched += warped[i] * metrics[group, i, j]
                stretched = _warped(stretched, second_warps[group, j])
                for run in range(runs):
                    squared[run] += (stretched - z[group, j, run]) ** 2
                    k[run] += warped[j] * sloped[group, j, run]
            if matern[group]:
                for run in range(runs):
                    k[run] *= _matern32(squared[run])
            else:
                for run in range(runs):
                    k[run] *= 2 / (2 + squared[run])
            trend, roughness, rate = numbers[group]
            if roughness:
                for run in range(runs):
                    k[run] += roughness * _matern32(rate**2 * squared[run])
            amplitude = np.exp(min(exponent, 20))
            for run in range(runs):
                k[run] = amplitude * amplitudes[group, run] * k[run] + trend * linear[run]
            for output in range(starts[group], starts[group + 1]):
                total = 0.0
                for run in range(runs):
                    total += k[run] * dual[output, run]
                y[q, output] = mean[output] + total
    return y


@_compiled
def combine(static: np.ndarray, modes: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """``static + alpha @ modes`` in double precision, for modes stored in single precision.

    ``modes[part, 8, column]`` are padded with zeros, since memory is read fastest in many streams.
    """
    field, w = static.copy(), np.zeros(8)
    for part in range(len(modes)):
        for i in range(8):
            w[i] = alpha[8 * part + i] if 8 * part + i < len(alpha) else 0
        m = modes[part]
        for i in range(len(field)):
            low = w[0] * m[0, i] + w[1] * m[1, i] + w[2] * m[2, i] + w[3] * m[3, i]
            field[i] += low + w[4] * m[4, i] + w[5] * m[5, i] + w[6] * m[6, i] + w[7] * m[7, i]
    return field
