name: infiltration
description: Water infiltrating four soils for 30 days (2-D Richards equation).
forward: nirb_cases.infiltration:simulate
# The distributions are those of Degen et al. (2023), section 3.4, as we read it.
parameters:
  # Forsyth's conductivity times the exponential of a standard normal. Cutting the tails at three
  # standard deviations, a factor of 20 each way, is our choice.
  k1: {range: [35.016, 14126.4], scale: log, distribution: normal, units: cm/d}
  k2: {range: [20.829, 8403.2], scale: log, distribution: normal, units: cm/d}
  k3: {range: [18.382, 7416.0], scale: log, distribution: normal, units: cm/d}
  k4: {range: [183.82, 74160.0], scale: log, distribution: normal, units: cm/d}
  # Uniform, with the paper's mean of 4 and standard deviation of 0.5.
  inflow: {range: [3.134, 4.866], units: cm/d}
seeds: {training: 1, validation: 2}
# The initial head is the paper's. 30 days is our reading of its "time step 30".
# The half-day step is our choice.
settings: {initial_head: -100.0, days: 30, time_step: 0.5}
profiles:
  quick: {training_runs: 40, validation_runs: 8, settings: {nx: 48, nz: 33}}
  # The paper's run counts, on the grid of ParFlow's version of the problem.
  full: {training_runs: 100, validation_runs: 20, settings: {nx: 96, nz: 65}}
# For the paper's recipe. The paper's own table of settings was not available.
networks:
  pressure_head:
    command: >-
      nirb run infiltration --profile full -o runs.nc &&
      nirb tune runs.nc --field pressure_head --recipe paper --tolerance 1e-3 --method bohb -o network.yml
    settings:
      layers: [64, 64, 64]
      activation: silu
      learning_rate: 0.00867108029867614
      weight_decay: 2.3582391974607413e-09
      epochs: 1080
      optimiser: lbfgs
      input_decay: 0
      members: 1
