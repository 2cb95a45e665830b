// A page that was opened from disk may neither download nor fetch its neighbours, but it may run them
// as scripts. So beside each notebook lies a script that hands its text to saveNotebook.
function saveNotebook(name, text) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], {type: "application/x-ipynb+json"}));
  link.download = name;
  link.click();
}

document.addEventListener("click", event => {
  const link = event.target.closest('a[href$=".ipynb"][href*="_sources/"]');
  if (link) {
    event.preventDefault();
    const script = document.createElement("script");
    script.src = `${link.href}.js`;
    document.head.append(script);
  }
});
