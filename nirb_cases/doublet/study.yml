name: doublet
description: Thirty years of a geothermal doublet, in OpenGeoSys (2-D).
# Every value is our choice.
parameters:
  # The design, which we choose.
  spacing: {range: [650, 1200], units: m}
  rate: {range: [0.035, 0.075], units: m3/s}
  # The rock, which we do not know.
  permeability: {range: [1.5e-13, 6e-13], scale: log, units: m2}
  porosity: {range: [0.1, 0.3]}

forward:
  command: python run.py doublet.prj
  templates: [doublet.prj]
  files: [mesh.py]
  output: result.nc
  time_limit: 600
keep_folders: false

settings:
  thickness: 100  # m
  regional_gradient: 100  # Pa/m
  dispersivity_along: 30  # m
  dispersivity_across: 10  # m
  viscosity_slope: -0.02  # 1/K, relative to that at 75 degrees

# `cells` lie between the wells. `steps`, a multiple of 15, span 30 years.
profiles:
  quick: {training_runs: 30, validation_runs: 6, settings: {cells: 20, steps: 30}}
  full: {training_runs: 64, validation_runs: 12, settings: {cells: 24, steps: 60}}
