"""A surrogate of a few named places, such as wells.

``places`` reads what the user asks for. ``axes`` and ``patches`` find those places on a grid and in
a mesh, whose cells ``shapes`` and ``meshes`` describe, and ``stencil`` joins their answers.
``model`` makes the surrogate, with ``readout`` wherever it is no longer a sum of modes.
"""
