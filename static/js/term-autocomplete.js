// Adds autocompletion to every input whose `list` attribute is the #terms datalist.
{
  const datalist = document.getElementById("terms");
  let latestQuery;

  document.addEventListener("input", async ({ target }) => {
    if (target.list !== datalist) return;
    const query = (latestQuery = target.value.trim());
    if (!query) return;
    const response = await fetch(`${datalist.dataset.url}?${new URLSearchParams({ q: query })}`).catch(() => null);
    const terms = response?.ok ? (await response.json()).results : [];
    if (query !== latestQuery) return;
    // If two terms have the same label, the option's value is the URI, which is unique.
    const hasDuplicateLabel = (term) => terms.some((other) => other !== term && other.label === term.label);
    const createOption = (term) =>
      hasDuplicateLabel(term)
        ? new Option(`${term.label} (${term.facet})`, term.uri)
        : new Option(term.synonym ?? "", term.label);
    datalist.replaceChildren(...terms.map(createOption));
  });
}
