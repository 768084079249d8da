// The review queue: decisions sent through the write queue, and keyboard navigation.
//
// `data-focus-target` marks the targets of n and p, `data-focus-group` those of j and k, and `data-shortcut` the
// control that a key activates. Keys act only while the focus is in the queue.

import { RequestError, buildWriteKey, enqueueWrite, sendRequest, showError } from "./requests.js";

const queue = document.getElementById("queue");
const queryAll = (selector) => [...queue.querySelectorAll(selector)];
const isBefore = (first, second) => first.compareDocumentPosition(second) & Node.DOCUMENT_POSITION_FOLLOWING;

// Keyboard

function findAdjacentTarget(element, isForward) {
  const targets = queryAll("[data-focus-target]");
  const current = element.closest("[data-focus-target]") ?? element;
  return isForward
    ? targets.find((target) => isBefore(current, target))
    : targets.findLast((target) => isBefore(target, current));
}

function focusGroup(group) {
  (group?.querySelector("[data-focus-target]") ?? group?.querySelector("[tabindex]"))?.focus({ preventScroll: true });
  group?.scrollIntoView();
}

function handleShortcut(key, element) {
  const group = element.closest("[data-focus-group]");
  if ("jk".includes(key) && group !== queue) return focusGroup(key === "j" ? group.nextElementSibling : group.previousElementSibling);
  // One term's suggestions are a single group, whose focus targets are segments.
  if ("jknp".includes(key)) return findAdjacentTarget(element, "jn".includes(key))?.focus();
  // In a card, y and x apply only to the focused term.
  const scope = group !== queue && "yx".includes(key) ? element.closest("li") : group;
  const control = scope?.querySelector(`[data-shortcut="${key}"]`);
  if (control?.matches("input")) control.focus();
  else control?.click();
}

queue?.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (target.matches('[type="text"]')) {
    if (key === "Escape") findAdjacentTarget(target, true)?.focus();
  } else if (/^[jknpyxac]$/.test(key) && !(event.ctrlKey || event.metaKey || event.altKey)) {
    event.preventDefault();
    handleShortcut(key, target);
  }
});

// Decisions

/**
 * Make the children of `element` equal to those of `source`, reusing nodes.
 * Replacing them would lose the focus, typed text, pending write states and a click in progress.
 */
function patchChildren(element, source) {
  const sourceNodes = [...source.childNodes];
  const isSameNode = (node, other) => node?.nodeName === other.nodeName && node.id === other.id;
  sourceNodes.forEach((sourceNode, index) => {
    const remainingNodes = [...element.childNodes].slice(index);
    const node = (sourceNode.id ? remainingNodes : remainingNodes.slice(0, 1)).find((candidate) => isSameNode(candidate, sourceNode));
    if (!node) return element.insertBefore(sourceNode, remainingNodes[0] ?? null);
    for (const skippedNode of remainingNodes.slice(0, remainingNodes.indexOf(node))) skippedNode.remove();
    if (node.nodeType !== Node.ELEMENT_NODE) return (node.nodeValue = sourceNode.nodeValue);
    for (const name of node.getAttributeNames()) {
      if (name !== "data-write-state" && !sourceNode.hasAttribute(name)) node.removeAttribute(name);
    }
    for (const { name, value } of sourceNode.attributes) node.setAttribute(name, value);
    patchChildren(node, sourceNode);
  });
  for (const extraNode of [...element.childNodes].slice(sourceNodes.length)) extraNode.remove();
}

async function renderCard(card, response) {
  const source = new DOMParser().parseFromString(await response.text(), "text/html").getElementById(card.id);
  patchChildren(card, source);
}

/** Move the focus immediately, so that the next key does not wait for the response. */
function advanceFocus(form, card) {
  const termItem = form.closest("li");
  if (termItem) findAdjacentTarget(termItem, true)?.focus();
  else if (form.elements.named) form.elements.named.select();
  else focusGroup(card.nextElementSibling);
}

// The number of rejected writes, by card. Each rejection renders a state that the user had not seen.
const rejectionCounts = new WeakMap();

async function sendDecision(form, card, formData, rejectionCount) {
  if (rejectionCounts.get(card) === rejectionCount) {
    // Since the click, only this user's own decisions have changed the card.
    for (const name of ["revision", "was"]) if (form.elements[name]) formData.set(name, form.elements[name].value);
  }
  formData.set("next", card.dataset.url);
  await renderCard(card, await sendRequest(form.action, { body: formData }));
  const error = card.querySelector(".notice.error");
  const termInput = form.elements.named;
  if (!error && termInput?.value === formData.get("named")) termInput.value = "";
  if (!error) return;
  if (card.querySelector('[name="revision"]').value !== formData.get("revision")) {
    rejectionCounts.set(card, (rejectionCounts.get(card) ?? 0) + 1);
  }
  // The focus has already moved, so the card may be off screen.
  if (!termInput) showError(`Not saved. ${error.textContent}`);
}

queue?.addEventListener("submit", async (event) => {
  const { target: form, submitter } = event;
  const card = form.closest("article");
  if (!card) return;
  event.preventDefault();
  const formData = new FormData(form, submitter);
  const rejectionCount = rejectionCounts.get(card);
  const options = { element: form.closest("li") ?? form, key: buildWriteKey(form.action, formData) };
  advanceFocus(form, card);
  try {
    await enqueueWrite(() => sendDecision(form, card, formData, rejectionCount), options);
  } catch (error) {
    if (!(error instanceof RequestError)) throw error;
    if (error.status) showError(`Not saved. ${error.message}`);
  }
});

document.getElementById("select-all")?.addEventListener("click", () => {
  const checkboxes = queryAll('[type="checkbox"]');
  const isChecked = checkboxes.some((checkbox) => !checkbox.checked);
  for (const checkbox of checkboxes) checkbox.checked = isChecked;
});

if (queue && !location.hash) queue.querySelector("[data-focus-target]").focus({ preventScroll: true });
