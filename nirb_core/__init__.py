r"""The non-intrusive reduced basis method: snapshots in, surrogate out.

.. math:: u(x; \mu) \approx u_0(x) + \sum_{i=1}^r \alpha_i(\mu)\, \psi_i(x)

The files beside this one are the method. Read them in this order:

1. ``recipe``: the steps of a fit, each of which calls one of the next files.
2. ``snapshots``: the runs as a matrix, less the static part :math:`u_0`.
3. ``pod``: the modes :math:`\psi_i`, and the training runs' coefficients :math:`\alpha_i`.
4. ``regression``, ``kernel``, ``gaussian_process``: the coefficients for any :math:`\mu`.
5. ``reduced_model``: the equation above. ``time_layouts``: the ways to bring time into it.
6. ``validation``: its error on new runs.
7. ``fitting``, ``surrogate``: all that on labelled arrays, as users call it.

Throughout, ``name[run, time, cell]`` gives an array's axes. ``mu[run, parameter]`` holds each
parameter as its position in its range, from 0 to 1. *Coefficients* multiply modes, and *weights*
say how much a cell counts. A *map* is a field at one time. A ``Runs`` holds the simulated fields
with their ``mu``, and a ``layout`` matters only if they have times. The folders plug into these
files, and can be left for later.
"""

from .analysis.calibration import calibrate
from .analysis.chain import NotConverged
from .analysis.propagation import propagate
from .analysis.sensitivity import sobol
from .designs.adaptive import suggest
from .designs.gaps import fill_gaps
from .designs.learning import learning_curve
from .designs.space_filling import latin_hypercube, random_design
from .fidelity.fitting import CoarseUnusedWarning
from .fields.several import MultiSurrogate
from .files.reading import load
from .fitting import fit
from .labels.categories import UnusedCoordinateWarning
from .labels.parameters import Parameter
from .pod import modes_needed
from .recipe import FewSnapshotsWarning
from .surrogate import Surrogate
from .tuning.search import Search, tune

__all__ = [
    "CoarseUnusedWarning",
    "FewSnapshotsWarning",
    "MultiSurrogate",
    "NotConverged",
    "Parameter",
    "Search",
    "Surrogate",
    "UnusedCoordinateWarning",
    "calibrate",
    "fill_gaps",
    "fit",
    "latin_hypercube",
    "learning_curve",
    "load",
    "modes_needed",
    "propagate",
    "random_design",
    "sobol",
    "suggest",
    "tune",
]
