// The page: it reads the controls, and draws again whenever one of them changes.

/** Under the picture: the curves' names, or how far a map's values pass the ends of its scale. */
function writeKey({ picture, beyond, scale, units }) {
  const names = picture.lines?.values.length > 1 ? picture.lines.labels : [];
  const key = names.map((name, i) => {
    const item = make("span", { className: "curve", textContent: name });
    item.style.setProperty("--colour", LINE_COLOURS[i]);
    return item;
  });
  const step = (scale.limits[1] - scale.limits[0]) / 100;
  const ends = beyond.map(
    (end, i) => end !== null && `${i ? "up" : "down"} to ${format(end, step)}`,
  );
  if (ends.some(Boolean))
    key.push(withUnits(`Beyond the scale: ${ends.filter(Boolean).join(" and ")}`, units));
  byId("key").replaceChildren(...key);
}

/** Make the Play button run the time slider that `currentTime()` gives. This returns its stop. */
function addPlayer(currentTime, redraw) {
  let timer = 0;
  function play(playing) {
    clearInterval(timer);
    timer = 0;
    byId("play").textContent = playing ? "Pause" : "Play";
    if (!playing) return;
    const { input } = currentTime();
    const count = Number(input.max) + 1;
    const advance = () => {
      input.value = (input.valueAsNumber + 1) % count;
      redraw();
    };
    timer = setInterval(advance, Math.min(300, 6000 / count));
  }
  byId("play").onclick = () => play(!timer);
  return () => play(false);
}

async function main() {
  const page = await unpack(JSON.parse(byId("content").textContent));
  for (const [name, words] of page.labels) PLAIN.set(name, words);
  const start = new Map(page.start);
  const plot = new Plot(byId("plot"));
  const probe = new Probe(plot, byId("marker"), byId("readout"));
  const parameters = page.parameters.map((p) => parameterControl(p, start.get(p.name)));
  const names = page.fields.map(({ name }) => name);
  const fields = menu("field", names.map(plain), Math.max(0, names.indexOf(start.get("field"))));
  const planeOf = ({ across, up }) => (up ? `${plain(across.name)} and ${plain(up.name)}` : "");
  const sections = page.fields.map(({ views }) => menu("section", views.map(planeOf), 0));
  const scenes = page.fields.map((field) =>
    field.views.map((view) => new Scene(field, view, start)),
  );
  const chosenScene = () => scenes[fields.read()][sections[fields.read()].read()];
  const zoom = new Zoom(page.zoom, start.get("zoom"), () => probe.pinned);
  const boxes = ["change", "error", "rescale"].map(byId);
  const stop = addPlayer(() => scene.time, redraw);
  let scene = null;

  /** Put a scene's controls in the place of the last one's. The time stays as it was. */
  function enter(next) {
    stop();
    if (scene?.time && next.time?.input.max === scene.time.input.max)
      next.time.input.value = scene.time.read();
    if (scene?.field === next.field && next.component)
      next.component.input.value = scene.component.read();
    if (planeOf(next.view) === "" || planeOf(next.view) !== planeOf(scene?.view ?? {}))
      probe.pinned = zoom.centre = null;
    for (const { element } of scene?.controls ?? []) element.remove();
    byId("view").append(...next.controls.map(({ element }) => element));
    sections.forEach(
      ({ element, input }, i) => (element.hidden = i !== fields.read() || input.length < 2),
    );
    if (next.time) next.time.input.oninput = stop;
    zoom.control.element.hidden = !next.view.up;
    byId("play").hidden = !next.time;
    byId("error").parentElement.hidden = !next.field.errorBars;
    byId("error").checked &&= Boolean(next.field.errorBars);
    byId("note").textContent = next.field.note;
    scene = next;
  }

  function redraw() {
    if (chosenScene() !== scene) enter(chosenScene());
    const mode = ["change", "error"].find((id) => byId(id).checked) ?? "field";
    const [values, opening] = [parameters.map((p) => p.read()), parameters.map((p) => p.start)];
    const shown = scene.show(values, opening, mode, byId("rescale").checked);
    shown.window = scene.view.up ? zoom.window(shown.picture) : shown.picture.limits;
    writeKey(shown);
    plot.draw(shown, planeOf(scene.view) === planeOf(page.fields[0].views[0]) ? page : null);
    probe.update(shown);
  }

  byId("change").oninput = () => (byId("error").checked = false);
  byId("error").oninput = () => (byId("change").checked = false);
  byId("random").onclick = () => {
    for (const parameter of parameters) parameter.shuffle();
    redraw();
  };
  byId("reset").onclick = () => {
    stop();
    const own = scenes.flat().flatMap(({ controls }) => controls);
    for (const control of [...parameters, fields, ...sections, ...own, zoom]) control.reset();
    for (const box of boxes) box.checked = false;
    probe.pinned = null;
    redraw();
  };
  byId("parameters").append(...parameters.map(({ element }) => element));
  byId("view").append(...[fields, ...sections].map(({ element }) => element));
  byId("sliders").append(zoom.control.element);
  document.addEventListener("input", redraw);
  new ResizeObserver(redraw).observe(byId("frame"));
  followTheme(redraw);
  return { plot, shown: () => probe.shown };
}

/** Resolves once the page is drawn. `shown().values` are then the values on show, row by row. */
window.explorer = main();
