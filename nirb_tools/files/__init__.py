"""Reading and writing: solvers' output, snapshot files, tables and YAML."""
