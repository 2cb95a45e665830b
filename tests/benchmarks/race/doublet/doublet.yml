description: Thirty years of a geothermal doublet with a fault between its wells, in OpenGeoSys.
# Every value is our choice. The ranges were fixed before any surrogate was fitted.
parameters:
  # For each metre of thickness: 70 to 220 m3/h from 100 m of sandstone. In the middle of the
  # range, the cold water takes about thirty years to reach the producer.
  rate: {range: [2e-4, 6e-4], units: m2/s}
  # What a heat network returns, into a reservoir at 75 degrees.
  injection_temperature: {range: [25, 45], units: degC}
  # A fair to very good sandstone. It sets how far the regional flow carries the cold water.
  permeability: {range: [1e-13, 1e-12], scale: log, units: m2}
  # The fault's permeability over the sandstone's, from nearly sealing to absent.
  fault_factor: {range: [0.01, 1], scale: log}
  # Along the flow. Half a cell is the least that the mesh resolves, and even that overshoots by
  # up to 3 degrees at the tip of a sealing fault.
  dispersivity: {range: [25, 75], units: m}
forward:
  command: sh run.sh
  templates: [doublet.prj]
  files: [doublet.gml]
  output: doublet.pvd
  fields: [T]
keep_folders: false
training_runs: 50
validation_runs: 30
