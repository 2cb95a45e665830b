// From coefficients to the field, as sketch.py computes it. A "frame" is a position of the time
// slider, and a "knot" is a stored time.

/** The field in some of the page's cells, for one set of parameters, at any frame. */
class Prediction {
  constructor(model, parameters, cells) {
    Object.assign(this, { model, parameters, cells });
    const mu = toUnit(model.inputs, parameters);
    this.outputs = remembered((time) => {
      const inputs = model.timeIsInput ? [...mu, time] : mu;
      return regress(model.regressor, standardise(model.zScore, inputs));
    });
    this.transformed = remembered((frame) => this.sumOfModes(frame));
  }

  /** The field in its own units. With a transform, a spline joins the fields at the knots. */
  values(frame) {
    const { model } = this;
    if (!model.interpolatesFields || model.knotFrames.includes(frame)) {
      return this.transformed(frame).map((v) => inverseTransform(model, v));
    }
    const blend = row(model.knotBlend, frame);
    const nearest = this.transformed(model.knotFrames[largest(blend)]);
    return this.overKnots(blend).map((u, i) => (isNaN(nearest[i]) ? NaN : bounded(model, u)));
  }

  /** A weighted sum of the fields at the knots, in which masked cells count as zero. */
  overKnots(weights) {
    const total = new Float64Array(this.cells.length);
    weights.forEach((weight, knot) => {
      if (Math.abs(weight) < 1e-9) return;
      const field = this.values(this.model.knotFrames[knot]);
      for (let i = 0; i < total.length; i++) total[i] += weight * (field[i] || 0);
    });
    return total;
  }

  coefficients(frame) {
    const { model } = this;
    const blend = row(model.outputBlend, frame);
    const outputs = this.outputs(model.timeIsInput ? model.frameTimes[frame] : 0);
    return outputs.map((overTime) => sum(blend.length, (t) => blend[t] * overTime[t]));
  }

  /** The static part plus the modes, each of which is a mixture of the shared maps. */
  sumOfModes(frame) {
    const { model, cells } = this;
    const blend = model.mixtures.shape[2] > 1 ? [...row(model.knotBlend, frame)] : [1];
    const rows = [1, ...this.coefficients(frame)].map((alpha, i) => alpha * model.rowScale[i]);
    const shares = Float64Array.from(rows.flatMap((alpha) => blend.map((b) => alpha * b)));
    const masked = row(model.masked, largest(blend));
    const field = new Float64Array(cells).map((cell) => (masked[cell] ? NaN : model.offset));
    model.mapScale.forEach((scale, k) => {
      const amount = scale * dot(shares, model.mixtures, k * shares.length);
      addMultiple(field, amount, row(model.maps, k), cells);
    });
    return field;
  }
}

/** From a sum of modes to the field. See nirb_core.transforms.transform. */
function inverseTransform(model, v) {
  const { power, bounds } = model;
  if (power !== 1) v = (bounds[0] ?? 0) + (power ? Math.max(v, 0) ** (1 / power) : Math.exp(v));
  return bounded(model, v);
}

function bounded({ power, bounds }, u) {
  return clamp(u, bounds[0] ?? (power === 1 ? -Infinity : 0), bounds[1] ?? Infinity);
}
