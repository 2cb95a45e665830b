// The surrogate: from slider positions to coefficients, and from those to a picture's values.

const sum = (count, term) => {
  let total = 0;
  for (let i = 0; i < count; i++) total += term(i);
  return total;
};
const list = (count, item) => Array.from({ length: count }, (_, i) => item(i));

/** Undo page.py's packing. The result is a flat typed array that knows its shape. */
async function unpackArray({ shape, whole, packed }) {
  const zipped = new Blob([Uint8Array.from(atob(packed), (letter) => letter.charCodeAt(0))]);
  const stream = zipped.stream().pipeThrough(new DecompressionStream("deflate"));
  const planes = new Uint8Array(await new Response(stream).arrayBuffer());
  const width = whole ? 4 : 8;
  const count = planes.length / width;
  const bytes = new Uint8Array(planes.length);
  for (let b = 0; b < width; b++) {
    for (let i = 0; i < count; i++) bytes[i * width + b] = planes[b * count + i];
  }
  const array = whole ? new Int32Array(bytes.buffer) : new Float64Array(bytes.buffer);
  for (let i = 0, slope = 0, value = 0; whole && i < count; i++) {
    slope += (array[i] >>> 1) ^ -(array[i] & 1);
    array[i] = value += slope;
  }
  return Object.assign(array, { shape });
}

async function unpack(value) {
  if (value?.packed) return unpackArray(value);
  if (value?.constructor === Object) {
    for (const key of Object.keys(value)) value[key] = await unpack(value[key]);
  }
  return value;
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

/** Each mode's posterior mean at each stored time. See nirb_core.gaussian_process. */
function gaussianProcess({ group, kernels, x: runs, warps, metrics, trends, dual, mean }, x) {
  const [modes, count, times] = dual.shape;
  const d = x.length;
  const covariances = kernels.map((kernel, g) => {
    const warp = (value, i) => {
      const bend = Math.min(20, warps[g * d + i] * value);
      return value * (bend ? Math.expm1(bend) / bend : 1);
    };
    const [warped, metric] = [x.map(warp), row(metrics, g)];
    return list(count, (n) => {
      const gap = warped.map((value, i) => value - warp(runs[n * d + i], i));
      const distance = Math.sqrt(sum(d, (j) => sum(d, (i) => gap[i] * metric[i * d + j]) ** 2));
      return KERNELS[kernel](distance) + trends[g] * (1 + sum(d, (i) => x[i] * runs[n * d + i]));
    });
  });
  return group.map((g, mode) => {
    const part = (t) => sum(count, (n) => covariances[g][n] * dual[(mode * count + n) * times + t]);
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

const row = (array, i) => array.subarray(i * array.shape[1], (i + 1) * array.shape[1]);

/** A slider's position on the other scale, in a range whose ends have this ratio. */
function rescale(position, [scale, ratio]) {
  if (scale === "log") return Math.log1p((ratio - 1) * position) / Math.log(ratio);
  return (ratio ** position - 1) / (ratio - 1);
}

/** The values of one picture, for parameters at these positions (0 to 1) in their ranges. */
function predict(model, sliders, frame, picture) {
  if (!model.fieldBlend) return sumOfModes(model, sliders, frame, picture);
  // With a transform, the fields at the stored times are interpolated, and not their modes.
  const blend = row(model.fieldBlend, frame);
  const nearest = sumOfModes(model, sliders, blend.indexOf(Math.max(...blend)), picture);
  const field = nearest.map((value) => (Number.isNaN(value) ? NaN : 0));
  blend.forEach((share, knot) => {
    if (Math.abs(share) < 1e-9) return;
    addMultiple(field, share, sumOfModes(model, sliders, knot, picture).map((value) => value || 0));
  });
  return field.map((value) => bounded(model, value));
}

/** The same from the modes at that frame, with any transform undone. */
function sumOfModes(model, sliders, frame, picture) {
  const positions = sliders.map((at, i) => (model.rescaled[i] ? rescale(at, model.rescaled[i]) : at));
  const inputs = model.timeIsInput ? [...positions, model.timeInputs[frame]] : positions;
  const x = model.varying.map((j, i) => (inputs[j] - model.mean[i]) / model.deviation[i]);
  const overTime = row(model.outputBlend, frame);
  const blended = (outputs) => sum(outputs.length, (t) => overTime[t] * outputs[t]);
  const coefficients = [1, ...regress(model.regressor, x).map(blended)];

  const blend = row(model.knotBlend, frame);
  const shares = coefficients.flatMap((c, i) => Array.from(blend, (b) => c * model.rowScale[i] * b));
  const size = model.lookup.shape.at(-2) * model.lookup.shape.at(-1);
  const cells = model.lookup.subarray(picture * size, (picture + 1) * size);
  const first = cells.reduce((a, b) => (b < 0 ? a : Math.min(a, b)), model.maps.shape[1]);
  const last = cells.reduce((a, b) => Math.max(a, b), first - 1);
  const field = new Float64Array(1 + last - first).fill(model.offset);
  model.mapScale.forEach((scale, k) => {
    const amount = scale * dot(shares, model.mixtures, k * shares.length);
    addMultiple(field, amount, row(model.maps, k).subarray(first));
  });
  const masked = row(model.masked, blend.indexOf(Math.max(...blend)));
  const value = (cell) => inverseTransform(model, field[cell - first]);
  return new Float64Array(cells).map((cell) => (cell < 0 || masked[cell] ? NaN : value(cell)));
}

/** From a sum of modes to the field. See nirb_core.transforms.transform. */
function inverseTransform(model, v) {
  const { power, bounds } = model;
  if (power !== 1) v = (bounds[0] ?? 0) + (power ? Math.max(v, 0) ** (1 / power) : Math.exp(v));
  return bounded(model, v);
}

function bounded({ power, bounds }, u) {
  return Math.min(Math.max(u, bounds[0] ?? (power === 1 ? -Infinity : 0)), bounds[1] ?? Infinity);
}

// The two loops that take the time are written out, so that the browser compiles them well.
function dot(a, b, start) {
  let total = 0;
  for (let i = 0; i < a.length; i++) total += a[i] * b[start + i];
  return total;
}

function addMultiple(target, amount, map) {
  for (let i = 0; i < target.length; i++) target[i] += amount * map[i];
}
