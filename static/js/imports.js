// The upload form: accumulates chosen and dropped files, sends each file's path, and shows progress.

const getUploadForm = (event) => event.target.closest?.("#upload");
const droppedPaths = new WeakMap();
const selections = new WeakMap(); // For each form, its files by path.
const getPath = (file) => droppedPaths.get(file) || file.webkitRelativePath || file.name;
const listInputFiles = (form) => [...form.querySelectorAll("[type=file]")].flatMap((input) => [...input.files]);

/** Add `files` to the selection, which the first input holds. A file replaces an earlier one with the same path. */
function addFiles(form, files) {
  const selection = selections.get(form) ?? new Map();
  selections.set(form, selection);
  for (const file of files) selection.set(getPath(file), file);
  const transfer = new DataTransfer();
  for (const file of selection.values()) transfer.items.add(file);
  const [fileInput, directoryInput] = form.querySelectorAll("[type=file]");
  directoryInput.value = "";
  fileInput.files = transfer.files;
  renderSelection(form);
}

function renderSelection(form) {
  const files = listInputFiles(form);
  const maxFileCount = Number(form.dataset.maxFileCount);
  const isOverLimit = files.length > maxFileCount;
  const megabytes = (files.reduce((sum, file) => sum + file.size, 0) / 2 ** 20).toFixed(1);
  const label = files.length === 1 ? getPath(files[0]) : `${files.length} files`;
  const warning = isOverLimit ? `. The limit is ${maxFileCount} files: pack them into a zip.` : "";
  form.querySelector("output").value = files.length ? `${label}, ${megabytes} MB${warning}` : "";
  form.querySelector('[data-action="clear-files"]').hidden = !files.length;
  for (const button of form.querySelectorAll("button[name]")) button.disabled = isOverLimit;
}

async function* readEntryFiles(entry) {
  if (entry.isFile) {
    const file = await new Promise((resolve, reject) => entry.file(resolve, reject));
    droppedPaths.set(file, entry.fullPath.slice(1));
    yield file;
    return;
  }
  const reader = entry.createReader();
  // readEntries returns at most 100 entries per call.
  for (let children; (children = await new Promise((resolve, reject) => reader.readEntries(resolve, reject))).length; ) {
    for (const child of children) yield* readEntryFiles(child);
  }
}

document.addEventListener("change", (event) => {
  const form = getUploadForm(event);
  if (form && event.target.type === "file") addFiles(form, [...event.target.files]);
});

document.addEventListener("click", (event) => {
  const form = getUploadForm(event);
  if (!form || event.target.dataset.action !== "clear-files") return;
  selections.delete(form);
  addFiles(form, []);
  form.querySelector("[type=file]").focus();
});

for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, async (event) => {
    const form = getUploadForm(event);
    if (!form) return;
    event.preventDefault();
    form.querySelector(".dropzone").classList.toggle("is-dragover", type === "dragover");
    if (type !== "drop") return;
    const files = [];
    for (const entry of [...event.dataTransfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean)) {
      for await (const file of readEntryFiles(entry)) files.push(file);
    }
    addFiles(form, files);
  });
}

// A page restored from history has empty file inputs but a stale file count.
document.addEventListener("htmx:historyRestore", () => document.querySelectorAll("#upload").forEach(renderSelection));

document.addEventListener("htmx:configRequest", (event) => {
  const form = getUploadForm(event);
  for (const file of form ? listInputFiles(form) : []) event.detail.formData.append("paths", getPath(file));
});

document.addEventListener("htmx:xhr:progress", (event) => {
  const progressBar = getUploadForm(event)?.querySelector("progress");
  if (progressBar && event.detail.total) Object.assign(progressBar, { hidden: false, value: event.detail.loaded / event.detail.total });
});

document.addEventListener("htmx:afterRequest", (event) => {
  const progressBar = getUploadForm(event)?.querySelector("progress");
  if (progressBar) progressBar.hidden = true;
});
