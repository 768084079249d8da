// Replaces one section, or the whole transcript, with the server's current rendering.

import { ActionError, fetchPage } from "./actions.js";
import { RENDER_EVENT, findLine, getLineStart, getSections, getTranscript } from "./transcript.js";

// Replacing an element between pointerdown and pointerup would cancel its click.
let pointerRelease = Promise.resolve();
addEventListener("pointerdown", ({ button }) => {
  if (button !== 0) return;
  pointerRelease = new Promise((resolve) => {
    const controller = new AbortController();
    const handleRelease = () => setTimeout(resolve, 0, controller.abort());
    for (const type of ["pointerup", "pointercancel"]) {
      addEventListener(type, handleRelease, { signal: controller.signal });
    }
  });
});

/** Fetch `url`. Throw ActionError if the session has expired, so that public HTML never replaces editable HTML. */
async function fetchRendering(url) {
  const page = await fetchPage(url);
  const hasEditableSection = (root) => Boolean(root.querySelector("section[data-revision]"));
  if (hasEditableSection(document) && page.querySelector("section > .segment-text") && !hasEditableSection(page)) {
    throw new ActionError("You are signed out, so the page was not updated.");
  }
  await pointerRelease;
  return page;
}

/** Replace one segment and restore the focus, unless `isCurrent` returns false when the response arrives. */
export async function renderSection(segmentId, isCurrent = () => true) {
  const page = await fetchRendering(`/segments/${segmentId}/section/${location.search}`).catch((error) => {
    if (error.status !== 404) throw error;
  });
  const [section, newSection] = [document.getElementById(`segment-${segmentId}`), page?.querySelector("section")];
  if (!section || !isCurrent()) return;
  if (["bounds", "textRevision"].some((name) => section.dataset[name] !== newSection?.dataset[name])) {
    return renderTranscript(isCurrent); // Another user moved boundaries or words, so other sections are stale too.
  }
  const focusedElement = section.contains(document.activeElement) && document.activeElement;
  // The section element is kept, since the browser caches its height.
  section.className = newSection.className;
  Object.assign(section.dataset, newSection.dataset);
  const timelineLink = document.querySelector(`#segment-timeline [href="#${section.id}"]`);
  timelineLink?.setAttribute("class", newSection.className.replace("segment", ""));
  for (const selector of ["header", ".segment-terms", ".segment-text"]) {
    const [oldElement, newElement] = [section.querySelector(selector), newSection.querySelector(selector)];
    if (oldElement.innerHTML !== newElement.innerHTML) oldElement.replaceWith(newElement);
  }
  if (focusedElement && !focusedElement.isConnected) {
    const termUrl = focusedElement.closest("li")?.firstElementChild.getAttribute("href");
    const selector = termUrl ? `a[href="${CSS.escape(termUrl)}"]` : `[data-action="${focusedElement.dataset.action}"]`;
    (section.querySelector(selector) ?? section).focus({ preventScroll: true });
  }
  document.dispatchEvent(new Event(RENDER_EVENT));
}

/** Replace everything but the player, and keep the scroll position. `isCurrent` is as for `renderSection`. */
export async function renderTranscript(isCurrent = () => true) {
  const page = await fetchRendering(location.pathname + location.search);
  if (!isCurrent()) return;
  const focusedSection = document.activeElement.closest("section");
  const middleSection = getSections().find((section) => section.getBoundingClientRect().bottom > innerHeight / 2);
  const oldScrollAnchor = [...(middleSection?.querySelectorAll("[data-word]") ?? [])].findLast(
    (line, index) => index === 0 || line.getBoundingClientRect().top < innerHeight / 2,
  );
  const anchorTop = oldScrollAnchor?.getBoundingClientRect().top;
  const isContentsOpen = document.querySelector("#table-of-contents details")?.open;
  page.querySelector("#table-of-contents details")?.toggleAttribute("open", isContentsOpen);
  page.getElementById("transcript").ariaBusy = getTranscript().ariaBusy;
  for (const id of ["transcript", "table-of-contents", "segment-timeline"]) {
    document.getElementById(id).replaceWith(page.getElementById(id));
  }
  document.dispatchEvent(new Event(RENDER_EVENT));
  const scrollAnchor = oldScrollAnchor && findLine(getLineStart(oldScrollAnchor));
  if (focusedSection) {
    (document.getElementById(focusedSection.id) ?? scrollAnchor?.closest("section"))?.focus({ preventScroll: true });
  }
  if (scrollAnchor) {
    scrollAnchor.scrollIntoView(); // Forces the layout of its section.
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve))); // Adjacent sections follow.
    scrollBy(0, scrollAnchor.getBoundingClientRect().top - anchorTop);
  }
}
