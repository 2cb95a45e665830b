// Light or dark: as the book around this page says, or else as the browser prefers.

function followTheme(redraw) {
  const preference = matchMedia("(prefers-color-scheme: dark)");
  let told = null;
  function apply() {
    document.documentElement.dataset.theme = told ?? (preference.matches ? "dark" : "light");
    redraw();
  }
  preference.addEventListener("change", apply);
  addEventListener("message", ({ source, data }) => {
    if (source !== parent || !["light", "dark"].includes(data?.theme)) return;
    told = data.theme;
    apply();
  });
  parent.postMessage("theme?", "*");
  apply();
}
