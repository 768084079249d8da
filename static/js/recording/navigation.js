// Entry point for every user: navigation, evidence, citations and saved segments. The page is readable without it.

import { enqueueWrite } from "../requests.js";
import { actions, fetchPage, findSection, requireSegment, requireTermItem, showStatus } from "./actions.js";
import "./selection.js";
import "./player.js";
import { renderSection } from "./rendering.js";
import {
  RENDER_EVENT,
  getSections,
  getSegmentId,
  getSegments,
  getSelectedWords,
  getTranscript,
  playerBar,
  scrollIntoViewIfNeeded,
} from "./transcript.js";

const NAVIGATION_SELECTOR = ":is(#table-of-contents, #segment-timeline)";
const LOADING_STATUS_DELAY_MS = 400;

// Layout

new ResizeObserver(() => {
  document.documentElement.style.setProperty("--player-bar-height", `${playerBar.offsetHeight}px`);
}).observe(playerBar);
if (matchMedia("(max-width: 72rem)").matches) {
  document.querySelector("#table-of-contents details")?.removeAttribute("open");
}

/** Set `aria-current` on the links to `section` in the table of contents and the timeline. */
function markCurrentSegment(section) {
  const findLinks = (selector) => document.querySelectorAll(`${NAVIGATION_SELECTOR} ${selector}`);
  for (const link of findLinks("[aria-current]")) link.ariaCurrent = null;
  for (const link of findLinks(`[href="#${section.id}"]`)) link.ariaCurrent = "true";
  const tableOfContents = document.getElementById("table-of-contents");
  const currentItem = tableOfContents.querySelector("li:has([aria-current])");
  tableOfContents.scrollTop = currentItem?.offsetTop - tableOfContents.clientHeight / 2;
}

const segmentObserver = new IntersectionObserver(
  (entries) => {
    const section = entries.findLast((entry) => entry.isIntersecting)?.target;
    if (section) markCurrentSegment(section);
  },
  { rootMargin: "-35% 0px -64% 0px" },
);

function observeSegments() {
  segmentObserver.disconnect();
  for (const section of getSegments()) segmentObserver.observe(section);
}
observeSegments();
document.addEventListener(RENDER_EVENT, observeSegments);

// Navigation

/** Return the item `step` (1 or -1) from `index`, wrapping around. For `index` -1, return the first or last. */
const getAdjacentItem = (items, index, step) => items.at(index < 0 ? Math.min(step, 0) : (index + step) % items.length);

function focusAdjacentSegment(element, step) {
  const sections = getSections();
  // If the focus is outside the transcript, the target is the section in the viewport.
  const section = sections[sections.indexOf(findSection(element)) + (element.closest("section") ? step : 0)];
  getSelection().empty();
  section?.focus({ preventScroll: true });
  section?.scrollIntoView();
}

function focusAdjacentTerm(element, step) {
  const items = [...requireSegment(element).querySelectorAll(".term-list li")];
  getSelection().empty();
  getAdjacentItem(items, items.indexOf(element.closest("li")), step)?.firstElementChild.focus();
}

function showAdjacentMatch(step) {
  const matches = [...getTranscript().querySelectorAll("mark.search-match")];
  if (!matches.length) return;
  const currentIndex = matches.findIndex((match) => match.classList.contains("current"));
  const nextMatch = getAdjacentItem(matches, currentIndex, step);
  matches[currentIndex]?.classList.remove("current");
  nextMatch.classList.add("current");
  nextMatch.scrollIntoView({ block: "center" });
  document.getElementById("match-count").textContent = `${matches.indexOf(nextMatch) + 1} of ${matches.length}`;
}

// Evidence

/** Show the evidence for `termId` in `section`, or none if `termId` is null, and update the URL. */
async function showEvidence(section, termId) {
  const params = new URLSearchParams(location.search);
  const previousSegmentId = params.get("segment");
  for (const [name, value] of Object.entries({ segment: getSegmentId(section), why: termId })) {
    if (termId) params.set(name, value);
    else params.delete(name);
  }
  history.replaceState(null, "", `?${params}#${section.id}`);
  // The request is slow if the server has to load the model first.
  const loadingTimer = setTimeout(() => showStatus("Loading evidence…"), LOADING_STATUS_DELAY_MS);
  const staleSegmentIds = [...new Set([getSegmentId(section), previousSegmentId])].filter(Boolean);
  await Promise.all(staleSegmentIds.map((id) => renderSection(id))).finally(() => clearTimeout(loadingTimer));
  showStatus("");
  const highlight =
    section.querySelector(".segment-text mark.term-mention") ??
    section.querySelector(".segment-text mark.similar-passage");
  // In the one-column layout, scrolling would move the term list out of the viewport.
  if (highlight && !matchMedia("(max-width: 50rem)").matches) scrollIntoViewIfNeeded(highlight);
}

function toggleEvidence(element) {
  const link = requireTermItem(element, "li:has(.evidence-link)").querySelector(".evidence-link");
  const [section, termId] = [requireSegment(link), new URL(link.href).searchParams.get("why")];
  const isOpen = section.querySelector(".evidence") && new URLSearchParams(location.search).get("why") === termId;
  return showEvidence(section, isOpen ? null : termId);
}

// Citations and saved segments

/** Return the URL of the citation for a clicked Cite link, else for the selection, else for the current segment. */
function getCitationUrl(element) {
  if (element.dataset.action === "showCitation" && element.href) return element.href;
  const selectedWords = !("translated" in getTranscript().dataset) && getSelectedWords();
  if (selectedWords) return `cite/?first_word=${selectedWords.firstWord}&end_word=${selectedWords.endWord}`;
  return `cite/?segment=${getSegmentId(requireSegment(element))}`;
}

async function showCitation(element) {
  const page = await fetchPage(getCitationUrl(element));
  const dialog = document.getElementById("citation-dialog");
  dialog.firstElementChild.replaceWith(page.getElementById("citation"));
  dialog.showModal();
}

async function copyText(button) {
  await navigator.clipboard.writeText(button.dataset.clipboardText);
  button.textContent = "Copied";
}

async function saveSegment(button) {
  const body = new FormData(button.form);
  const postForm = () => fetchPage(button.formAction, { body, headers: { "HX-Request": "true" } });
  const page = await enqueueWrite(postForm, { element: button, key: button.formAction });
  showStatus(page.body.textContent);
}

Object.assign(actions, {
  focusNextSegment: (element) => focusAdjacentSegment(element, 1),
  focusPreviousSegment: (element) => focusAdjacentSegment(element, -1),
  focusNextTerm: (element) => focusAdjacentTerm(element, 1),
  focusPreviousTerm: (element) => focusAdjacentTerm(element, -1),
  showNextMatch: () => showAdjacentMatch(1),
  showPreviousMatch: () => showAdjacentMatch(-1),
  focusSearch: () => playerBar.querySelector("[name=q]").select(),
  showShortcuts: () => document.getElementById("shortcuts-dialog").showModal(),
  closeEvidence: (element) => showEvidence(requireSegment(element), null),
  toggleEvidence,
  showCitation,
  copyText,
  saveSegment,
});
