// The request queue that every page uses for writes.
//
// Writes run one at a time, in order. A network or server error pauses the queue until the user retries or
// discards. A 401 response opens the sign-in dialog, and the request is then sent again with the new CSRF token.

const CSRF_FIELD = "csrfmiddlewaretoken";
const SCRIPT_HEADERS = { "X-Requested-With": "XMLHttpRequest" };
const DUPLICATE_SUBMIT_TIMEOUT_MS = 10_000; // A form that downloads a file never unloads the page.
const STATUS_MESSAGES = {
  0: "The archive cannot be reached.",
  401: "You are signed out.",
  403: "Your account may not do this.",
  404: "This was changed or removed after the page was loaded. Reload the page.",
  409: "Somebody else changed this first. Reload the page.",
  413: "The upload is too large.",
  429: "There have been too many requests. Wait a moment.",
};

/** A failed request. `message` is for the user, `status` is 0 without a response, `body` is the JSON body if any. */
export class RequestError extends Error {
  constructor(message, status = 0, body = null) {
    super(message);
    Object.assign(this, { status, body });
  }
}

function buildRequestError(status, responseText = "") {
  let body = null;
  try {
    body = JSON.parse(responseText);
  } catch {
    // An HTML error page has no message to extract.
  }
  const listMessages = (value) => (value instanceof Object ? Object.values(value).flatMap(listMessages) : [value]);
  const message = status !== 404 && body && listMessages(body.detail ?? body).join(" ");
  return new RequestError(message || (STATUS_MESSAGES[status] ?? `The archive had an error (${status}).`), status, body);
}

/** Read the cookie at each use: signing in, in any tab, rotates the token. */
const getCsrfToken = () => document.cookie.match(/(?:^|; )csrftoken=([^;]*)/)?.[1] ?? "";
const cloneTemplate = (id) => document.getElementById(id).content.firstElementChild.cloneNode(true);

// Error notice

let notice = null;
let resumeQueue = null; // While the queue is paused: call with true to retry, false to discard.

/** A modal dialog makes the rest of the document inert, so the notice goes inside an open one. */
const attachNotice = () => notice && (document.querySelector("dialog:modal") ?? document.body).append(notice);
document.addEventListener("close", attachNotice, true);

function removeNotice() {
  notice?.remove();
  notice = null;
}

function showNotice(templateId, message) {
  removeNotice();
  notice = cloneTemplate(templateId);
  notice.querySelector("span").textContent = message;
  notice.addEventListener("click", ({ target }) => {
    if (!target.matches("button")) return;
    removeNotice();
    resumeQueue?.(target.value === "retry");
  });
  attachNotice();
}

/** Show `message` until it is dismissed. The notice of a paused queue takes precedence. */
export function showError(message) {
  if (!resumeQueue) showNotice("request-error-template", message);
}

// Sign-in dialog

let pendingSignIn = null;
const canPromptSignIn = () => Boolean(document.getElementById("sign-in-template"));

async function postCredentials(form) {
  if (!getCsrfToken()) await fetch(form.action); // Sets the CSRF cookie.
  const headers = { ...SCRIPT_HEADERS, "X-CSRFToken": getCsrfToken() };
  return fetch(form.action, { method: "POST", headers, body: new FormData(form) });
}

/** Resolve to true once the user has signed in again, or to false if they close the dialog. */
function promptSignIn() {
  if (!canPromptSignIn()) return Promise.resolve(false);
  pendingSignIn ??= new Promise((resolve) => {
    const dialog = cloneTemplate("sign-in-template");
    const form = dialog.querySelector("form");
    const submitButton = form.querySelector(".primary");
    form.addEventListener("submit", async (event) => {
      event.preventDefault();
      submitButton.disabled = true;
      const response = await postCredentials(form).catch(() => null);
      submitButton.disabled = false;
      if (response?.status === 204) return dialog.close("signed-in");
      const { message } = buildRequestError(response?.status ?? 0, await response?.text());
      form.querySelector(".errorlist").textContent = message;
    });
    form.querySelector('[type="button"]').addEventListener("click", () => dialog.close());
    dialog.addEventListener("close", () => {
      dialog.remove();
      pendingSignIn = null;
      resolve(dialog.returnValue === "signed-in");
    });
    document.body.append(dialog);
    dialog.showModal();
  });
  return pendingSignIn;
}

// Write queue

const pendingWrites = []; // The first one is running.
let queueTail = Promise.resolve();

addEventListener("beforeunload", (event) => pendingWrites.some((write) => !write.isStored) && event.preventDefault());

/** A running write whose response has arrived may navigate without the unload prompt. */
function setRunningWriteStored(isStored) {
  if (pendingWrites.length) pendingWrites[0].isStored = isStored;
}

export const getPendingWriteCount = () => pendingWrites.length;

/** Send the failed write again. Return false if the queue is not paused. */
export function retryFailedWrite() {
  if (!resumeQueue) return false;
  resumeQueue(true);
  return true;
}

function setWriteState(element, state) {
  if (state) element?.setAttribute("data-write-state", state);
  else element?.removeAttribute("data-write-state");
}

/**
 * Run the async function `task` after all earlier writes, and return its promise.
 *
 * `element` has `data-write-state` ("pending" or "failed") until the write ends. If `key` equals the key of the last
 * pending write, this is a repeated click, and the promise of that write is returned. A new write retries a failed one.
 */
export function enqueueWrite(task, { element = null, key = null } = {}) {
  retryFailedWrite();
  if (key !== null && pendingWrites.at(-1)?.key === key) return pendingWrites.at(-1).promise;
  const write = { element, key, discardError: null, isStored: false };
  pendingWrites.push(write);
  setWriteState(element, "pending");
  write.promise = queueTail.then(async () => {
    try {
      if (write.discardError) throw write.discardError;
      return await task();
    } finally {
      pendingWrites.shift();
      if (!pendingWrites.some((other) => other.element === element)) setWriteState(element, null);
    }
  });
  queueTail = write.promise.catch(() => {});
  return write.promise;
}

/** Pause until the user retries. If they discard, reject this write and the later ones, which may depend on it. */
async function waitForRetry(error) {
  for (const { element } of pendingWrites) setWriteState(element, "failed");
  showNotice("request-retry-template", error.message);
  const shouldRetry = await new Promise((resolve) => (resumeQueue = resolve));
  resumeQueue = null;
  removeNotice();
  for (const { element } of pendingWrites) setWriteState(element, "pending");
  if (shouldRetry) return;
  const discardError = new RequestError("The unsaved changes were discarded.");
  for (const write of pendingWrites) write.discardError = discardError;
  throw discardError;
}

/** Call `send` until it returns, or throws an error that neither signing in nor a retry can resolve. */
async function sendWithRecovery(send, isWrite) {
  for (;;) {
    try {
      if (isWrite) setRunningWriteStored(false);
      const result = await send();
      if (isWrite) setRunningWriteStored(true);
      return result;
    } catch (error) {
      if (!(error instanceof RequestError)) throw error;
      const isSignedOut = error.status === 401 || (error.status === 403 && !getCsrfToken());
      if (isSignedOut && (await promptSignIn())) continue;
      const isTransient = isSignedOut || [0, 429].includes(error.status) || error.status >= 500;
      if (!isWrite || !isTransient) throw error;
      await waitForRetry(error);
    }
  }
}

/**
 * Fetch a same-origin `url`, and return the successful Response or throw RequestError.
 *
 * `json` is encoded as the body; `body` is a FormData or URLSearchParams. Either makes POST the default `method`.
 * Call this inside `enqueueWrite` for any method but GET.
 */
export function sendRequest(url, { json, body, method, headers, ...options } = {}) {
  if (json !== undefined) [body, headers] = [JSON.stringify(json), { "Content-Type": "application/json", ...headers }];
  method ??= body === undefined ? "GET" : "POST";
  body?.delete?.(CSRF_FIELD); // Django prefers the field, which may be stale, to the header.
  return sendWithRecovery(async () => {
    const allHeaders = { ...headers, ...SCRIPT_HEADERS, "X-CSRFToken": getCsrfToken() };
    const response = await fetch(url, { ...options, method, body, headers: allHeaders }).catch((error) => {
      throw error.name === "AbortError" ? error : buildRequestError(0);
    });
    if (!response.ok) throw buildRequestError(response.status, await response.text());
    return response;
  }, method !== "GET");
}

/** Return a string that is equal for two submissions of the same values to the same `url`. */
export function buildWriteKey(url, formData) {
  const entries = [...formData].filter(([name]) => name !== CSRF_FIELD);
  return JSON.stringify([url, entries.map(([name, value]) => [name, value.name ?? value, value.size])]);
}

// htmx writes. The request is cancelled once its values are collected, and issued again when its turn comes.
// The listeners are on `window`, so they run after those of the page.

const htmxIssuers = new WeakMap();
let htmxReplay = null; // Set only during the synchronous call that issues a queued request.
let isSignInDeclined = false;

async function replayHtmxWrite({ elt, path, verb, formData }, issueRequest) {
  // An earlier response may have replaced the element, and htmx issues no request for a detached one.
  const source = elt.isConnected ? elt : document.getElementById(elt.getAttribute("id"));
  if (!source) {
    await sendRequest(path, { method: verb.toUpperCase(), body: formData });
    waitForWrites().then(() => location.reload());
    return;
  }
  // An earlier write from the same form may have advanced its revision.
  if (elt.elements?.revision) formData.set("revision", elt.elements.revision.value);
  const replay = (htmxReplay = { path, formData, xhr: null });
  if (source === elt) issueRequest(true);
  else htmx.ajax(verb, path, { source }).catch(() => {}); // The failure is read from `xhr` below.
  htmxReplay = null;
  const { xhr } = replay;
  if (!xhr) throw new RequestError("The form changed before it was sent. Send it again.", 400);
  await new Promise((resolve) => xhr.addEventListener("loadend", resolve));
  if (xhr.status === 0 || xhr.status >= 400) throw buildRequestError(xhr.status, xhr.responseText);
}

addEventListener("htmx:confirm", ({ detail }) => htmxIssuers.set(detail.elt, detail.issueRequest));
addEventListener("htmx:beforeSend", ({ detail }) => htmxReplay && (htmxReplay.xhr = detail.xhr));
addEventListener("htmx:beforeOnLoad", ({ detail }) => {
  if (detail.requestConfig.verb !== "get") setRunningWriteStored(detail.xhr.status < 400);
});

addEventListener("htmx:configRequest", (event) => {
  const { detail } = event;
  if (detail.verb === "get" || detail.errors.length || event.defaultPrevented) return;
  if (htmxReplay) {
    Object.assign(detail, { path: htmxReplay.path, parameters: htmxReplay.formData });
    detail.headers["X-CSRFToken"] = getCsrfToken();
    return;
  }
  event.preventDefault();
  detail.formData.delete(CSRF_FIELD);
  const issueRequest = htmxIssuers.get(detail.elt);
  const task = () => sendWithRecovery(() => replayHtmxWrite(detail, issueRequest), true);
  enqueueWrite(task, { element: detail.elt, key: buildWriteKey(detail.path, detail.formData) }).catch((error) => {
    if (!(error instanceof RequestError)) throw error;
    if (error.status) showError(`Not saved. ${error.message}`);
  });
});

addEventListener("htmx:responseError", async ({ detail }) => {
  // A polling element would otherwise reopen the dialog at every interval.
  if (detail.requestConfig.verb === "get" && detail.xhr.status === 401 && !isSignInDeclined) {
    isSignInDeclined = !(await promptSignIn());
  }
});

// Plain forms and `data-confirm`

const submittedKeys = new Set();
let deferredForm = null; // Set only while a form that waited for the queue is submitted again.

/** Resolve when no write is pending. */
export async function waitForWrites() {
  while (pendingWrites.length) await queueTail;
}

function confirmEvent(event, message) {
  if (!message || confirm(message)) return;
  event.preventDefault();
  event.stopImmediatePropagation();
}

function confirmSubmit(event) {
  const { target: form, submitter } = event;
  if (form !== deferredForm) confirmEvent(event, submitter?.dataset.confirm ?? form.dataset.confirm);
}

function confirmClick(event) {
  const control = event.target.closest?.("a[data-confirm], button[data-confirm]");
  if (control && !(control.form && control.type === "submit")) confirmEvent(event, control.dataset.confirm);
}

/** The first click of a double click may be answered before the second, which would then repeat or reverse it. */
function ignoreSecondClick(event) {
  const button = event.target.closest?.("button");
  if (event.detail > 1 && button?.type === "submit" && button.form) event.preventDefault();
}

addEventListener("click", ignoreSecondClick, true);
addEventListener("submit", confirmSubmit, true);
addEventListener("click", confirmClick, true);
addEventListener("pageshow", () => submittedKeys.clear());

addEventListener("submit", async (event) => {
  const { target: form, submitter } = event;
  const method = submitter?.getAttribute("formmethod") ?? form.getAttribute("method");
  if (event.defaultPrevented || method?.toLowerCase() !== "post") return;
  const key = buildWriteKey(submitter?.getAttribute("formaction") ?? form.getAttribute("action"), new FormData(form, submitter));
  if (submittedKeys.has(key)) return event.preventDefault();
  submittedKeys.add(key);
  // Without the CSRF cookie, the server would reject the form before it could offer to sign in.
  const needsSignIn = !getCsrfToken() && canPromptSignIn();
  const mayBeOffline = !navigator.onLine && form !== deferredForm; // A server on this machine is still reachable.
  if (pendingWrites.length || needsSignIn || mayBeOffline) {
    event.preventDefault();
    if (mayBeOffline && !(await fetch("/health/").catch(() => null))) {
      submittedKeys.delete(key);
      return showError(`Not saved. ${STATUS_MESSAGES[0]}`);
    }
    retryFailedWrite();
    await waitForWrites();
    const isDeclined = !getCsrfToken() && !(await promptSignIn());
    submittedKeys.delete(key);
    if (isDeclined) return;
    deferredForm = form;
    form.requestSubmit(submitter);
    deferredForm = null;
    return;
  }
  setTimeout(() => submittedKeys.delete(key), DUPLICATE_SUBMIT_TIMEOUT_MS);
  const tokenInput = form.elements[CSRF_FIELD];
  if (tokenInput && getCsrfToken()) tokenInput.value = getCsrfToken();
});
