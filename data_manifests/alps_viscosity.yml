name: alps_viscosity
description: Topography and mantle flow of the Alps, with two viscosities varied.
forward: nirb_cases.alps:simulate
# The scenario is that of Degen et al. (2025), section 3.2. The ranges are our choice.
parameters:
  eta_lithosphere: {range: [1.0e+21, 3.0e+22], scale: log, units: Pa s}
  # A weaker asthenosphere would move the slabs too far for the linearised solver.
  eta_asthenosphere: {range: [1.0e+20, 1.0e+21], scale: log, units: Pa s}
seeds: {training: 5, validation: 6}
inputs: [alps/litho1.npz, alps/etopo5.npz]
# The outside files' checksums in sources.yml, so that other data never meet these cached runs.
version: eucrust 78860fb9, tomography 9501974f
profiles:
  quick:
    training_runs: 16
    validation_runs: 6
    settings: {shape: [32, 28, 28], geometry: built-in}
  # The paper's run counts, on a grid half as fine as its 96 x 96 x 128.
  full:
    training_runs: 200
    validation_runs: 20
    settings: {shape: [64, 48, 48], geometry: full}
# For the paper's recipe. The paper's own table of settings was not available.
networks:
  vx:
    command: >-
      nirb run alps_viscosity --profile full -o runs.nc &&
      nirb tune runs.nc --field vx --recipe paper --tolerance 1e-4 --activation sigmoid -o network.yml
    settings:
      layers: [32, 32]
      activation: sigmoid
      learning_rate: 0.010828465568378522
      weight_decay: 2.0339048684990082e-11
      epochs: 1080
      optimiser: lbfgs
      input_decay: 0
      members: 1
