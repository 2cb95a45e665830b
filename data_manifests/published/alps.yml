# Numbers typed from publications. None of them is a result of ours.
paper:
  source: Degen et al. (2025), doi:10.5194/gmd-18-9219-2025, sections 3 to 5
  topography_modes: [20, 12, 24]  # density, viscosity and combined scenario
  vx_viscosity_modes: {general: 8, goal_oriented: [7, 17]}  # the least and the most of three depths
  vx_density_modes_at_60_km: {1.0e-4: 29, 1.0e-3: 9}  # by tolerance
  runs: {density: [100, 15], viscosity: [200, 20], combined: [100, 15]}  # training, validation
