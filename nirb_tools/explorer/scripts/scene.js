// One view of one field: its own controls, and what it shows for a set of parameters.

class Scene {
  constructor(field, view, start) {
    Object.assign(this, { field, view });
    const control = (axis, otherwise) => axis && axisControl(axis, start.get(axis.name), otherwise);
    const last = field.clock.values.length - 1;
    this.time = last && view.kind !== "series" ? control(field.clock, last) : null;
    this.component = control(field.components);
    this.level = control(view.levels);
    this.selectors = view.selectors.map((axis) => control(axis));
    this.controls = [this.component, ...this.selectors, this.level, this.time].filter(Boolean);
  }

  /** One coordinate of the mesh's nodes, which is predicted if it moves. */
  position(name, parameters, frame) {
    const { model, limits, step, steps } = this.field.positions.find((p) => p.name === name);
    const nodes = new Int32Array((model?.maps ?? steps).shape[1]).map((_, node) => node);
    if (model) return new Prediction(model, parameters, nodes).values(frame);
    const blend = steps.shape[0] > 1 ? row(this.field.model.knotBlend, frame) : [1];
    const position = new Float64Array(nodes.length).fill(limits[0]);
    blend.forEach((share, knot) => addMultiple(position, share * step, row(steps, knot), nodes));
    return position;
  }

  /** The picture to draw. The axes of a moving mesh hold it for all the usual parameters. */
  picture(parameters, frame) {
    const { field, view, selectors } = this;
    const first = sum(selectors.length, (i) => selectors[i].read() * view.selectors[i].stride);
    if (view.kind === "map") return new GridMap(view, first);
    if (view.kind === "series") return new Curves(view, field.clock, first);
    if (!field.positions.length) return new Curves(view, view.across, first);
    const axes = view.up ? [view.across, view.up] : [view.across];
    const nodes = axes.map(({ name }) => this.position(name, parameters, frame));
    const usual = axes.map(({ name }) => field.positions.find((p) => p.name === name).limits);
    const limits = nodes.map((coordinate, i) => extent(usual[i], coordinate));
    if (view.up)
      return new MeshMap(view, first, view.sections[this.level?.read() ?? 0], nodes, limits);
    const curves = new Curves(view, { ...view.across, values: [...nodes[0]] }, first);
    return Object.assign(curves, { limits });
  }

  /** The field, or half the width of its error bars, in these cells at each of these frames. */
  evaluate(parameters, cells, frames, errors) {
    const { model, errorBars, rounding, components, parts } = this.field;
    const byComponent = parts[this.component?.read() ?? 0].map((component) => {
      const own = cells.map((cell) => cell + component * (components?.stride ?? 0));
      const prediction = new Prediction(model, parameters, own);
      if (errors) return frames.map(halfWidths(errorBars, prediction, rounding));
      return frames.map((frame) => prediction.values(frame));
    });
    // A magnitude errs by no more than the length of the vector of its components' errors.
    return new Float64Array(cells.length * frames.length).map((_, n) => {
      const [frame, i] = [n % frames.length, Math.floor(n / frames.length)];
      if (byComponent.length === 1) return byComponent[0][frame][i];
      return Math.hypot(...byComponent.map((values) => values[frame][i]));
    });
  }

  /** The quantity's name, with its component. */
  name() {
    const { name, components } = this.field;
    const words = PLAIN.get(name) ?? name.replaceAll("_", " ");
    return components ? `${words}, ${components.labels[this.component.read()]}` : words;
  }

  /** All that Plot and Probe need. The `mode` is "field", "change" (from `opening`) or "error". */
  show(parameters, opening, mode, fitScale) {
    const { field } = this;
    const frame = this.time?.read() ?? 0;
    const picture = this.picture(parameters, frame);
    const frames = picture.overTime ? field.clock.values.map((_, i) => i) : [frame];
    const at = (given, errors, cells = picture.cells) =>
      this.evaluate(given, cells, frames, errors);
    const shown = { picture, units: field.units, aspect: this.view.aspect };
    shown.values = at(parameters, mode === "error");
    if (mode === "change") {
      const before = at(opening, false);
      shown.values = shown.values.map((value, i) => value - before[i]);
    }
    if (mode === "field" && !picture.up) shown.reference = at(opening, false);
    if (mode === "field" && field.errorBars && !picture.up) {
      shown.halves = at(parameters, true);
      shown.halvesAt = (entries) => entries.map((i) => shown.halves[i]);
    } else if (mode === "field" && field.errorBars) {
      shown.halvesAt = (entries) =>
        at(
          parameters,
          true,
          entries.map((i) => picture.cells[i]),
        );
    }
    const prefix = { field: "", change: "change in ", error: "error bar of " }[mode];
    shown.label = titled({ name: prefix + this.name(), units: field.units });
    return Object.assign(shown, this.scale(shown, mode, fitScale));
  }

  /** The scale, and the least and the largest value if they lie `beyond` it, or else null. */
  scale({ picture, values, halves }, mode, fitScale) {
    const fixed = this.field.scales[this.component?.read() ?? 0][mode];
    const bands = halves ? [-1, 1].map((sign) => values.map((u, i) => u + sign * halves[i])) : [];
    const [low, high] = extent(values, ...bands);
    let limits = fixed?.limits ?? [0, Math.max(high, 0)];
    if (fitScale && fixed && low <= high) {
      const reach = Math.max(-low, high);
      limits = fixed.colours === "centred" && picture.up ? [-reach, reach] : [low, high];
    }
    if (!picture.up) {
      limits = extent(limits, values, ...bands); // A curve never leaves its frame.
      limits = [between(limits, fixed ? -0.04 : 0), between(limits, 1.04)];
    }
    if (limits[1] - limits[0] <= 1e-12 * Math.abs(limits[1])) {
      const margin = Math.abs(limits[1]) / 100 || 1;
      limits = [limits[0] - (fixed ? margin : 0), limits[1] + margin];
    }
    const beyond = [
      shareOf(limits, low) < -0.01 ? low : null,
      shareOf(limits, high) > 1.01 ? high : null,
    ];
    return { scale: { colours: this.field.colours[fixed?.colours ?? "error"], limits }, beyond };
  }
}
