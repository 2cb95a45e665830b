// The canvas: axes, a map with its colour bar, lines and names.

/** A canvas of one pixel for each of `values[row, column]`, left blank where they are NaN. */
function paint(values, width, height, colours, [low, high]) {
  const table = list(256, (i) => {
    const place = (i / 255) * (colours.length - 1);
    const [a, b] = [colours[Math.floor(place)], colours[Math.ceil(place)]];
    return [...a.map((value, c) => between([value, b[c]], place % 1)), 255];
  });
  const palette = new Uint32Array(Uint8ClampedArray.from(table.flat()).buffer);
  const image = new ImageData(width, height);
  const pixels = new Uint32Array(image.data.buffer);
  for (let i = 0; i < pixels.length; i++) {
    const level = clamp((256 * (values[i] - low)) / (high - low), 0, 255);
    if (!isNaN(level)) pixels[i] = palette[level | 0];
  }
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

class Plot {
  constructor(canvas) {
    this.canvas = canvas;
    this.pen = canvas.getContext("2d");
  }

  colour(name) {
    return getComputedStyle(document.body).getPropertyValue(name);
  }

  /** Draw what Scene.show gives, with the outlines and places of the `overlay` on a map. */
  draw(shown, overlay) {
    const { canvas, pen } = this;
    const { picture, scale, label } = shown;
    const { across, up } = picture;
    const { clientWidth: width, clientHeight: height } = canvas;
    if (width < 100 || height < 120) return;
    canvas.width = Math.round(width * devicePixelRatio);
    canvas.height = Math.round(height * devicePixelRatio);
    pen.scale(devicePixelRatio, devicePixelRatio);
    const style = getComputedStyle(document.body);
    pen.font = `${Math.min(12, parseFloat(style.fontSize))}px ${style.fontFamily}`;
    pen.fillStyle = pen.strokeStyle = style.color;

    const [horizontal, vertical = scale.limits] = shown.window;
    this.limits = [horizontal, up?.down ? vertical.toReversed() : vertical];
    const box = (this.box = this.arrange(width, height, shown));
    this.drawBottomAxis(box, this.limits[0], picture.dots ? across : titled(across));
    this.drawLeftAxis(up ? titled(up) : label);
    if (up) this.drawColourBar(shown);
    pen.beginPath();
    pen.rect(...box);
    pen.clip();
    if (!up) return picture.draw(this, shown);
    const pixels = picture.pixels(shown.values, this.limits, box[2], box[3]);
    pen.drawImage(paint(pixels, box[2], box[3], scale.colours, scale.limits), ...box);
    if (overlay) this.drawOverlay(overlay);
  }

  /** The plot's rectangle: a map is at its true aspect, if it has one that leaves it readable. */
  arrange(width, height, { picture, aspect }) {
    const widths = ticks(this.limits[1], 8).map(([, text]) => this.pen.measureText(text).width);
    const left = 26 + Math.max(...widths, picture.up ? 0 : 36);
    const room = [width - left - 18, height - (picture.up ? 92 : 42)];
    const [wide, high] = this.limits.map(([a, b]) => Math.abs(b - a));
    const real = wide / (high * aspect);
    let ratio = picture.up ? 1.4 : Math.max(1, room[0] / room[1]);
    if (real > 1 / 4 && real < 6) ratio = real;
    const w = Math.floor(Math.min(room[0], room[1] * ratio));
    const h = Math.ceil(w / ratio);
    return [Math.round(left + (room[0] - w) / 2), Math.round(6 + (room[1] - h) / 2), w, h];
  }

  /** From the axes' coordinates to the canvas's, and back. */
  toCanvas([x, y]) {
    const [left, top, w, h] = this.box;
    return [left + w * shareOf(this.limits[0], x), top + h * (1 - shareOf(this.limits[1], y))];
  }

  /** That is null outside the plot. */
  fromCanvas(x, y) {
    const [left, top, w, h] = this.box ?? [];
    const shares = [(x - left) / w, 1 - (y - top) / h];
    const inside = shares.every((share) => Math.abs(share - 0.5) < 0.501);
    return inside ? shares.map((share, i) => between(this.limits[i], share)) : null;
  }

  /** An arrow at either end says that some values lie beyond it. */
  drawColourBar({ scale, beyond, label }) {
    const { pen, box } = this;
    const [left, top, w, h] = [box[0], box[1] + box[3] + 40, box[2], 10];
    const ramp = new Float64Array(256).map((_, i) => i);
    pen.drawImage(paint(ramp, 256, 1, scale.colours, [0, 255]), left, top, w, h);
    this.drawBottomAxis([left, top, w, h], scale.limits, label);
    [
      [left - 3, -9],
      [left + w + 3, 9],
    ].forEach(([base, length], end) => {
      if (beyond[end] === null) return;
      pen.fill(new Path2D(`M ${base} ${top} v ${h} l ${length} ${-h / 2} z`));
    });
  }

  drawOverlay({ outlines, places }) {
    const { pen } = this;
    this.drawLines(outlines, "#ffffff80", 2.2);
    this.drawLines(outlines, "#000000c0", 0.8);
    Object.assign(pen, { textAlign: "center", textBaseline: "middle", lineWidth: 3 });
    Object.assign(pen, {
      font: `italic ${pen.font}`,
      strokeStyle: "#ffffffd0",
      fillStyle: "#000000",
    });
    for (const { name, point } of places) {
      pen.strokeText(name, ...this.toCanvas(point));
      pen.fillText(name, ...this.toCanvas(point));
    }
  }

  /** A line is a list of points, which null breaks. A single point gives a dot. */
  drawLines(lines, strokeStyle, lineWidth) {
    const { pen } = this;
    Object.assign(pen, { strokeStyle, lineWidth, lineJoin: "round", lineCap: "round" });
    pen.beginPath();
    for (const line of lines) {
      line.forEach((point, i) => {
        if (!point) return;
        const [x, y] = this.toCanvas(point);
        if (!line[i - 1]) pen.moveTo(x - 0.01, y);
        pen.lineTo(x, y);
      });
    }
    pen.stroke();
  }

  /** Shade between two such lines. */
  drawBand(low, high, fillStyle) {
    const { pen } = this;
    pen.fillStyle = fillStyle;
    pen.beginPath();
    for (let i = 1; i < low.length; i++) {
      const corners = [low[i - 1], low[i], high[i], high[i - 1]];
      if (corners.includes(null)) continue;
      pen.moveTo(...this.toCanvas(corners[0]));
      for (const corner of corners) pen.lineTo(...this.toCanvas(corner));
    }
    pen.fill();
  }

  /** `title` is text, or else an axis whose labels stand for the ticks. */
  drawBottomAxis([left, top, w, h], limits, title) {
    const { pen } = this;
    const widest = (marks) => Math.max(...marks.map(([, text]) => pen.measureText(text).width));
    let marks = title.labels?.map((text, i) => [i, text]) ?? ticks(limits, w / 70);
    const every = Math.ceil((marks.length * (widest(marks) + 8)) / w);
    marks = marks.filter((_, i) => i % every === 0);
    pen.strokeRect(left - 0.5, top - 0.5, w + 1, h + 1);
    Object.assign(pen, { textAlign: "center", textBaseline: "top" });
    for (const [value, text] of marks) {
      const x = left + w * shareOf(limits, value);
      const half = pen.measureText(text).width / 2;
      pen.fillRect(x - 0.5, top + h, 1, 4);
      pen.fillText(text, Math.min(x, this.canvas.clientWidth - half), top + h + 6);
    }
    if (!title.labels) pen.fillText(title, left + w / 2, top + h + 21);
  }

  drawLeftAxis(title) {
    const { pen } = this;
    const [left, top, , h] = this.box;
    let widest = 0;
    Object.assign(pen, { textAlign: "right", textBaseline: "middle" });
    for (const [value, text] of ticks(this.limits[1], Math.min(8, h / 50))) {
      const y = top + h * (1 - shareOf(this.limits[1], value));
      pen.fillRect(left - 4, y - 0.5, 4, 1);
      pen.fillText(text, left - 7, y);
      widest = Math.max(widest, pen.measureText(text).width);
    }
    pen.save();
    pen.translate(left - widest - 17, top + h / 2);
    pen.rotate(-Math.PI / 2);
    pen.textAlign = "center";
    pen.fillText(title, 0, 0);
    pen.restore();
  }
}
