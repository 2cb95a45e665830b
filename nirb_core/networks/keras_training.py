"""A network's costs and gradients, from Keras layers. No other module imports Keras.

The layers are called with the weights as an argument, so one traced graph serves every fit of its
architecture, whatever the data. ``model.fit`` would spend tens of milliseconds an epoch on
bookkeeping, which is many times what these small networks need for their arithmetic.
"""

import math
import os
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import cycle
from typing import Any

import numpy as np

from .optimisers import Cost

os.environ.setdefault("KERAS_BACKEND", "tensorflow")
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
try:
    import keras
    import tensorflow as tf
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        f"Training a network needs {error.name}: pip install 'nirb-book[nn]'."
    ) from error

if keras.backend.backend() != "tensorflow":
    raise ValueError("Training a network needs Keras on TensorFlow: set KERAS_BACKEND=tensorflow.")

#: With more rows, hidden layers train in single precision, which is then over twice as fast.
DOUBLE_ROWS = 500


def solved_cost(
    x: np.ndarray, y: np.ndarray, layers: Sequence[int], activation: str, decay: float
) -> Cost:
    """The mean squared error with the best head, and that head's penalty, by the hidden weights."""
    dtype = "float64" if len(x) <= DOUBLE_ROWS else "float32"
    graph = _solved_graph(x.shape[1], layers, activation, dtype)
    data = tf.constant(x, dtype), tf.constant(y, "float64"), tf.constant(len(x) * decay, "float64")

    def cost(hidden: np.ndarray) -> tuple[float, np.ndarray]:
        half, gradient = _run(graph, hidden.astype(dtype), *data)
        return 2 * half / len(x), 2 * gradient.astype(float) / len(x)

    return cost


def batch_cost(
    batches: list[tuple[np.ndarray, np.ndarray]],
    layers: Sequence[int],
    activation: str,
    decay: float,
) -> Cost:
    """The mean squared error as a function of all weights. Each call takes the next batch."""
    inputs, outputs = (part.shape[1] for part in batches[0])
    graph = _batch_graph(inputs, layers, activation, outputs)
    data = cycle([[tf.constant(part, "float32") for part in batch] for batch in batches])
    penalty = tf.constant(decay, "float32")
    return lambda weights: _run(graph, weights, *next(data), penalty)


def _run(graph: Any, weights: np.ndarray, *data: Any) -> tuple[float, np.ndarray]:
    """Call a graph without checking its arguments, which would take as long as the graph."""
    value, gradient = graph.inference_fn.call_flat(tf.convert_to_tensor(weights), *data)
    return float(value.numpy()), gradient.numpy()


def _features(inputs: int, layers: Sequence[int], activation: str, dtype: str) -> Callable:
    """What the head sees, as a function of flat weights and inputs."""
    dense = [keras.layers.Dense(width, activation, dtype=dtype) for width in layers]
    body = keras.Sequential([keras.Input((inputs,), dtype=dtype), *dense])
    shapes = [weight.shape for weight in body.weights]

    def features(hidden: Any, x: Any) -> Any:
        parts = tf.split(hidden, [math.prod(shape) for shape in shapes])
        weights = [tf.reshape(part, shape) for part, shape in zip(parts, shapes, strict=True)]
        return tf.concat([body.stateless_call(weights, [], x)[0], x, tf.ones_like(x[:, :1])], 1)

    return features


def _trace(function: Callable, *arguments: tuple[Sequence[int | None], str]) -> Any:
    def on_cpu(*values: Any) -> Any:
        with tf.device("/CPU:0"):  # Sending work this small to a GPU costs more than doing it.
            return function(*values)

    specs = [tf.TensorSpec(*argument) for argument in arguments]
    return tf.function(on_cpu, autograph=False).get_concrete_function(*specs)


@lru_cache(maxsize=256)
def _solved_graph(inputs: int, layers: Sequence[int], activation: str, dtype: str) -> Any:
    features = _features(inputs, layers, activation, dtype)
    identity = np.eye(layers[-1] + inputs + 1)

    def graph(hidden: Any, x: Any, y: Any, ridge: Any) -> Any:
        with tf.GradientTape() as tape:
            tape.watch(hidden)
            seen = features(hidden, x)
        exact = tf.cast(seen, "float64")
        gram = tf.matmul(exact, exact, transpose_a=True) + ridge * identity
        best = tf.linalg.cholesky_solve(
            tf.linalg.cholesky(gram), tf.matmul(exact, y, transpose_a=True)
        )
        head = tf.cast(best, dtype)
        error = seen @ head - tf.cast(y, dtype)
        half = tf.nn.l2_loss(tf.cast(error, "float64")) + ridge * tf.nn.l2_loss(best)
        # The head is at its minimum, so its own change adds nothing to the gradient.
        return half, tape.gradient(seen, hidden, tf.matmul(error, head, transpose_b=True))

    matrices = ([None, inputs], dtype), ([None, None], "float64")
    return _trace(graph, ([None], dtype), *matrices, ([], "float64"))


@lru_cache(maxsize=256)
def _batch_graph(inputs: int, layers: Sequence[int], activation: str, outputs: int) -> Any:
    features = _features(inputs, layers, activation, "float32")
    size = (layers[-1] + inputs + 1) * outputs

    def graph(weights: Any, x: Any, y: Any, decay: Any) -> Any:
        with tf.GradientTape() as tape:
            tape.watch(weights)
            hidden, head = tf.split(weights, [-1, size])
            error = features(hidden, x) @ tf.reshape(head, [-1, outputs]) - y
            penalty = tf.nn.l2_loss(hidden) + tf.nn.l2_loss(head) / outputs
            loss = 2 * (tf.nn.l2_loss(error) / tf.cast(tf.size(y), "float32") + decay * penalty)
        return loss, tape.gradient(loss, weights)

    shapes: list[list[int | None]] = [[None], [None, inputs], [None, outputs], []]
    return _trace(graph, *((shape, "float32") for shape in shapes))
