// Magnifying a map. A slider does it, so that it works the same by touch and by keyboard.

class Zoom {
  /** `pinned()` gives the point to close in on, if the reader has chosen one. */
  constructor(axis, start, pinned) {
    this.control = axisControl(axis, start, 0);
    this.factors = axis.values;
    this.centre = null;
    this.control.input.oninput = () => (this.centre = pinned() ?? this.centre);
  }

  reset() {
    this.control.reset();
    this.centre = null;
  }

  /** The limits of the part of a map that is on show. It stays within the whole. */
  window(map) {
    const factor = this.factors[this.control.read()];
    if (factor === 1) return map.limits;
    this.centre ??= map.middle;
    return map.limits.map(([low, high], i) => {
      const half = (high - low) / factor / 2;
      const centre = clamp(this.centre[i], low + half, high - half);
      return [centre - half, centre + half];
    });
  }
}
