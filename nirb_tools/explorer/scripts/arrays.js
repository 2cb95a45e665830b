// Sums, lists, and the arrays that packing.py wrote.

const sum = (count, term) => {
  let total = 0;
  for (let i = 0; i < count; i++) total += term(i);
  return total;
};
const list = (count, item) => Array.from({ length: count }, (_, i) => item(i));
const row = (array, i) => array.subarray(i * array.shape[1], (i + 1) * array.shape[1]);
const between = ([a, b], share) => a + (b - a) * share;
const shareOf = ([a, b], value) => (value - a) / (b - a);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const largest = (values) => values.indexOf(Math.max(...values));

// The two loops that take the time are written out, so that the browser compiles them well.
function dot(a, b, start = 0) {
  let total = 0;
  for (let i = 0; i < a.length; i++) total += a[i] * b[start + i];
  return total;
}

function addMultiple(target, amount, map, cells) {
  for (let i = 0; i < target.length; i++) target[i] += amount * map[cells[i]];
}

/** The least and the largest of some lists' values, leaving out NaN. */
function extent(...lists) {
  let [low, high] = [Infinity, -Infinity];
  for (const values of lists) {
    for (const value of values) {
      if (value < low) low = value;
      if (value > high) high = value;
    }
  }
  return [low, high];
}

/** Where a coordinate falls among rising values, as a fractional index. */
function locate(values, coordinate) {
  const next = values.findIndex((value) => value > coordinate);
  if (next <= 0) return next ? values.length - 1 : 0;
  return next - (values[next] - coordinate) / (values[next] - values[next - 1]);
}

/** A function that computes its answer for each argument only once. */
function remembered(compute) {
  const answers = new Map();
  return (key) => {
    if (!answers.has(key)) answers.set(key, compute(key));
    return answers.get(key);
  };
}

/** A flat typed array that knows its shape. Whole numbers come as differences of an `order`. */
async function unpackArray({ shape, order, packed }) {
  const zipped = new Blob([Uint8Array.from(atob(packed), (letter) => letter.charCodeAt(0))]);
  const stream = zipped.stream().pipeThrough(new DecompressionStream("deflate"));
  const planes = new Uint8Array(await new Response(stream).arrayBuffer());
  const width = order ? 4 : 8;
  const count = planes.length / width;
  const bytes = new Uint8Array(planes.length);
  for (let b = 0; b < width; b++) {
    for (let i = 0; i < count; i++) bytes[i * width + b] = planes[b * count + i];
  }
  if (!order) return Object.assign(new Float64Array(bytes.buffer), { shape });
  const array = new Int32Array(bytes.buffer).map((n) => (n & 1 ? ~(n >>> 1) : n >>> 1));
  for (let pass = 0; pass < order; pass++) {
    for (let i = 1; i < count; i++) array[i] += array[i - 1];
  }
  return Object.assign(array, { shape });
}

async function unpack(value) {
  if (value?.packed) return unpackArray(value);
  if (value instanceof Object) {
    for (const [key, part] of Object.entries(value)) {
      if (part instanceof Object) value[key] = await unpack(part);
    }
  }
  return value;
}
