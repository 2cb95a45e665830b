// The surrogate's error bars: a map times a growth factor. See nirb_core.uncertainty.error_bars.

/** Solve L v = b for a lower triangle L, given by its rows. */
function solveLower(lower, b) {
  const v = new Float64Array(lower.length);
  lower.forEach((line, i) => (v[i] = (b[i] - dot(line.subarray(0, i), v)) / line[i]));
  return v;
}

/** The rows of the Cholesky factor of the training runs' covariance. See nirb_core.kernel. */
const choleskyFactor = remembered(({ kernel, x: runs }) => {
  const K = list(runs.shape[0], (n) => covariances(kernel, runs, [...row(runs, n)]));
  const nugget = kernel.nugget + 1e-15 * sum(K.length, (n) => K[n][n]);
  const lower = [];
  K.forEach((line, n) => {
    const v = solveLower(lower, line);
    lower.push(Float64Array.of(...v, Math.sqrt(line[n] + nugget - dot(v, v))));
  });
  return lower;
});

/** The factor on the map, which grows with the posterior variance of the shared process. */
function growthAt(bars, parameters) {
  const { kernel, floor, power } = bars;
  const x = standardise(bars.zScore, toUnit(bars.inputs, parameters));
  const v = solveLower(choleskyFactor(bars), covariances(kernel, bars.x, x));
  const prior = 1 + kernel.trend * (1 + dot(x, x));
  const variance = Math.max(prior - dot(v, v), 1e-14) + kernel.nugget;
  return (1 + variance / floor) ** (power / 2) * margin(bars, x);
}

/** A further factor, beyond the region in which errors were measured. */
function margin({ region, doubling }, x) {
  if (!region) return 1;
  const [low, high] = [row(region, 0), row(region, 1)];
  const beyond = x.map((v, i) => Math.max(low[i] - v, v - high[i], 0) / (high[i] - low[i]));
  return 1 + Math.hypot(...beyond) / doubling;
}

/** Half the width of the 95 % band around a Prediction, in the field's units, at any frame.
 * The standard deviation of the page's own `rounding` widens it. */
function halfWidths(bars, prediction, rounding) {
  const { model, cells } = prediction;
  const growth = growthAt(bars, prediction.parameters);
  // Points in a moving mesh have a further factor. See stand_in.py.
  const factor = bars.factor && new Prediction(bars.factor, prediction.parameters, cells);

  const atKnot = remembered((knot) => {
    const levels = row(bars.levels, knot);
    const further = factor?.values(model.knotFrames[knot]);
    return prediction.transformed(model.knotFrames[knot]).map((v, i) => {
      const level = levels[cells[i]];
      const deviation = level ? growth * bars.smallest * bars.ratio ** (level - 1) : 0;
      const half = bars.band * Math.hypot(deviation * (further?.[i] ?? 1), rounding);
      const [low, u, high] = [v - half, v, v + half].map((end) => inverseTransform(model, end));
      return Math.max(high - u, u - low);
    });
  });

  // Between two knots the spline errs too. See nirb_core.uncertainty.between_times.
  const leftOut = remembered((inner) => prediction.overKnots(row(bars.leftOut, inner)));
  return (frame) => {
    const next = model.knotFrames.findIndex((knotFrame) => knotFrame >= frame);
    if (model.knotFrames[next] === frame) return atKnot(next);
    const ends = [next - 1, next].map((knot) => model.frameTimes[model.knotFrames[knot]]);
    const share = shareOf(ends, model.frameTimes[frame]);
    const bump = (bars.band * 4 * share * (1 - share)) / bars.gapFactor;
    const [a, b] = [next - 2, next - 1].map((i) => leftOut(clamp(i, 0, bars.leftOut.shape[0] - 1)));
    const after = atKnot(next);
    return atKnot(next - 1).map((before, i) => {
      const spline = (bump ** 2 * (a[i] ** 2 + b[i] ** 2)) / 2;
      return Math.sqrt(between([before ** 2, after[i] ** 2], share) + spline);
    });
  };
}
