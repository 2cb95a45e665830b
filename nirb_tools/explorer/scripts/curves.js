// Pictures whose vertical axis is the field: curves along a line or against time, and dots.

/** Okabe and Ito's colours, which stay apart for colour-blind readers and on both themes. */
const LINE_COLOURS = [
  "#1f8fd0",
  "#d55e00",
  "#009e73",
  "#cc79a7",
  "#e69f00",
  "#56b4e9",
  "#888888",
  "#b5a900",
];

/** One curve for each of the `lines`. Their values come one curve after another. */
class Curves {
  constructor({ kind, lines }, across, first) {
    Object.assign(this, { across, lines, dots: kind === "dots", overTime: kind === "series" });
    this.cells = cellsOf(this.overTime ? { values: [0], stride: 0 } : across, lines, first);
    this.limits = [this.dots ? edges(across) : extent(across.values)];
  }

  /** Each curve over its band of errors, and over the faint curve with which the page opened. */
  draw(plot, { values, halves, reference }) {
    const xs = this.across.values;
    const several = this.lines.values.length > 1;
    this.lines.values.forEach((_, line) => {
      const colour = several ? LINE_COLOURS[line] : plot.colour("--accent");
      const at = (ys, i) => ys[line * xs.length + i];
      const curve = (ys) => xs.map((x, i) => (isNaN(at(ys, i)) ? null : [x, at(ys, i)]));
      const trace = (ys) => (this.dots ? curve(ys).map((point) => [point]) : [curve(ys)]);
      if (reference) plot.drawLines(trace(reference), plot.colour("--rule"), this.dots ? 9 : 1.5);
      if (halves) {
        const [low, high] = [-1, 1].map((sign) =>
          curve(values.map((u, i) => u + sign * halves[i])),
        );
        if (this.dots)
          plot.drawLines(
            xs.map((_, i) => [low[i], high[i]]),
            colour,
            2,
          );
        else plot.drawBand(low, high, `${colour}48`);
      }
      plot.drawLines(trace(values), colour, this.dots ? 9 : 2);
    });
  }

  /** The nearest entry along the horizontal axis, on the given curve or else the nearest. */
  probe([x, y, chosen], { values }) {
    const { across, lines } = this;
    const i = nearestIndex(across, x);
    const heights = lines.values.map((line) => values[line * across.values.length + i]);
    const distances = heights.map((height) => Math.abs(height - y));
    const line =
      chosen < heights.length ? chosen : Math.max(0, distances.indexOf(extent(distances)[0]));
    const along = this.dots ? entry(across, i) : `${plain(across.name)} ${entry(across, i)}`;
    const place = [lines.labels[line], along].filter(Boolean).join(", ");
    const entries = [line * across.values.length + i];
    return { point: [across.values[i], heights[line], line], place, entries, weights: [1] };
  }

  /** Left and right go along a curve, and up and down to another. */
  step([x, y, line], right, up) {
    const count = this.lines.values.length;
    return [stepAlong(this.across, x, right), y, (line + count + Math.sign(up)) % count];
  }
}
