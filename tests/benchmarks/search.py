"""Epochs a second of one Hyperband search: ours, and Keras-Tuner driving ``model.fit``.

Both get the same data, split, space and brackets, with full batches. Stock Keras is spared the
usual validation and checkpoint after every epoch, which would slow it further.
"""

import os
import tempfile
import time

import numpy as np

import nirb_core as nirb
from nirb_core.networks.keras_training import keras
from nirb_core.tuning import oracles
from nirb_core.tuning import search as tuning
from nirb_tools import simulate

EPOCHS, ROUNDS = 360, 3


def stock(field, folder):
    examples, x, y, _ = tuning._split(field, 0)
    size, epochs = np.linalg.norm(examples.y) / np.sqrt(len(examples.y)), []

    def build(hp):
        decay = keras.regularizers.L2(hp["weight_decay"])
        hidden = [
            keras.layers.Dense(hp["width"], hp["activation"], kernel_regularizer=decay)
            for _ in range(hp["depth"])
        ]
        model = keras.Sequential(
            [keras.Input(x.shape[1:]), *hidden, keras.layers.Dense(y.shape[1])]
        )
        model.compile(keras.optimizers.Adam(hp["learning_rate"]), "mse")
        return model

    class Tuner(oracles.keras_tuner.Tuner):
        def run_trial(self, trial, verbose):
            hp, unit = trial.hyperparameters, EPOCHS // 3 ** (ROUNDS - 1)
            model, count = build(hp), unit * (hp["tuner/epochs"] - hp["tuner/initial_epoch"])
            model.fit(examples.x, examples.y / size, len(examples.x), count, verbose=0)
            epochs.append(count)
            return {"rmse": float(np.linalg.norm(model(x) - y / size))}

    tuner = Tuner(oracles.create("hyperband", tuning.SPACE, ROUNDS, 0)[0], directory=folder)
    tuner.search(verbose=0)
    return sum(epochs)


def ours(field, optimiser):
    trials = nirb.tune(field, epochs=EPOCHS, rounds=ROUNDS, optimiser=optimiser).trials
    return (trials.epochs - trials.first_epoch).sum()


if __name__ == "__main__":
    topography = simulate("alps_combined", profile="full")[0].topography
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["NIRB_CACHE"] = scratch
        os.environ.pop("NIRB_SHARED_CACHE", None)
        searches = {
            "Keras-Tuner with model.fit": lambda: stock(topography, scratch),
            "nirb.tune, L-BFGS": lambda: ours(topography, "lbfgs"),
            "nirb.tune, Adam": lambda: ours(topography, "adam"),
        }
        rates = []
        for name, search in searches.items():
            start = time.perf_counter()
            rates.append(search() / (time.perf_counter() - start))
            print(f"{name}: {rates[-1]:.0f} epochs a second, ratio {rates[-1] / rates[0]:.1f}")
