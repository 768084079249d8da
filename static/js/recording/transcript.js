// Converts between word positions and DOM text. The `data-word` of each line is the position of its first word.

// Matches the words of Python's str.split(), so that the client and the server agree on positions.
const WORD_PATTERN = /[^\t-\r\x1c- \x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]+/g;
const BOTTOM_MARGIN_PX = 80; // The part of the viewport that the floating toolbar can cover.

/** Dispatched on `document` after a section or the whole transcript has been replaced. */
export const RENDER_EVENT = "transcript:render";

export const playerBar = document.querySelector(".player-bar");
export const getTranscript = () => document.getElementById("transcript");
export const getWordCount = () => Number(getTranscript().dataset.wordCount);
export const getSections = () => [...getTranscript().querySelectorAll("section")];
export const getSegments = () => [...getTranscript().querySelectorAll(".segment")];
export const getSegmentId = (section) => section.id.replace("segment-", "");

/** Return the `firstWord` and `startTime` of a section. Either can be null or undefined. */
export function getSectionStart(section) {
  const [firstWord, startTime] = JSON.parse(section.dataset.bounds ?? "[]");
  return { firstWord, startTime };
}

let cachedLines = null;
document.addEventListener(RENDER_EVENT, () => (cachedLines = null));
export const getLines = () => (cachedLines ??= [...getTranscript().querySelectorAll("[data-word]")]);
export const getLineStart = (line) => Number(line.dataset.word);

/** Return the index of the last of the sorted `items` whose key is at most `value`, or -1. */
export function searchSorted(items, value, getKey) {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (getKey(items[middle]) <= value) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

export const findLineIndex = (position) => searchSorted(getLines(), position, getLineStart);
export const findLine = (position) => getLines()[findLineIndex(position)];

/** Return each word of `line` as {node, start, end, text}. A word never spans two text nodes. */
export function getWords(line) {
  const walker = document.createTreeWalker(line, NodeFilter.SHOW_TEXT);
  const words = [];
  for (let node; (node = walker.nextNode()); ) {
    for (const { 0: text, index } of node.data.matchAll(WORD_PATTERN)) {
      words.push({ node, start: index, end: index + text.length, text });
    }
  }
  return words;
}

/** Return a DOM range within the text node `node`. It is collapsed if `end` is omitted. */
export function createRange({ node, start, end = start }) {
  const range = new Range();
  range.setStart(node, start);
  range.setEnd(node, end);
  return range;
}

export function findWord(position) {
  const line = findLine(position);
  return line && getWords(line)[position - getLineStart(line)];
}

/** Return the position of the first word of `line` that ends after the DOM point (`node`, `offset`). */
export function findWordPosition(line, node, offset) {
  const point = createRange({ node, start: offset });
  const precedingWords = getWords(line).filter((word) => point.comparePoint(word.node, word.end) <= 0);
  return getLineStart(line) + precedingWords.length;
}

/** Return the last line that starts at or before the DOM point (`node`, `offset`). */
function findLineAtPoint(node, offset) {
  const point = createRange({ node, start: offset });
  return getLines()[searchSorted(getLines(), 0, (line) => point.comparePoint(line, 0))];
}

/** Return the words that overlap the selection as {firstWord, endWord}, or null if there are none. */
export function getSelectedWords() {
  const selection = getSelection();
  if (selection.isCollapsed) return null;
  const range = selection.getRangeAt(0);
  const firstLine = findLineAtPoint(range.startContainer, range.startOffset) ?? getLines()[0];
  const lastLine = findLineAtPoint(range.endContainer, range.endOffset);
  if (!lastLine) return null;
  const firstWord = findWordPosition(firstLine, range.startContainer, range.startOffset);
  const lastLineWords = getWords(lastLine).filter((word) => range.comparePoint(word.node, word.start + 1) <= 0);
  const endWord = getLineStart(lastLine) + lastLineWords.length;
  return firstWord < endWord ? { firstWord, endWord } : null;
}

export function selectWords(firstWord, endWord) {
  const [anchor, focus] = [findWord(firstWord), findWord(endWord - 1)];
  if (anchor && focus) getSelection().setBaseAndExtent(anchor.node, anchor.start, focus.node, focus.end);
}

/** Scroll `target`, an element or a range, into view if it is above the player bar's edge or below the viewport. */
export function scrollIntoViewIfNeeded(target) {
  const { top, bottom } = target.getBoundingClientRect();
  const barHeight = playerBar.offsetHeight;
  if (top < barHeight || bottom > innerHeight - BOTTOM_MARGIN_PX) {
    scrollBy(0, top - barHeight - (innerHeight - barHeight) / 4);
  }
}
