"""A small neural network. Keras trains it; NumPy alone evaluates it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from numbers import Integral, Real
from typing import Any

import numpy as np
import scipy.linalg
from scipy.special import expit

from ..labels.checks import check_choice, check_count
from .optimisers import adam, lbfgs, soap

#: The hidden layers' weights, and the head's.
Weights = tuple[np.ndarray, np.ndarray]

ACTIVATIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "tanh": np.tanh,
    "sigmoid": expit,
    "silu": lambda z: z * expit(z),
    "softplus": lambda z: np.logaddexp(0, z),
    "relu": lambda z: np.maximum(z, 0),
}
#: Each optimiser's default learning rate and weight decay.
OPTIMISERS = {"lbfgs": (0.02, 2e-8), "soap": (0.15, 2e-9), "adam": (0.02, 2e-8)}
#: The epochs of Adam that come before L-BFGS.
WARM_UP = 20
#: The most rows in one of Adam's batches, and the steps after which its rate has halved.
BATCH, HALVING = 128, 500
#: Inputs are shrunk by this, so that a network bends no more than its training runs demand.
INPUT_SCALE = 0.3
#: The default price of using an input: see :meth:`Network.fit`.
INPUT_DECAY = 40.0
#: Up to this many rows of data, the default network is a small one.
FEW_ROWS = 500
#: Members share out the rows at random, but each gets at least this many.
SHARE = 1500


@dataclass(frozen=True, eq=False)
class Network:
    """Dense hidden layers, then a linear ``head`` that also sees the inputs and a constant.

    ``hidden`` holds each layer's matrix and then its bias, flattened, one layer after another.
    """

    layers: np.ndarray
    activation: str
    hidden: np.ndarray
    head: np.ndarray
    input_scale: float = INPUT_SCALE

    @classmethod
    def fit(
        cls,
        x: np.ndarray,
        y: np.ndarray,
        seed: int,
        layers: Sequence[int] | None = None,
        activation: str = "silu",
        learning_rate: float | None = None,
        weight_decay: float | None = None,
        epochs: int = 1000,
        optimiser: str | None = None,
        members: int | None = None,
        input_decay: float = INPUT_DECAY,
    ) -> Network:
        """Minimise the mean squared error plus ``weight_decay`` times the squared weights.

        Parameters
        ----------
        layers, activation
            The hidden layers' widths, and ``"tanh"``, ``"sigmoid"``, ``"silu"``, ``"softplus"``
            or ``"relu"``. By default (24, 24, 48). Beyond 500 rows of data, it is four layers of 32
            and one of twice the outputs, from 96 to 192.
        learning_rate
            The size of Adam's or SOAP's steps; by default 0.02 and 0.15.
        weight_decay
            The penalty, relative to the outputs' total variance; by default 2e-8, or 2e-9 for SOAP.
        epochs
            The most passes over the training data.
        optimiser
            ``"lbfgs"`` solves for the head by least squares at every step, and moves the hidden
            weights by 20 epochs of Adam and then by L-BFGS. ``"soap"`` moves them by SOAP instead,
            and is the default beyond 500 rows. ``"adam"`` is the conventional way, and far less
            accurate: Adam moves all weights, in mini-batches.
        members
            How many networks to train from different starts, and average. By default one with
            Adam, and otherwise six, or two beyond 500 rows. Beyond 1,500 they share out the rows.
        input_decay
            Except with Adam, ``weight_decay`` times this is the price of an input: of the square
            root of its weights' norm. An input that acts only linearly then leaves the layers.
        """
        few = len(x) <= FEW_ROWS
        if layers is None:
            layers = (24, 24, 48) if few else (32, 32, 32, 32, min(max(2 * y.shape[1], 96), 192))
        optimiser = ("lbfgs" if few else "soap") if optimiser is None else optimiser
        check_choice("optimiser", optimiser, OPTIMISERS)
        rate, decay = OPTIMISERS[optimiser]
        rate = rate if learning_rate is None else learning_rate
        decay = decay if weight_decay is None else weight_decay
        settings = Settings(layers, activation, rate, decay, epochs, optimiser, input_decay)
        if members is None:
            members = 1 if optimiser == "adam" else 6 if few else 2
        check_count("members", members)
        order, trained = np.random.default_rng(seed).permutation(len(x)), []
        for i in range(members):
            rows = np.sort(np.roll(order, i * len(x) // members)[: max(SHARE, len(x) // members)])
            trained.append(Examples(x[rows], y[rows]).train(settings, members * seed + i))
        return cls._average(trained)

    @classmethod
    def _average(cls, members: list[Network]) -> Network:
        """Networks side by side are one wider network, with no connections between its parts."""
        hidden = []
        for depth, layer in enumerate(zip(*(m.dense() for m in members), strict=True)):
            matrices = [weights[:-1] for weights in layer]
            joined = scipy.linalg.block_diag(*matrices) if depth else np.hstack(matrices)
            hidden += [joined.ravel(), *(weights[-1] for weights in layer)]
        first, width, count = members[0], members[0].layers[-1], len(members)
        head = np.vstack([*(m.head[:width] for m in members), sum(m.head[width:] for m in members)])
        return cls(count * first.layers, first.activation, np.concatenate(hidden), head / count)

    def dense(self) -> Iterator[np.ndarray]:
        """Each hidden layer's matrix, with its bias as the last row."""
        inputs, used = len(self.head) - self.layers[-1] - 1, 0
        for before, width in pairwise((inputs, *self.layers)):
            yield self.hidden[used : used + (before + 1) * width].reshape(-1, width)
            used += (before + 1) * width

    def features(self, x: np.ndarray) -> np.ndarray:
        """What the head sees: the last hidden layer, the inputs and a constant."""
        signal = x = self.input_scale * x
        for weights in self.dense():
            signal = ACTIVATIONS[self.activation](signal @ weights[:-1] + weights[-1])
        return np.hstack([signal, x, np.ones((len(x), 1))])

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return self.features(x) @ self.head

    def __str__(self) -> str:
        return f"network with {self.activation} layers of {', '.join(map(str, self.layers))}"


@dataclass(frozen=True)
class Settings:
    """The keywords of :meth:`Network.fit`, checked."""

    layers: Sequence[int]
    activation: str
    learning_rate: float
    weight_decay: float
    epochs: int
    optimiser: str
    input_decay: float = INPUT_DECAY

    def __post_init__(self) -> None:
        check_choice("activation", self.activation, ACTIVATIONS)
        check_choice("optimiser", self.optimiser, OPTIMISERS)
        check_count("epochs", self.epochs)
        widths = self.layers if isinstance(self.layers, list | tuple | np.ndarray) else ()
        if not (len(widths) and all(isinstance(w, Integral) and int(w) > 0 for w in widths)):
            raise ValueError(f"layers must list the hidden layers' widths, not {self.layers!r}.")
        rate = self.learning_rate
        if not (isinstance(rate, Real) and 0 < float(rate) < np.inf):
            raise ValueError(f"learning_rate must be a positive number, not {rate!r}.")
        for name in ("weight_decay", "input_decay"):
            value = getattr(self, name)
            if not (isinstance(value, Real) and 0 <= float(value) < np.inf):
                raise ValueError(f"{name} must be a number, 0 or more, not {value!r}.")
        object.__setattr__(self, "layers", tuple(map(int, widths)))


@dataclass(frozen=True, eq=False)
class Examples:
    """Inputs ``[row, input]`` and outputs ``[row, output]``, on which networks can be trained.

    All outputs are scaled by one number. Scaling each by its own would let the last modes, which
    are mostly noise, weigh as much as the first.
    """

    x: np.ndarray
    y: np.ndarray

    @cached_property
    def _scaled(self) -> tuple[np.ndarray, np.ndarray, float]:
        """The outputs with no mean and a total variance of one, then that mean and the factor."""
        mean, size = self.y.mean(axis=0), float(np.sqrt(self.y.var(axis=0).sum())) or 1.0
        return (self.y - mean) / size, mean, size

    @cached_property
    def _principal(self) -> np.ndarray:
        """The outputs, rotated so that each column holds more than the next."""
        y = self._scaled[0]
        if len(y) >= y.shape[1]:
            return y @ np.linalg.eigh(y.T @ y)[1][:, ::-1]
        squares, vectors = np.linalg.eigh(y @ y.T)
        return (vectors * np.sqrt(np.maximum(squares, 0)))[:, ::-1]

    def train(
        self, settings: Settings, seed: int, start: Network | None = None, done: int = 0
    ) -> Network:
        """Train up to ``settings.epochs``, afresh or on from a network that has ``done`` some."""
        layers, rng = settings.layers, np.random.default_rng(seed)
        hidden = np.concatenate([_glorot(rng, *s) for s in pairwise((self.x.shape[1], *layers))])
        (_, mean, size), head = self._scaled, None
        if start is not None:
            hidden, head = start.hidden, start.head.copy()
            head[-1] -= mean
            head /= size
        if settings.optimiser != "adam":
            hidden, head = self._solve(settings, hidden, done)
        else:
            hidden, head = self._descend(settings, hidden, head, done, rng)
        head = head * size
        head[-1] += mean
        return Network(np.array(layers), settings.activation, hidden, head)

    def _solve(self, settings: Settings, hidden: np.ndarray, done: int) -> Weights:
        from .keras_training import DOUBLE_ROWS, solved_cost  # Importing Keras takes many seconds.

        layers = settings.layers
        rank = layers[-1] + self.x.shape[1]  # A head can fit no more patterns than it has inputs.
        decay = max(settings.weight_decay, 1e-13)  # Any less is round-off in the normal equations.
        x, y = INPUT_SCALE * self.x, self._principal[:, :rank]
        misfit = solved_cost(x, y, layers, settings.activation, decay)

        def cost(hidden: np.ndarray) -> tuple[float, np.ndarray]:
            """The log of the misfit plus the penalties."""
            error, gradient = misfit(hidden)
            first = hidden[: x.shape[1] * layers[0]].reshape(-1, layers[0])
            use = np.sum(first**2, axis=1, keepdims=True) + 1e-6
            price = decay * settings.input_decay * use**0.25
            total = error + decay * (hidden @ hidden) + price.sum() + 1e-30
            gradient += 2 * decay * hidden
            gradient[: first.size] += (0.5 * price / use * first).ravel()
            return np.log(total), gradient / total

        if settings.optimiser == "soap":
            shapes = [(before + 1, width) for before, width in pairwise((x.shape[1], *layers))]
            hidden = soap(cost, hidden, shapes, settings.learning_rate, settings.epochs - done)
        else:
            warm_up = max(0, min(WARM_UP, settings.epochs) - done)
            hidden = adam(cost, hidden, np.full(warm_up, settings.learning_rate))
            hidden = lbfgs(cost, hidden, settings.epochs - done - warm_up, len(x) > DOUBLE_ROWS)
        headless = Network(np.array(layers), settings.activation, hidden, np.empty((rank + 1, 0)))
        seen = headless.features(self.x)
        left, sigma, right = scipy.linalg.svd(seen, full_matrices=False, lapack_driver="gesvd")
        gain = sigma / (sigma**2 + len(seen) * decay)
        return hidden, (right.T * gain) @ (left.T @ self._scaled[0])

    def _descend(
        self, settings: Settings, hidden: np.ndarray, head: Any, done: int, rng: np.random.Generator
    ) -> Weights:
        from .keras_training import batch_cost

        y, layers = self._scaled[0], settings.layers
        outputs = y.shape[1]
        gain = np.sqrt(outputs)  # Adam's steps suit outputs that are each of order one.
        groups = np.array_split(rng.permutation(len(y)), -(-len(y) // BATCH))
        batches = [(INPUT_SCALE * self.x[rows], gain * y[rows]) for rows in groups]
        cost = batch_cost(batches, layers, settings.activation, settings.weight_decay)
        last = _glorot(rng, layers[-1] + self.x.shape[1], outputs) if head is None else gain * head
        steps = np.arange(done * len(batches), settings.epochs * len(batches))
        weights = np.concatenate([hidden, last.ravel()], dtype=np.float32)
        weights = adam(cost, weights, settings.learning_rate / (1 + steps / HALVING)).astype(float)
        return weights[: len(hidden)], weights[len(hidden) :].reshape(-1, outputs) / gain


def _glorot(rng: np.random.Generator, inputs: int, outputs: int) -> np.ndarray:
    """A layer's first matrix and bias, flattened, at a size that neither fades nor swells."""
    return rng.normal(0, np.sqrt(2 / (inputs + outputs)), (inputs + 1) * outputs)
