// The two kinds of map: of a grid, and of triangles. Each knows the `cells` that it needs, how to
// turn their values into pixels, and which of them give the value at a point.

/** The outer edges of an axis's first and last cells. */
function edges({ values }) {
  if (values.length < 2) return [values[0] - 0.5, values[0] + 0.5];
  return [1.5 * values[0] - 0.5 * values[1], 1.5 * values.at(-1) - 0.5 * values.at(-2)];
}

const nearestIndex = (axis, coordinate) => Math.round(locate(axis.values, coordinate));

/** The coordinate of the entry some steps further along an axis. */
function stepAlong(axis, coordinate, steps) {
  return axis.values[clamp(nearestIndex(axis, coordinate) + steps, 0, axis.values.length - 1)];
}

/** The cells of two axes, row by row. */
function cellsOf(across, up, first) {
  const width = across.values.length;
  const cell = (i) => first + (i % width) * across.stride + Math.floor(i / width) * up.stride;
  return new Int32Array(width * up.values.length).map((_, i) => cell(i));
}

class GridMap {
  constructor({ across, up }, first) {
    Object.assign(this, { across, up, cells: cellsOf(across, up, first) });
    this.limits = [edges(across), edges(up)];
    this.middle = this.limits.map((ends) => between(ends, 0.5));
  }

  /** Interpolate linearly between cell centres, and take the nearest cell beside a masked one. */
  pixels(values, [xLimits, yLimits], w, h) {
    const nx = this.across.values.length;
    const xs = list(w, (i) => locate(this.across.values, between(xLimits, (i + 0.5) / w)));
    const ys = list(h, (j) => locate(this.up.values, between(yLimits, 1 - (j + 0.5) / h)));
    const pixels = new Float64Array(w * h);
    const along = (start, x) => {
      const left = values[start + Math.floor(x)];
      return left + (values[start + Math.ceil(x)] - left) * (x % 1);
    };
    ys.forEach((y, j) => {
      for (let i = 0; i < w; i++) {
        const below = along(Math.floor(y) * nx, xs[i]);
        const value = below + (along(Math.ceil(y) * nx, xs[i]) - below) * (y % 1);
        pixels[j * w + i] = isNaN(value) ? values[Math.round(y) * nx + Math.round(xs[i])] : value;
      }
    });
    return pixels;
  }

  /** The nearest cell: its centre, its place in words, and its entry in `cells` with weight 1. */
  probe([x, y]) {
    const { across, up } = this;
    const [i, j] = [nearestIndex(across, x), nearestIndex(up, y)];
    const place = `${plain(across.name)} ${entry(across, i)}, ${plain(up.name)} ${entry(up, j)}`;
    const point = [across.values[i], up.values[j]];
    return { point, place, entries: [j * across.values.length + i], weights: [1] };
  }

  step([x, y], right, up) {
    return [stepAlong(this.across, x, right), stepAlong(this.up, y, up)];
  }
}

/** A section of a mesh, as sections.py describes it. `nodes` are the nodes' two coordinates. */
class MeshMap {
  constructor({ across, up, onCells }, first, section, nodes, limits) {
    Object.assign(this, { across, up, onCells, section, limits });
    const sites = onCells ? section.cells : [...section.first, ...section.second];
    const distinct = [...new Set(sites)];
    const entries = new Map(distinct.map((site, i) => [site, i]));
    this.cells = Int32Array.from(distinct, (site) => first + site);
    this.entry = (site) => entries.get(site);
    [this.x, this.y] = nodes.map((coordinate) => this.atVertices((node) => coordinate[node]));
    this.count = section.corners.shape[1];
  }

  atVertices(atNode) {
    const { first, second, thousandths } = this.section;
    const at = (share, v) => between([atNode(first[v]), atNode(second[v])], share / 1000);
    return Float64Array.from(thousandths, at);
  }

  corners(triangle) {
    return [0, 1, 2].map((corner) => this.section.corners[corner * this.count + triangle]);
  }

  /** Where the smallest tenth of the triangles is, since a mesh is finest where most happens. */
  get middle() {
    const { x, y } = this;
    const quantile = (values, share) =>
      Float64Array.from(values).sort()[Math.floor(share * values.length)] ?? 0;
    const triangles = list(this.count, (t) => this.corners(t));
    const sizes = triangles.map(([a, b, c]) =>
      Math.hypot(x[b] - x[a], y[b] - y[a], x[c] - x[a], y[c] - y[a]),
    );
    const small = 1.5 * quantile(sizes, 0.1);
    const finest = triangles.filter((_, t) => sizes[t] <= small).flat();
    return [x, y].map((coordinate) =>
      quantile(
        finest.map((vertex) => coordinate[vertex]),
        0.5,
      ),
    );
  }

  /** Fill each triangle with its cell's value, or interpolate between its corners.
   * Beside a masked corner, take the nearest one. */
  pixels(values, [xLimits, yLimits], w, h) {
    const x = this.x.map((value) => w * shareOf(xLimits, value) - 0.5);
    const y = this.y.map((value) => h * (1 - shareOf(yLimits, value)) - 0.5);
    const atVertex = this.onCells ? null : this.atVertices((node) => values[this.entry(node)]);
    const pixels = new Float64Array(w * h).fill(NaN);
    for (let t = 0; t < this.count; t++) {
      const corners = this.corners(t);
      const own = this.onCells ? values[this.entry(this.section.cells[t])] : null;
      const [a, b, c] = corners.map((vertex) => own ?? atVertex[vertex]);
      const [left, right] = extent(corners.map((vertex) => x[vertex]));
      const [top, bottom] = extent(corners.map((vertex) => y[vertex]));
      for (let j = Math.max(0, Math.ceil(top)); j <= Math.min(h - 1, bottom); j++) {
        for (let i = Math.max(0, Math.ceil(left)); i <= Math.min(w - 1, right); i++) {
          const shares = barycentric(x, y, corners, i, j);
          if (!shares) continue;
          const value = shares[0] * a + shares[1] * b + shares[2] * c;
          pixels[j * w + i] = isNaN(value) ? [a, b, c][largest(shares)] : value;
        }
      }
    }
    return pixels;
  }

  /** The entries in `cells` that give the value at this very point, with their weights. */
  probe(point, { window, values }) {
    const { first, second, thousandths, cells } = this.section;
    const words = [this.across, this.up].map(({ name, units }, i) => {
      const [low, high] = window[i];
      return `${plain(name)} ${withUnits(format(point[i], (high - low) / 200), units)}`;
    });
    const found = { point, place: words.join(", "), entries: [], weights: [] };
    for (let t = 0; t < this.count; t++) {
      const corners = this.corners(t);
      const shares = barycentric(this.x, this.y, corners, ...point);
      if (!shares) continue;
      if (this.onCells) return { ...found, entries: [this.entry(cells[t])], weights: [1] };
      corners.forEach((vertex, corner) => {
        const along = thousandths[vertex] / 1000;
        found.entries.push(this.entry(first[vertex]), this.entry(second[vertex]));
        found.weights.push(shares[corner] * (1 - along), shares[corner] * along);
      });
      if (!found.entries.some((entry) => isNaN(values[entry]))) return found;
      return { ...found, entries: [found.entries[largest(found.weights)]], weights: [1] };
    }
    return found;
  }

  step(point, right, up, { window }) {
    const steps = [right, up];
    return window.map(([low, high], i) =>
      clamp(point[i] + (steps[i] * (high - low)) / 100, low, high),
    );
  }
}

/** A point as a weighted mean of a triangle's corners: the weights, or null if it is outside. */
function barycentric(x, y, [a, b, c], px, py) {
  const area = (x[b] - x[a]) * (y[c] - y[a]) - (x[c] - x[a]) * (y[b] - y[a]);
  const second = ((px - x[a]) * (y[c] - y[a]) - (x[c] - x[a]) * (py - y[a])) / area;
  const third = ((x[b] - x[a]) * (py - y[a]) - (px - x[a]) * (y[b] - y[a])) / area;
  const inside = second >= -1e-9 && third >= -1e-9 && second + third <= 1 + 1e-9;
  return inside ? [1 - second - third, second, third] : null;
}
