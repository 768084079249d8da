// Term autocompletion for the search input. Selecting a term replaces the text query with a term filter.

(() => {
  const form = document.getElementById("search");
  if (!form) return;

  const input = form.elements.q;
  const listbox = createElement("ul", { id: "autocomplete-options", className: "term-list card", role: "listbox", hidden: true });
  let activeIndex = -1;
  let abortController;

  listbox.ariaLabel = "Thesaurus terms";
  input.after(listbox);
  Object.assign(input, { role: "combobox", autocomplete: "off", ariaAutoComplete: "list", ariaExpanded: "false" });
  input.setAttribute("aria-controls", listbox.id);

  function createElement(tag, properties) {
    return Object.assign(document.createElement(tag), properties);
  }

  function createOption(term, index) {
    const item = createElement("li", { id: `autocomplete-option-${index}`, className: `facet-${term.facet}`, role: "option" });
    item.append(term.qualifier ? `${term.label} (${term.qualifier}) ` : `${term.label} `, createElement("span", { className: "count", textContent: term.count }));
    if (term.synonym) item.append(createElement("span", { className: "text-muted", textContent: ` for “${term.synonym}”` }));
    item.addEventListener("click", () => searchByTerm(term.uri));
    return item;
  }

  function showOptions(terms) {
    listbox.replaceChildren(...terms.map(createOption));
    listbox.hidden = !terms.length;
    input.ariaExpanded = String(!listbox.hidden);
    setActiveOption(-1);
  }

  function closeListbox() {
    abortController?.abort();
    showOptions([]);
  }

  function setActiveOption(index) {
    activeIndex = index;
    [...listbox.children].forEach((item, itemIndex) => (item.ariaSelected = String(itemIndex === index)));
    if (index < 0) input.removeAttribute("aria-activedescendant");
    else input.setAttribute("aria-activedescendant", listbox.children[index].id);
  }

  function searchByTerm(uri) {
    const query = new URLSearchParams([...new FormData(form)].filter(([name, value]) => value && name !== "q"));
    query.append("term", uri);
    location.assign(`${form.action}?${query}`);
  }

  input.addEventListener("input", async () => {
    if (!input.value.trim()) return closeListbox();
    abortController?.abort();
    abortController = new AbortController();
    try {
      const query = new URLSearchParams({ q: input.value, page_size: 8 });
      const response = await fetch(`${input.dataset.termsUrl}?${query}`, { signal: abortController.signal });
      showOptions(response.ok ? (await response.json()).results.filter((term) => term.count) : []);
    } catch (error) {
      if (error.name !== "AbortError") showOptions([]);
    }
  });

  input.addEventListener("keydown", (event) => {
    if (listbox.hidden) return;
    const cycleLength = listbox.children.length + 1; // Index -1 is the input itself.
    if (event.key === "ArrowDown") setActiveOption(((activeIndex + 2) % cycleLength) - 1);
    else if (event.key === "ArrowUp") setActiveOption(((activeIndex + cycleLength) % cycleLength) - 1);
    else if (event.key === "Escape") closeListbox();
    else if (event.key === "Enter" && activeIndex >= 0) listbox.children[activeIndex].click();
    else return;
    event.preventDefault();
  });
  input.addEventListener("blur", closeListbox);
  listbox.addEventListener("mousedown", (event) => event.preventDefault()); // Otherwise blur would fire before click.

  // Omit empty fields from the URL.
  form.addEventListener("formdata", ({ formData }) => {
    for (const [name, value] of [...formData]) if (!value) formData.delete(name);
  });
})();
