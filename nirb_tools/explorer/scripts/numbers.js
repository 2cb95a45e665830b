// Numbers and names as text.

/** A number in few characters, with enough digits to tell apart values one step away. */
function format(value, step = Math.abs(value) / 100) {
  if (Math.abs(value) <= step * 1e-6) return "0";
  const size = Math.floor(Math.log10(Math.abs(value)));
  const digits = clamp(1 + size - Math.floor(Math.log10(step)), 1, 12);
  const rounded = Number(value.toPrecision(digits));
  let text = rounded.toExponential().replace("+", "");
  if (size >= -3 && size < 5) text = `${rounded}`;
  else if (size >= 5 && size < 9 && digits > 3) text = rounded.toLocaleString("en");
  return text.replaceAll("-", "−");
}

const withUnits = (text, units) => (units ? `${text} ${units}` : text);

/** The plain words that the page's author gave for names. */
const PLAIN = new Map();
const plain = (name) => PLAIN.get(name) ?? name;
const titled = ({ name, units }) => (units ? `${plain(name)} (${units})` : plain(name));

/** One of an axis's entries, with its units. */
function entry({ values, labels, dates, units }, i) {
  if (dates || labels) return (dates ?? labels)[i];
  const gap = extent([i - 1, i + 1].map((next) => Math.abs(values[next] - values[i])))[0];
  return withUnits(format(values[i], gap / 10), units);
}

/** About `count` round numbers between two limits, with their labels. */
function ticks([a, b], count) {
  const [low, high] = [Math.min(a, b), Math.max(a, b)];
  const rough = (high - low) / Math.max(2, count);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => 1.3 * factor * power >= rough);
  const first = Math.ceil(low / step - 1e-6);
  const values = list(Math.floor(high / step + 1e-6) - first + 1, (i) => (first + i) * step);
  return values.map((value) => [value, format(value, step)]);
}
