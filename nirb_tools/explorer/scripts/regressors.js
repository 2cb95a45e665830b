// From parameters to coefficients. Each formula here has its original in nirb_core.

/** The parameters' positions in their ranges. See nirb_core.labels.ranges. */
function toUnit(inputs, parameters) {
  return inputs.map(({ parameter, choice, log, origin, factor }) => {
    const value = parameters[parameter];
    if (choice !== undefined) return Number(value === choice);
    return ((log ? Math.log(value) : value) - origin) * factor;
  });
}

/** See nirb_core.regression.ZScore. */
function standardise({ varying, mean, deviation }, mu) {
  return varying.map((j, i) => (mu[j] - mean[i]) / deviation[i]);
}

const KERNELS = {
  matern32: (r) => (1 + Math.sqrt(3) * r) * Math.exp(-Math.sqrt(3) * r),
  cauchy: (r) => 2 / (2 + r * r),
  linear: (r) => -r,
  thin_plate_spline: (r) => (r > 0 ? r * r * Math.log(r) : 0),
  cubic: (r) => r ** 3,
  quintic: (r) => -(r ** 5),
};

const ACTIVATIONS = {
  tanh: Math.tanh,
  sigmoid: (z) => 1 / (1 + Math.exp(-z)),
  silu: (z) => z / (1 + Math.exp(-z)),
  softplus: (z) => Math.max(z, 0) + Math.log1p(Math.exp(-Math.abs(z))),
  relu: (z) => Math.max(z, 0),
};

const monomials = (powers, x) => powers.map((row) => row.reduce((p, n, j) => p * x[j] ** n, 1));

/** What a regressor's factors multiply, for the standardised inputs x. */
const FEATURES = {
  polynomial: ({ powers }, x) => monomials(powers, x),
  rbf({ kernel, x: runs, powers }, x) {
    const distance = (n) => Math.sqrt(sum(x.length, (j) => (x[j] - runs[n * x.length + j]) ** 2));
    return [...list(runs.shape[0], (n) => KERNELS[kernel](distance(n))), ...monomials(powers, x)];
  },
  nn({ layers, activation, inputScale, hidden }, standardised) {
    const x = standardised.map((value) => inputScale * value);
    let signal = x;
    let used = 0;
    for (const width of layers) {
      const inputs = [...signal, 1];
      const total = (j) => sum(inputs.length, (i) => inputs[i] * hidden[used + i * width + j]);
      signal = list(width, (j) => ACTIVATIONS[activation](total(j)));
      used += inputs.length * width;
    }
    return [...signal, ...x, 1];
  },
};

/** (exp(a x) - 1) / a, in a form that holds at a = 0 and cannot overflow. */
function warped(x, a) {
  const bend = Math.min(a * x, 20);
  return x * (bend ? Math.expm1(bend) / bend : 1);
}

/** The covariance of the inputs x with each of the runs'. See nirb_core.kernel. */
function covariances(kernel, runs, x) {
  const { name, warp, metric, secondWarp, growth, slopes, roughness, roughRate, trend } = kernel;
  const features = (point) => {
    const bent = warp.map((a, i) => warped(point[i], a));
    const times = (matrix) => list(bent.length, (j) => sum(bent.length, (i) => bent[i] * matrix[i][j]));
    return {
      z: times(metric).map((mixture, j) => warped(mixture, secondWarp[j])),
      sloped: times(slopes),
      amplitude: Math.exp(Math.min(dot(growth, point), 20)),
    };
  };
  const own = features(x);
  return list(runs.shape[0], (n) => {
    const run = row(runs, n);
    const other = features(run);
    const distance = Math.hypot(...other.z.map((value, j) => value - own.z[j]));
    const smooth = (1 + dot(own.sloped, other.sloped)) * KERNELS[name](distance);
    const rough = roughness * KERNELS.matern32(roughRate * distance);
    return own.amplitude * other.amplitude * (smooth + rough) + trend * (1 + dot(x, run));
  });
}

/** Each mode's posterior mean at each stored time. See nirb_core.gaussian_process. */
function gaussianProcess({ group, kernels, x: runs, dual, mean }, x) {
  const [modes, count, times] = dual.shape;
  const k = kernels.map((kernel) => covariances(kernel, runs, x));
  return group.map((g, mode) => {
    const part = (t) => sum(count, (n) => k[g][n] * dual[(mode * count + n) * times + t]);
    return list(times, (t) => mean[t * modes + mode] + part(t));
  });
}

/** The coefficients of a model with coarse runs. See nirb_core.regressors.mixed. */
function mixed(outputs, mixing) {
  const [count, modes] = mixing.shape;
  return list(modes, (mode) => [sum(count, (i) => outputs[i][0] * mixing[i * modes + mode])]);
}

/** The regressor's outputs as [mode][stored time or 1]. */
function regress(regressor, x) {
  if (regressor.mixing) return mixed(gaussianProcess(regressor, x), regressor.mixing);
  if (regressor.kind === "gp") return gaussianProcess(regressor, x);
  const features = FEATURES[regressor.kind](regressor, x);
  const [count, times, modes] = regressor.factors.shape;
  const output = (t, mode) =>
    sum(count, (f) => features[f] * regressor.factors[(f * times + t) * modes + mode]);
  return list(modes, (mode) => list(times, (t) => output(t, mode)));
}
