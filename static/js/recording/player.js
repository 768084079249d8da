// Synchronizes the media player with the transcript. Times are seconds from the start of the recording's first part.

import { ActionError, actions, findSection } from "./actions.js";
import {
  createRange,
  findLineIndex,
  findWordPosition,
  getLineStart,
  getLines,
  getSectionStart,
  getSegments,
  getSelectedWords,
  getWordCount,
  getWords,
  scrollIntoViewIfNeeded,
  searchSorted,
} from "./transcript.js";

const WORDS_PER_SECOND = 2.5; // The assumed speech rate in the last line, which has no end time.
const MAX_SHORT_LINE_WORDS = 30;
const PREROLL_WORDS = 3;
const TIMELINE_WIDTH = 1000; // The width of the timeline's SVG viewBox.

const player = document.getElementById("player");
const autoScrollCheckbox = document.getElementById("auto-scroll");
const errorNotice = document.getElementById("media-error");
const parts = JSON.parse(document.getElementById("playlist")?.textContent ?? "[]");

const stripFragment = (url) => url.split("#")[0];
const getLineTime = (line) => Number(line.dataset.time);

let partIndex = parts.findIndex(({ url }) => url && player.getAttribute("src").startsWith(stripFragment(url)));
let playingElement = null;

/** Return the playback time in the whole recording, or null if the page has no player. */
export const getCurrentTime = () => player && parts[partIndex].offset + player.currentTime;

/** Start playback at `seconds`. Return false if the part at that time cannot be played in this page. */
function playFrom(seconds) {
  const targetIndex = Math.max(searchSorted(parts, seconds, ({ offset }) => offset), 0);
  const targetPart = parts[targetIndex];
  if (!targetPart?.url) return false;
  if (targetIndex !== partIndex || player.error) {
    player.defaultPlaybackRate = player.playbackRate; // Loading a file resets playbackRate to this value.
    player.src = stripFragment(targetPart.url);
  }
  // At the exact boundary between two cues, the previous caption would also be shown.
  player.currentTime = Math.max(seconds - targetPart.offset, 0) + 0.001;
  partIndex = targetIndex;
  updatePartLinks();
  resumePlayback();
  return true;
}

// play() rejects when a later seek interrupts it. `updateMediaState` reports a file that cannot be played.
const resumePlayback = () => player.play().catch(() => {});

/** Apply what only the browser can detect: an unsupported file, or an MP4 with no video track. */
function updateMediaState() {
  errorNotice.hidden = !player.error;
  errorNotice.querySelector("a").href = player.src;
  if (player.readyState) player.classList.toggle("has-video", player.videoWidth > 0);
}

/** Add a caption track, which loads when first enabled. Its cue times are shifted by the current part's offset. */
function addCaptionTrack({ captions: src, language: srclang }) {
  const trackElement = document.createElement("track");
  Object.assign(trackElement, { kind: "captions", label: "Transcript", src, srclang });
  let appliedOffset = 0;
  function shiftCues() {
    const cues = [...(trackElement.track.cues ?? [])]; // `cues` is null while the track is disabled.
    const delta = parts[partIndex].offset - appliedOffset;
    if (!delta || !cues.length || trackElement.readyState !== trackElement.LOADED) return;
    for (const cue of cues) Object.assign(cue, { startTime: cue.startTime - delta, endTime: cue.endTime - delta });
    appliedOffset += delta;
  }
  player.append(trackElement);
  trackElement.addEventListener("load", shiftCues);
  player.addEventListener("loadstart", shiftCues);
  player.textTracks.addEventListener("change", shiftCues);
}

function updatePartLinks() {
  for (const link of document.querySelectorAll("[data-part]")) {
    link.ariaCurrent = Number(link.dataset.part) === partIndex ? "true" : null;
  }
}

const estimateLineDuration = (line, nextLine, wordCount) =>
  nextLine ? getLineTime(nextLine) - getLineTime(line) : wordCount / WORDS_PER_SECOND;

/** Return the time to play the word at `position` from: a short line's start, or else a linear interpolation. */
function estimateWordTime(position) {
  const lineIndex = findLineIndex(position);
  const [line, nextLine] = getLines().slice(lineIndex, lineIndex + 2);
  const wordCount = getWords(line).length;
  if (wordCount <= MAX_SHORT_LINE_WORDS) return getLineTime(line);
  const wordIndex = Math.max(position - getLineStart(line) - PREROLL_WORDS, 0);
  return getLineTime(line) + (estimateLineDuration(line, nextLine, wordCount) * wordIndex) / wordCount;
}

/** Return the DOM range of the word at the playback time. Scrolling targets it, as a line can exceed the viewport. */
function estimateCurrentWordRange(line, nextLine) {
  const words = getWords(line);
  const progress = (getCurrentTime() - getLineTime(line)) / estimateLineDuration(line, nextLine, words.length);
  return createRange(words[Math.min(Math.floor(Math.max(progress, 0) * words.length), words.length - 1)]);
}

function movePlayhead(element) {
  const rectangle = document.querySelector(`#segment-timeline [href="#${element.id}"] rect`);
  const x = rectangle ? rectangle.x.baseVal.value : (TIMELINE_WIDTH * getLineStart(element)) / getWordCount() || 0;
  for (const attribute of ["x1", "x2"]) document.querySelector("#segment-timeline line").setAttribute(attribute, x);
}

/** Highlight the line at the playback time, or the segment if lines have no times, and scroll to it. */
function syncTranscript() {
  const timedElements = getLines()[0]?.dataset.time ? getLines() : getSegments();
  // A file can be longer than the interval before the next part's offset, so the time is clamped.
  const seconds = Math.min(getCurrentTime() + 0.01, (parts[partIndex + 1]?.offset ?? Infinity) - 0.01);
  const getStartTime = (element) => Number(element.dataset.time ?? getSectionStart(element).startTime);
  const index = searchSorted(timedElements, seconds, getStartTime);
  const element = timedElements[index];
  if (!element) return;
  const hasChanged = element !== playingElement;
  playingElement?.classList.remove("playing");
  playingElement = element;
  element.classList.add("playing");
  movePlayhead(element);
  if (!autoScrollCheckbox?.checked || player.paused || getSelectedWords()) return;
  if (element.dataset.word) scrollIntoViewIfNeeded(estimateCurrentWordRange(element, timedElements[index + 1]));
  else if (hasChanged) scrollIntoViewIfNeeded(element.querySelector("h2"));
}

function handleClick(event) {
  const timestampLink = event.target.closest('a.timestamp[href^="?"]');
  const line = event.target.closest("[data-time]");
  if (timestampLink && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    playFrom(Number(new URL(timestampLink.href).searchParams.get("t")));
  } else if (line && getSelection().isCollapsed && !event.target.closest("a")) {
    const { anchorNode, anchorOffset } = getSelection();
    const lastWord = getLineStart(line) + getWords(line).length - 1;
    const position = line.contains(anchorNode) ? findWordPosition(line, anchorNode, anchorOffset) : getLineStart(line);
    playFrom(estimateWordTime(Math.min(position, lastWord)));
  }
}

function disableAutoScroll() {
  if (autoScrollCheckbox && !player.paused) autoScrollCheckbox.checked = false;
}

function startPlayback(element) {
  const selectedWords = getSelectedWords();
  const seconds = selectedWords
    ? estimateWordTime(selectedWords.firstWord)
    : getSectionStart(findSection(element)).startTime;
  if (!Number.isFinite(seconds) || !playFrom(seconds)) throw new ActionError("No media is available at this position.");
}

if (player) {
  updatePartLinks();
  updateMediaState();
  if (player.dataset.captions) addCaptionTrack(player.dataset);
  // A remote file is not loaded before playback, so the browser has not applied the #t= fragment.
  if (player.preload === "none") player.currentTime = Number(player.src.split("#t=")[1]);
  if (player.currentTime) syncTranscript();
  document.addEventListener("click", handleClick);
  player.addEventListener("timeupdate", syncTranscript);
  for (const type of ["loadedmetadata", "error"]) player.addEventListener(type, updateMediaState);
  player.addEventListener("ended", () => parts.slice(partIndex + 1).some(({ offset }) => playFrom(offset)));
  // Auto-scroll would otherwise revert the user's own scrolling.
  for (const type of ["wheel", "touchmove"]) addEventListener(type, disableAutoScroll, { passive: true });
  Object.assign(actions, {
    startPlayback,
    togglePlayback: () => (player.paused ? resumePlayback() : player.pause()),
    playPart: (link) => playFrom(parts[link.dataset.part].offset) || open(link.href, "_blank", "noreferrer"),
  });
}
