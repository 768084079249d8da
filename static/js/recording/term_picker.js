// The "Add a term" dialog, which autocompletes thesaurus terms.

import { runAction } from "./actions.js";
import { getJson } from "./writes.js";

const MAX_OPTIONS = 10;

const dialog = document.getElementById("add-term-dialog");
const input = dialog.querySelector("input");
const listbox = dialog.querySelector("ul");
const nominateLink = dialog.querySelector("a");
let terms = [];
let activeIndex = 0;
let pendingSearch = null;
let onSelect = null;

/** Open the dialog for `segmentId`, and call `callback` with the selected term unless the user cancels. */
export function openTermPicker(segmentId, callback) {
  onSelect = callback;
  input.value = "";
  nominateLink.search = new URLSearchParams({ segment: segmentId });
  renderOptions([]);
  dialog.showModal();
}

function renderOptions(matchingTerms) {
  terms = matchingTerms;
  const options = terms.map(({ label, facet, synonym }, index) => {
    const option = Object.assign(document.createElement("li"), { id: `term-option-${index}`, role: "option" });
    const description = Object.assign(document.createElement("span"), { className: "text-muted" });
    description.textContent = ` ${facet}${synonym ? `, for “${synonym}”` : ""}`;
    option.classList.add(`facet-${facet}`);
    option.append(label, description);
    option.addEventListener("click", () => selectOption(index));
    return option;
  });
  listbox.replaceChildren(...options);
  listbox.hidden = !terms.length;
  input.ariaExpanded = String(!listbox.hidden);
  activateOption(0);
}

/** Highlight the option at `index`, which wraps around at either end of the list. */
function activateOption(index) {
  activeIndex = (index + terms.length) % terms.length;
  const activeOption = listbox.children[activeIndex];
  for (const option of listbox.children) option.ariaSelected = String(option === activeOption);
  input.setAttribute("aria-activedescendant", activeOption?.id ?? "");
}

function selectOption(index) {
  if (!terms[index]) return;
  dialog.close();
  runAction(onSelect, terms[index]);
}

async function searchTerms(query) {
  const params = new URLSearchParams({ q: query, page_size: MAX_OPTIONS });
  const matchingTerms = query.trim() ? (await getJson(`terms/?${params}`)).results : [];
  if (input.value === query) renderOptions(matchingTerms);
}

input.addEventListener("input", () => {
  const segmentId = new URLSearchParams(nominateLink.search).get("segment");
  nominateLink.search = new URLSearchParams({ segment: segmentId, label: input.value });
  pendingSearch = runAction(searchTerms, input.value);
});

input.addEventListener("keydown", (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step) return;
  event.preventDefault();
  activateOption(activeIndex + step);
});

input.form.addEventListener("submit", async (event) => {
  event.preventDefault();
  await pendingSearch; // Enter can be pressed before the results of the last keystroke arrive.
  selectOption(activeIndex);
});
