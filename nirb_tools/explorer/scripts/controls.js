// Sliders, menus and switches. Names and units are only ever set as text.
// Each has its `element`, and can `read` its value, `reset` it, and tell the one at its `start`.

const byId = (id) => document.getElementById(id);
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

function labelled(name, input, ...beside) {
  const label = make("label", { className: `control ${input.type}` });
  input.name = name;
  input.setAttribute("aria-label", plain(name));
  label.append(make("span", { textContent: plain(name) }), ...beside, input);
  return label;
}

/** A slider from 0 to `max`, which stands for `valueAt(position)` and shows that in words. */
function slider(name, { max, step, first }, valueAt, describe) {
  const input = make("input", { type: "range", min: 0, max, step });
  const output = make("output");
  const element = Object.assign(labelled(name, input, output), { hidden: !max });
  const read = () => {
    const value = valueAt(input.valueAsNumber);
    output.textContent = describe(value);
    input.setAttribute("aria-valuetext", output.textContent);
    return value;
  };
  const reset = () => (input.value = first);
  const shuffle = () =>
    (input.value = step === 1 ? Math.floor((max + 1) * Math.random()) : Math.random());
  reset();
  return { element, input, read, reset, shuffle, start: valueAt(input.valueAsNumber) };
}

/** A menu, whose value is the number of the chosen entry. */
function menu(name, labels, start) {
  const input = make("select");
  input.append(...labels.map((text, i) => new Option(text, i)));
  const element = Object.assign(labelled(name, input), { hidden: labels.length < 2 });
  const reset = () => (input.selectedIndex = start);
  const shuffle = () => (input.selectedIndex = Math.floor(labels.length * Math.random()));
  reset();
  return { element, input, read: () => input.selectedIndex, reset, shuffle, start };
}

/** A checkbox, whose value is 0 or 1. */
function checkbox(name, start) {
  const input = make("input", { type: "checkbox" });
  const reset = () => (input.checked = start === 1);
  const shuffle = () => (input.checked = Math.random() < 0.5);
  reset();
  return {
    element: labelled(name, input),
    input,
    read: () => Number(input.checked),
    reset,
    shuffle,
    start,
  };
}

function parameterControl({ name, units, low, high, log, integer, choices, isSwitch }, start) {
  if (isSwitch && high > low) return checkbox(name, start ?? 0);
  if (choices) {
    const control = menu(name, choices.slice(low, high + 1), (start ?? low) - low);
    return { ...control, read: () => low + control.read(), start: start ?? low };
  }
  if (integer) {
    const first = (start ?? Math.round(log ? Math.sqrt(low * high) : (low + high) / 2)) - low;
    const range = { max: high - low, step: 1, first };
    return slider(
      name,
      range,
      (steps) => low + steps,
      (value) => withUnits(format(value, 1), units),
    );
  }
  const valueAt = (u) => (log ? low * (high / low) ** u : between([low, high], u));
  const position = log ? Math.log(start / low) / Math.log(high / low) : shareOf([low, high], start);
  const describe = (value) => withUnits(format(value, (log ? value : high - low) / 100), units);
  const range = { max: high > low ? 1 : 0, step: "any", first: isNaN(position) ? 0.5 : position };
  return slider(name, range, valueAt, describe);
}

/** The control of an axis, whose value is the number of an entry. */
function axisControl(axis, start, otherwise = axis.values.length >> 1) {
  if (axis.menu) return menu(axis.name, axis.labels, Math.max(0, axis.labels.indexOf(start)));
  const distances = axis.values.map((value) => Math.abs(value - start));
  const first = start === undefined ? otherwise : distances.indexOf(extent(distances)[0]);
  const range = { max: axis.values.length - 1, step: 1, first };
  return slider(
    axis.name,
    range,
    (i) => i,
    (i) => entry(axis, i),
  );
}
