// Entry point for staff: review actions. Each is saved immediately with the rendered revision, to detect conflicts.

import { showError } from "../requests.js";
import { ActionError, actions, isReportable, requireSegment, requireTermItem, showStatus } from "./actions.js";
import { openEditDialog } from "./dialogs.js";
import { getCurrentTime } from "./player.js";
import { setCursor } from "./selection.js";
import { openTermPicker } from "./term_picker.js";
import {
  RENDER_EVENT,
  findLine,
  getLineStart,
  getLines,
  getSectionStart,
  getSegmentId,
  getSegments,
  getSelectedWords,
  getTranscript,
  getWordCount,
  getWords,
} from "./transcript.js";
import {
  ALL_SECTIONS,
  RECORDING_PATH,
  enqueuePageWrite,
  getJson,
  postJson,
  saveReviewAction,
  trackRevision,
  undoLastAction,
} from "./writes.js";

const MAX_PREVIEW_LENGTH = 600;

const getTermItems = (section) => [...section.querySelectorAll("li[data-uri]")];
const getNeighbor = (section, step) => getSegments()[getSegments().indexOf(section) + step];

/** Save a review action that has no dialog. Errors use a notice, since the next write replaces the status line. */
function saveOrShowError(scope, buildRequest, options) {
  return saveReviewAction(scope, buildRequest, options).catch((error) => {
    if (!isReportable(error)) throw error;
    if (error.status) showError(`Not saved. ${error.message}`); // Status 0: the user discarded the write.
  });
}

// Terms

const mergeTargets = new WeakMap(); // From a section that a merge deleted to the one that it was merged into.
const failedDecisions = new Set(); // Keys from buildDecisionKey.
const buildDecisionKey = (item) => `${item.closest("section").id} ${item.dataset.uri}`;

function markFailedDecisions() {
  for (const item of failedDecisions.size ? getTermItems(getTranscript()) : []) {
    item.classList.toggle("unsaved", failedDecisions.has(buildDecisionKey(item)));
  }
}
document.addEventListener(RENDER_EVENT, markFailedDecisions);

function setTermStatus(item, status) {
  item.classList.replace(item.dataset.status, status);
  item.dataset.status = status;
}

/** Return a request builder for `action` on the segment of `section`, which a queued merge may replace. */
function buildSegmentRequest(section, action, body) {
  const getRevision = trackRevision(section);
  return () => {
    const target = mergeTargets.get(section);
    const revision = target ? trackRevision(target)() : getRevision();
    return [`segments/${getSegmentId(target ?? section)}/${action}/`, { ...body, revision }];
  };
}

function decideTerm(element, status) {
  const item = requireTermItem(element, "li[data-uri]");
  const [section, previousStatus, decisionKey] = [requireSegment(item), item.dataset.status, buildDecisionKey(item)];
  item.dataset.renderedStatus ??= previousStatus;
  setTermStatus(item, status);
  failedDecisions.delete(decisionKey);
  item.classList.remove("unsaved");
  const suggestions = getTermItems(section).filter((termItem) => termItem.matches(".suggested"));
  const isFollowing = (termItem) => item.compareDocumentPosition(termItem) & Node.DOCUMENT_POSITION_FOLLOWING;
  (suggestions.find(isFollowing) ?? suggestions[0] ?? item).firstElementChild.focus({ preventScroll: true });
  const onFailure = () => {
    setTermStatus(item, item.dataset.renderedStatus);
    failedDecisions.add(decisionKey);
    markFailedDecisions();
  };
  const body = { term: item.dataset.uri, status, was: previousStatus };
  const buildRequest = buildSegmentRequest(section, "terms", body);
  return saveOrShowError(getSegmentId(section), buildRequest, { element: item, onFailure });
}

function addTerm(element) {
  const section = requireSegment(element);
  openTermPicker(getSegmentId(section), ({ uri }) => {
    const currentSection = document.getElementById(section.id) ?? section;
    const previousStatus = getTermItems(currentSection).find((item) => item.dataset.uri === uri)?.dataset.status ?? "";
    const body = { term: uri, status: "confirmed", was: previousStatus };
    return saveOrShowError(getSegmentId(section), buildSegmentRequest(currentSection, "terms", body));
  });
}

function toggleStory(element) {
  const section = requireSegment(element);
  const body = { is_story: section.matches(".non-story") };
  return saveOrShowError(ALL_SECTIONS, buildSegmentRequest(section, "edit", body));
}

/** Confirm the remaining suggestions and mark the segment as reviewed, or clear that mark. */
function toggleReviewed(element) {
  const section = requireSegment(element);
  const options = { element: section.querySelector('[data-action="toggleReviewed"]') };
  if (section.matches(".reviewed")) {
    return saveOrShowError(getSegmentId(section), buildSegmentRequest(section, "edit", { reviewed: false }), options);
  }
  // The server deletes a suggestion that is in neither list, so decisions that may still fail are included.
  const suggestions = getTermItems(section).filter(
    ({ dataset }) => (dataset.renderedStatus ?? dataset.status) === "suggested",
  );
  const listUris = (selector) => suggestions.filter((item) => item.matches(selector)).map((item) => item.dataset.uri);
  const body = { terms: listUris(":not(.rejected)"), rejected: listUris(".rejected") };
  for (const item of suggestions) failedDecisions.delete(buildDecisionKey(item));
  const getRevision = trackRevision(section);
  const buildRequest = () => [`segments/${getSegmentId(section)}/complete/`, { ...body, revision: getRevision() }];
  return saveOrShowError(getSegmentId(section), buildRequest, options);
}

// Word positions

function requireSelectedWords() {
  const selectedWords = getSelectedWords();
  if (!selectedWords) throw new ActionError("No word is selected. Double-click a word, or press w.");
  return selectedWords;
}

const getUnitLines = (unit) => getLines().filter((line) => Number(line.dataset.unit) === unit);
const getUnitText = (unit) => getUnitLines(unit).flatMap(getWords).map((word) => word.text).join(" ");

/** Return `position` as an offset in its unit, which a correction of another unit does not invalidate. */
function getUnitOffset(position) {
  const unit = Number(findLine(position).dataset.unit);
  return { unit, word: position - getLineStart(getUnitLines(unit)[0]) };
}

const getPosition = ({ unit, word }) => Number(getUnitLines(unit)[0]?.dataset.word ?? 0) + word;
const getUnitSection = (unit) =>
  getUnitLines(unit)[0]?.closest("section") ?? getTranscript().querySelector("section");

// Boundaries

const unitsBeingCorrected = new Set();

/** Return the selected word as {unit, word} or, without a transcript, the player's time as {time}. */
function getBoundaryPoint() {
  if (!getWordCount() && getCurrentTime() !== null) return { time: getCurrentTime() };
  const point = getUnitOffset(requireSelectedWords().firstWord);
  if (unitsBeingCorrected.has(point.unit)) throw new ActionError("This line is still being saved. Try again.");
  return point;
}

/** Return the start of `section` in the unit of `point`: seconds or words. */
const getStartOffset = (section, point) => getSectionStart(section)["time" in point ? "startTime" : "firstWord"];

async function saveBoundary(path, point, getRevisions) {
  const reviewAction = await saveOrShowError(ALL_SECTIONS, () => [path, { ...point, ...getRevisions() }]);
  if (reviewAction && "word" in point) setCursor(getPosition(point));
}

function trackRevisionPair(section, neighbor) {
  const [getRevision, getNeighborRevision] = [trackRevision(section), trackRevision(neighbor ?? section)];
  return () => ({ revision: getRevision(), neighbor_revision: getNeighborRevision() });
}

function splitSegment() {
  const point = getBoundaryPoint();
  const section =
    "time" in point
      ? getSegments().findLast((segment) => getStartOffset(segment, point) <= point.time)
      : findLine(getPosition(point)).closest("section");
  const getRevisions = () => ({ revision: section && trackRevision(mergeTargets.get(section) ?? section)() });
  return saveBoundary(`${RECORDING_PATH}/split/`, point, getRevisions);
}

function moveBoundary() {
  const point = getBoundaryPoint();
  const target = point.time ?? getPosition(point);
  const getDistance = (section) => Math.abs(getStartOffset(section, point) - target);
  // The start of the recording is not a boundary between segments.
  const candidates = getSegments().filter((section) => getStartOffset(section, point));
  const [nearestSection] = candidates.sort((first, second) => getDistance(first) - getDistance(second));
  if (!nearestSection) throw new ActionError("There is no boundary to move. Use “Split segment here” instead.");
  const getRevisions = trackRevisionPair(nearestSection, getNeighbor(nearestSection, -1));
  return saveBoundary(`segments/${getSegmentId(nearestSection)}/move/`, point, getRevisions);
}

const sectionsBeingMerged = new WeakSet();

async function mergeWithNext(element) {
  const section = requireSegment(element);
  // Until the result is rendered, a repeated action would also merge a segment that the user did not choose.
  if (sectionsBeingMerged.has(section)) return;
  sectionsBeingMerged.add(section);
  const nextSection = getNeighbor(section, 1);
  const buildMergeRequest = buildSegmentRequest(section, "merge");
  const getNextRevision = trackRevision(nextSection ?? section);
  const buildRequest = () => {
    const [path, body] = buildMergeRequest();
    if (nextSection) mergeTargets.set(nextSection, mergeTargets.get(section) ?? section);
    return [path, { ...body, neighbor_revision: getNextRevision() }];
  };
  const onFailure = () => {
    sectionsBeingMerged.delete(section);
    mergeTargets.delete(nextSection);
  };
  const button = section.querySelector('[data-action="mergeWithNext"]');
  await saveOrShowError(ALL_SECTIONS, buildRequest, { element: button, onFailure });
}

// Dialogs

async function editTitle(element) {
  const section = requireSegment(element);
  // After a conflict the section has been rendered again, with the revision to send next.
  const saveTitle = (body) =>
    saveReviewAction(ALL_SECTIONS, buildSegmentRequest(document.getElementById(section.id) ?? section, "edit", body));
  const loadSegment = () => getJson(`segments/${getSegmentId(section)}/`);
  await openEditDialog("title-dialog", ["title", "summary"], loadSegment, saveTitle);
}

async function correctLine() {
  const { firstWord, endWord } = requireSelectedWords();
  const point = getUnitOffset(firstWord);
  const loadUnit = async () => {
    const [unit] = (await getJson(`${RECORDING_PATH}/transcript/?unit=${point.unit}`)).units;
    if (!unit) throw new ActionError("The transcript has been replaced. Reload the page.");
    return unit;
  };
  const form = await openEditDialog("correction-dialog", ["text", "speaker"], loadUnit, async (fields, formData) => {
    const getRevision = trackRevision(getUnitSection(point.unit));
    const body = { ...fields, everywhere: formData.has("everywhere") };
    unitsBeingCorrected.add(point.unit);
    const buildRequest = () => [`${RECORDING_PATH}/transcript/${point.unit}/`, { ...body, revision: getRevision() }];
    await saveReviewAction(ALL_SECTIONS, buildRequest).finally(() => unitsBeingCorrected.delete(point.unit));
    setCursor(getPosition(point));
  });
  const words = [...form.text.value.matchAll(/\S+/g)].slice(point.word, point.word + endWord - firstWord);
  if (words.length) form.text.setSelectionRange(words[0].index, words.at(-1).index + words.at(-1)[0].length);
}

async function restrictPassage() {
  const { firstWord, endWord } = requireSelectedWords();
  const endpoints = [firstWord, endWord - 1].map(getUnitOffset);
  const getEndpointTexts = () => endpoints.map(({ unit }) => getUnitText(unit)).join("\n");
  const expectedTexts = getEndpointTexts();
  const previewText = getSelection().toString().slice(0, MAX_PREVIEW_LENGTH);
  document.querySelector("#restriction-dialog blockquote").textContent = previewText;
  const postRestriction = (reason) =>
    enqueuePageWrite(ALL_SECTIONS, async () => {
      if (getEndpointTexts() !== expectedTexts) {
        throw new ActionError("These lines have been corrected. Cancel, and select the words again.");
      }
      const [firstPosition, lastPosition] = endpoints.map(getPosition);
      const revision = Number(getUnitSection(endpoints[0].unit).dataset.revision);
      const body = { first_word: firstPosition, end_word: lastPosition + 1, reason, revision };
      await postJson(`${RECORDING_PATH}/restrictions/`, body);
      showStatus("Passage restricted.");
    });
  // A conflict renders the transcript again. If only other lines were corrected, the second attempt succeeds.
  const saveRestriction = (_, formData) =>
    postRestriction(formData.get("reason")).catch((error) => {
      if (error.status !== 409) throw error;
      return postRestriction(formData.get("reason"));
    });
  await openEditDialog("restriction-dialog", [], async () => ({}), saveRestriction);
}

Object.assign(actions, {
  confirmTerm: (element) => decideTerm(element, "confirmed"),
  rejectTerm: (element) => decideTerm(element, "rejected"),
  addTerm,
  toggleReviewed,
  toggleStory,
  splitSegment,
  moveBoundary,
  mergeWithNext,
  editTitle,
  correctLine,
  restrictPassage,
  undoLastAction,
});
