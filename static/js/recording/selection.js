// Keyboard selection of words, and the toolbar that is shown while words are selected.

import { actions, findSection, isShortcutEvent } from "./actions.js";
import {
  createRange,
  findLine,
  findWord,
  getLineStart,
  getSelectedWords,
  getWordCount,
  scrollIntoViewIfNeeded,
  selectWords,
} from "./transcript.js";

const SENTENCE_END_PATTERN = /[.?!]["”’)]*$/;
const MAX_SENTENCE_WORDS = 40;

const toolbar = document.getElementById("selection-toolbar");
let isBackward = false; // Whether Shift+arrow moves the selection's first word instead of its last.

document.addEventListener("selectionchange", () => (toolbar.hidden = !getSelectedWords()));
toolbar.addEventListener("mousedown", (event) => event.preventDefault()); // The default clears the selection.

const isSentenceStart = (position) =>
  getLineStart(findLine(position)) === position || SENTENCE_END_PATTERN.test(findWord(position - 1).text);

/** Return the nearest start of a sentence or line after `origin` (`step` 1) or before it (`step` -1). */
function findSentenceStart(origin, step) {
  let position = origin + step;
  for (let stepCount = 0; stepCount < MAX_SENTENCE_WORDS; stepCount++) {
    if (position <= 0 || position >= getWordCount() || isSentenceStart(position)) break;
    position += step;
  }
  return position;
}

const MOVEMENTS_BY_KEY = {
  ArrowLeft: (position) => position - 1,
  ArrowRight: (position) => position + 1,
  ArrowUp: (position) => findSentenceStart(position, -1),
  ArrowDown: (position) => findSentenceStart(position, 1),
};

/** Select the words from position `anchor` to position `focus`, inclusive, and scroll to `focus`. */
export function setCursor(anchor, focus = anchor) {
  isBackward = focus < anchor;
  findLine(focus)?.closest("section").focus({ preventScroll: true });
  selectWords(Math.min(anchor, focus), Math.max(anchor, focus) + 1);
  if (findWord(focus)) scrollIntoViewIfNeeded(createRange(findWord(focus)));
}

actions.selectFirstWord = (element) => {
  const line = findSection(element)?.querySelector("[data-word]");
  if (line) setCursor(getLineStart(line));
};

document.addEventListener("keydown", (event) => {
  const selectedWords = isShortcutEvent(event) && getSelectedWords();
  if (selectedWords && event.key === "Escape") getSelection().empty();
  if (!selectedWords || !MOVEMENTS_BY_KEY[event.key]) return;
  event.preventDefault();
  const [firstWord, lastWord] = [selectedWords.firstWord, selectedWords.endWord - 1];
  const [anchor, focus] = isBackward ? [lastWord, firstWord] : [firstWord, lastWord];
  const extendsToSentenceEnd = event.shiftKey && event.key === "ArrowDown";
  const target = extendsToSentenceEnd ? findSentenceStart(focus + 1, 1) - 1 : MOVEMENTS_BY_KEY[event.key](focus);
  const newFocus = Math.max(0, Math.min(target, getWordCount() - 1));
  setCursor(event.shiftKey ? anchor : newFocus, newFocus);
});
