name: salt_dome
description: A salt dome rising for 6.25 Myr (2-D Stokes flow, tracers and heat transport).
forward: nirb_cases.salt_dome:simulate
# The ranges are those of Degen et al. (2023), section 3.3.
parameters:
  k_sediment: {range: [2.5, 3.0], units: W/m/K}
  k_salt: {range: [5.0, 8.0], units: W/m/K}
seeds: {training: 1, validation: 2}
# The number of outputs is the paper's. Spacing them evenly is our choice.
settings: {outputs: 14}
profiles:
  quick: {training_runs: 16, validation_runs: 5, settings: {nx: 64, nz: 32}}
  # The paper's run counts and its cells of 40 m.
  full: {training_runs: 50, validation_runs: 10, settings: {nx: 200, nz: 100}}
# For the paper's recipe. The paper's own table of settings was not available.
networks:
  temperature:
    command: >-
      nirb run salt_dome --profile full -o runs.nc &&
      nirb tune runs.nc --field temperature --recipe paper --tolerance 1e-3 --method bohb -o network.yml
    settings:
      layers: [64, 64, 64]
      activation: tanh
      learning_rate: 0.025540912049794345
      weight_decay: 1.0279747011747021e-09
      epochs: 1080
      optimiser: lbfgs
      input_decay: 0
      members: 1
