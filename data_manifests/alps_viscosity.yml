name: alps_viscosity
description: Topography and mantle flow of the Alps, with two viscosities varied.
forward: nirb_cases.alps:simulate
# The scenario is that of Degen et al. (2025), section 3.2. The ranges are our choice. With the
# seeds they are those of lamem/viscosity.yml, so these runs are its twins in our own solver.
parameters:
  eta_lithosphere: {range: [3.0e+21, 3.0e+22], scale: log, units: Pa s}
  eta_asthenosphere: {range: [1.0e+20, 1.0e+21], scale: log, units: Pa s}
seeds: {training: 5, validation: 6}
inputs: [alps/litho1.npz, alps/etopo5.npz]
# The outside files' checksums in sources.yml, so that other data never meet these cached runs.
version: eucrust 78860fb9, moho e4bf709b
settings: {viscosity_mean: arithmetic}  # as in LaMEM
# The paper's run counts.
training_runs: 200
validation_runs: 20
profiles:
  quick:
    settings: {shape: [16, 16, 20], geometry: built-in}
  full:  # on the columns of our LaMEM runs
    settings: {shape: [20, 32, 32], geometry: full}
