// Tell the pages of sliders which theme the book has. Not every browser passes that on to a frame.
function tellTheme(frame) {
  frame.postMessage({ theme: document.documentElement.dataset.theme }, "*");
}

addEventListener("message", event => event.data === "theme?" && tellTheme(event.source));
new MutationObserver(() => {
  for (const frame of document.querySelectorAll("iframe.explorer")) tellTheme(frame.contentWindow);
}).observe(document.documentElement, { attributeFilter: ["data-theme"] });
