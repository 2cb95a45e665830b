"""Maps of the Alps."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from nirb_tools.figures.geography import draw_map


def test_a_missing_value_greys_its_own_cell_and_blanks_no_other():
    x, y = np.arange(200.0, 1100, 100), np.arange(4800.0, 5500, 100)
    field = xr.DataArray(np.ones((len(y), len(x))), {"y": y, "x": x})
    field[3, 4] = np.nan
    axes = Figure().subplots()
    image = draw_map(axes, field, cmap="viridis", vmin=0, vmax=2)
    pixels = image.make_image(None)[0]
    assert np.all(pixels[2:-2, 2:-2, 3] == 255)
    cover = axes.collections[0].get_array()
    assert np.argwhere(~cover.mask).tolist() == [[3, 4]]
