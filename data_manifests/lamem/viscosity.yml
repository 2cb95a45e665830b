name: lamem_viscosity
description: The Alps in LaMEM, with two viscosities varied.
# The scenario and the numbers of runs are those of Degen et al. (2025), section 3.2.
# The ranges are our choice, and README.md says how they were chosen.
parameters:
  eta_lithosphere: {range: [3.0e+21, 3.0e+22], scale: log, units: Pa s}
  eta_asthenosphere: {range: [1.0e+20, 1.0e+21], scale: log, units: Pa s}
settings:
  rho_sediments: 2650
  rho_upper_crust: 2800
  rho_lower_crust: 2950
  rho_lithosphere: 3340
  rho_slab: 3320
  rho_asthenosphere: 3300
  markers: full-0
  time_step: 0.045
  solver_tolerance: 0.01
forward:
  command: >-
    python run.py {{manifest_folder}}/markers/{{markers}} {{rho_upper_crust}} {{rho_lower_crust}}
  templates: [alps.dat]
  output: alps.nc
  time_limit: 1800
inputs: [markers]
training_runs: 200
validation_runs: 20
seeds: {training: 5, validation: 6}
# For the paper's recipe. The paper's own table of settings was not available.
networks:
  topography:
    command: >-
      nirb tune data_manifests/lamem/viscosity.nc --field topography
      --recipe paper --tolerance 1e-4 --activation sigmoid -o network.yml
    settings:
      layers: [32, 32, 32]
      activation: sigmoid
      learning_rate: 0.04263664986805525
      weight_decay: 1.474453683299695e-07
      epochs: 360
      optimiser: lbfgs
      input_decay: 0
      members: 1
  vx:
    command: >-
      nirb tune data_manifests/lamem/viscosity.nc --field vx
      --recipe paper --tolerance 1e-4 --activation sigmoid -o network.yml
    settings:
      layers: [16, 16, 16]
      activation: sigmoid
      learning_rate: 0.07122389449044968
      weight_decay: 4.023144931410403e-08
      epochs: 1080
      optimiser: lbfgs
      input_decay: 0
      members: 1
