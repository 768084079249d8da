// Dispatches clicks (`data-action`) and keyboard shortcuts (`data-shortcut-action`), and shows status messages.

import { RequestError, sendRequest } from "../requests.js";
import { getSections, playerBar } from "./transcript.js";

const SHORTCUTS_STORAGE_KEY = "keys";
const STATUS_TIMEOUT_MS = 10_000;
const ERROR_TIMEOUT_MS = 30_000;
const MIN_VISIBLE_SECTION_PX = 60;
// Repeating one of these reverses it or changes another target, so a double click or key repeat runs it once.
const NON_REPEATING_ACTIONS = new Set(["toggleReviewed", "mergeWithNext", "toggleStory", "undoLastAction"]);

/** An action's precondition failed. The message is shown to the user. */
export class ActionError extends Error {}

/** Return whether the message of `error` is meant for the user. */
export const isReportable = (error) => error instanceof ActionError || error instanceof RequestError;

// Dispatch

/** Handlers by action name. Each receives the clicked or focused element. */
export const actions = { closeDialog: (button) => button.closest("dialog").close() };

const actionNameByKey = new Map(
  [...document.querySelectorAll("[data-shortcut-action]")].map((kbd) => [kbd.textContent, kbd.dataset.shortcutAction]),
);
const shortcutsCheckbox = document.getElementById("enable-shortcuts");
shortcutsCheckbox.checked = localStorage.getItem(SHORTCUTS_STORAGE_KEY) !== "off";
shortcutsCheckbox.addEventListener("change", () =>
  localStorage.setItem(SHORTCUTS_STORAGE_KEY, shortcutsCheckbox.checked ? "on" : "off"),
);

/** Return whether a key event can be a shortcut: no Ctrl, Meta or Alt, no open dialog, and not in a text field. */
export const isShortcutEvent = ({ target, ctrlKey, metaKey, altKey }) =>
  !(ctrlKey || metaKey || altKey) &&
  !document.querySelector("dialog[open]") &&
  !target.matches("input:not([type=checkbox]), textarea, select");

/** Call `handler` with `argument`, and show a reportable error in the status line. */
export async function runAction(handler, argument) {
  try {
    await handler(argument);
  } catch (error) {
    if (!isReportable(error)) throw error;
    showStatus(error.message, { isError: true });
  }
}

let isDoubleClickSuppressed = false;

document.addEventListener("click", (event) => {
  // The second click can hit another element if the first one has changed the layout.
  if (event.detail > 1 && isDoubleClickSuppressed) return event.preventDefault();
  const element = event.target.closest("[data-action]");
  const actionName = element?.dataset.action;
  isDoubleClickSuppressed = NON_REPEATING_ACTIONS.has(actionName);
  if (!actions[actionName] || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  runAction(actions[actionName], element);
});

document.addEventListener("keydown", (event) => {
  const actionName = actionNameByKey.get(event.key);
  if (!shortcutsCheckbox.checked || !actions[actionName] || !isShortcutEvent(event)) return;
  event.preventDefault();
  if (!(event.repeat && NON_REPEATING_ACTIONS.has(actionName))) runAction(actions[actionName], document.activeElement);
});

// Helpers for handlers

const statusLine = document.getElementById("status");
let statusTimer;

export function showStatus(message, { isError = false, isUndoable = false } = {}) {
  statusLine.textContent = message;
  statusLine.classList.toggle("error", isError);
  if (isUndoable) {
    statusLine.insertAdjacentHTML("beforeend", '<button class="small" data-action="undoLastAction">Undo</button>');
  }
  clearTimeout(statusTimer);
  statusTimer = setTimeout(() => statusLine.replaceChildren(), isError ? ERROR_TIMEOUT_MS : STATUS_TIMEOUT_MS);
}

export async function fetchPage(url, options) {
  return new DOMParser().parseFromString(await (await sendRequest(url, options)).text(), "text/html");
}

/** Return the section that contains `element`, or else the first one that is visible below the player bar. */
export function findSection(element) {
  const minBottom = playerBar.offsetHeight + MIN_VISIBLE_SECTION_PX;
  const isVisible = (section) => section.getBoundingClientRect().bottom > minBottom;
  return element.closest("section") ?? getSections().find(isVisible);
}

/** Return `findSection(element)`. Throw ActionError if that section is not a segment. */
export function requireSegment(element) {
  const section = findSection(element);
  if (!section?.id) throw new ActionError("No segment is selected. Press j to go to the next segment.");
  return section;
}

/** Return the term list item that contains `element`. Throw ActionError unless it matches `selector`. */
export function requireTermItem(element, selector) {
  const item = element.closest(selector);
  if (!item) throw new ActionError("No term is selected. Press n to go to the next term.");
  return item;
}
