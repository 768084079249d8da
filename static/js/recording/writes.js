// Sends the page's writes through the shared queue, tracks the revision of each segment, and renders the result.

import { RequestError, enqueueWrite, retryFailedWrite, sendRequest, showError } from "../requests.js";
import { ActionError, isReportable, showStatus } from "./actions.js";
import { renderSection, renderTranscript } from "./rendering.js";
import { getSegmentId, getTranscript } from "./transcript.js";

export const ALL_SECTIONS = "all";
export const RECORDING_PATH = `recordings/${getTranscript().dataset.recording}`;

export const getJson = async (path) => (await sendRequest(`/api/v1/${path}`)).json();
export const postJson = async (path, json = {}) => (await sendRequest(`/api/v1/${path}`, { json })).json();

/** Only staff may read the history, so this also opens the sign-in dialog if the session has expired. */
export const fetchHistory = async (pageSize = 1) =>
  (await getJson(`${RECORDING_PATH}/changes/?page_size=${pageSize}`)).results;

// Revisions

const ownRevisions = new Map(); // By segment id: the revision that this page's last write to it produced.

const getRenderedRevision = (id) => Number(document.getElementById(`segment-${id}`)?.dataset.revision ?? 0);

/**
 * Return a function that gives the revision to send for `section`: the one rendered now, or a later one that this
 * page's own writes have produced by the time of the call.
 */
export function trackRevision(section) {
  const [segmentId, renderedRevision] = [Number(getSegmentId(section)), Number(section.dataset.revision)];
  return () => Math.max(renderedRevision, ownRevisions.get(segmentId) ?? 0);
}

function recordOwnRevision({ segments, revision, previous_revision: previousRevision }) {
  const knownRevisions = segments.map((id) => Math.max(getRenderedRevision(id), ownRevisions.get(id) ?? 0));
  if (previousRevision > Math.max(...knownRevisions)) return; // Another user's change has not been rendered yet.
  for (const id of segments) ownRevisions.set(id, revision);
}

// Writes

const staleScopes = new Set(); // Segment ids, or ALL_SECTIONS.
let [startedCount, finishedCount] = [0, 0];

async function renderStaleScopes() {
  const renderedCount = startedCount;
  // A rendering that predates a later write would revert what that write has already displayed.
  const isCurrent = () => startedCount === renderedCount;
  try {
    if (staleScopes.has(ALL_SECTIONS)) await renderTranscript(isCurrent);
    else await Promise.all([...staleScopes].map((id) => renderSection(id, isCurrent)));
    if (isCurrent()) staleScopes.clear();
  } catch (error) {
    if (!isReportable(error)) throw error;
    showError(`The page may be out of date. ${error.message}`);
  } finally {
    if (isCurrent()) getTranscript().ariaBusy = null;
  }
}

/**
 * Queue the async function `task`, and render `scope` (a segment id or ALL_SECTIONS) once the queue is empty.
 * `element` shows the write's state. `onFailure` runs before any later write does.
 */
export async function enqueuePageWrite(scope, task, { element = null, onFailure = () => {} } = {}) {
  startedCount++;
  getTranscript().ariaBusy = "true";
  try {
    const result = await enqueueWrite(task, { element });
    if (scope) staleScopes.add(scope);
    return result;
  } catch (error) {
    onFailure(error);
    if ([404, 409].includes(error.status)) staleScopes.add(ALL_SECTIONS);
    throw error;
  } finally {
    if (++finishedCount === startedCount) await renderStaleScopes();
  }
}

// Undo

const undoStack = [];
let pendingUndoCount = 0;

/** Queue a review action. `buildRequest` returns [path, body], and is called when the write is dequeued. */
export function saveReviewAction(scope, buildRequest, options) {
  const task = async () => {
    const reviewAction = await postJson(...buildRequest());
    recordOwnRevision(reviewAction);
    if (reviewAction.id) undoStack.push({ id: reviewAction.id, scope });
    showStatus(reviewAction.id ? `${reviewAction.what}.` : "No changes.", { isUndoable: Boolean(reviewAction.id) });
    return reviewAction;
  };
  return enqueuePageWrite(scope, task, options);
}

async function postUndo(id) {
  try {
    return await postJson(`changes/${id}/undo/`);
  } catch (error) {
    if (!(error instanceof RequestError) || error.status !== 409) throw error;
    // It is already undone if the response to an earlier attempt was lost.
    const reviewAction = (await fetchHistory(100)).find((item) => item.id === id && item.undone);
    if (!reviewAction) throw error;
    return { ...reviewAction, segments: [] };
  }
}

/** Undo this page's last review action. It stays on the stack until that succeeds, so a retry undoes the same one. */
export async function undoLastAction() {
  if (pendingUndoCount && retryFailedWrite()) return;
  pendingUndoCount++;
  await enqueuePageWrite(null, async () => {
    if (!undoStack.length) throw new ActionError("Nothing to undo. To undo an earlier change, open History.");
    const reviewAction = await postUndo(undoStack.at(-1).id);
    recordOwnRevision(reviewAction);
    staleScopes.add(undoStack.pop().scope);
    showStatus(`Undone: ${reviewAction.what}.`);
  }).finally(() => pendingUndoCount--);
}
