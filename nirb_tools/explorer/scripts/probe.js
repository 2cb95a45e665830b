// Reading off a value: under the mouse, or at a point that a tap, a click or the keys have pinned.

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowDown: [0, -1], ArrowUp: [0, 1] };

class Probe {
  constructor(plot, marker, readout) {
    Object.assign(this, { plot, marker, readout, pinned: null, hovered: null });
    const { canvas } = plot;
    const under = (event) => plot.fromCanvas(event.offsetX, event.offsetY);
    canvas.onclick = (event) => this.pin(under(event));
    canvas.onpointermove = (event) => event.pointerType === "mouse" && this.hover(under(event));
    canvas.onpointerleave = () => this.hover(null);
    canvas.onkeydown = (event) => this.press(event);
  }

  hover(point) {
    this.hovered = point;
    this.update();
  }

  pin(point) {
    this.pinned = point && this.find(point).point;
    this.hover(null);
  }

  /** The first arrow pins the middle, and the next ones move it: ten steps with Shift. */
  press(event) {
    if (event.key === "Escape") this.pin(null);
    if (!(event.key in ARROWS)) return;
    event.preventDefault();
    const { picture } = this.shown;
    const [right, up] = ARROWS[event.key].map((step) => (event.shiftKey ? 10 * step : step));
    if (this.pinned)
      this.pin(picture.step(this.pinned, right, picture.up?.down ? -up : up, this.shown));
    else this.pin(this.plot.limits.map((limits) => between(limits, 0.5)));
  }

  find(point) {
    return this.shown.picture.probe(point, this.shown);
  }

  /** Write the value at the point in what is `shown`. A single number needs no point. */
  update(shown = this.shown) {
    if (!(this.shown = shown)) return;
    const point = shown.values.length === 1 ? [0, 0] : (this.hovered ?? this.pinned);
    this.marker.hidden = !this.pinned;
    if (this.pinned) {
      const [x, y] = this.plot.toCanvas(this.find(this.pinned).point);
      this.marker.hidden = !this.plot.fromCanvas(x, y);
      Object.assign(this.marker.style, { left: `${x}px`, top: `${y}px` });
    }
    this.readout.className = point ? "" : "hint";
    this.readout.textContent = point
      ? this.describe(point)
      : "Tap the picture, or use the arrow keys on it, for a value.";
  }

  describe(point) {
    const { shown } = this;
    const { place, entries, weights } = this.find(point);
    const mean = (values) => sum(weights.length, (i) => weights[i] * values[i]);
    const value = mean(entries.map((i) => shown.values[i]));
    const at = place && ` at ${place}`;
    if (!entries.length || isNaN(value)) return `No value${at}`;
    // Enough digits to see the field vary, and to match the error bar.
    const [low, high] = shown.scale.limits;
    const half = shown.halvesAt ? mean(shown.halvesAt(entries)) : null;
    const step = Math.min((high - low) / 1000, Math.abs(value) / 100, half || Infinity);
    const bar = half === null ? "" : ` ± ${format(half, half / 10)}`;
    return withUnits(format(value, step) + bar, shown.units) + at;
  }
}
