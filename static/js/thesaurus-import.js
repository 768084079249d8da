// Removes the import preview, with its button, as soon as the file or an option changes.

document.getElementById("thesaurus-import").addEventListener("change", () => {
  document.getElementById("report").replaceChildren();
});
