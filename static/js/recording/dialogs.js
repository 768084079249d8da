// The dialogs that edit text. Their input is preserved after a conflict, a failed request or an expired session.

import { isReportable } from "./actions.js";
import { fetchHistory } from "./writes.js";

/**
 * Open the dialog `dialogId` with the `fieldNames` of the record that `loadRecord` returns, and return its form.
 *
 * On submit, `saveRecord` receives the edited fields, with the loaded values as `was`, and the form's data. If it
 * fails, the dialog reopens with the same input. After a conflict, `was` holds the other user's values.
 */
export async function openEditDialog(dialogId, fieldNames, loadRecord, saveRecord) {
  const dialog = document.getElementById(dialogId);
  const [form, errorNotice] = [dialog.querySelector("form"), dialog.querySelector("[role=alert]")];
  const pickFields = (readField) => Object.fromEntries(fieldNames.map((name) => [name, readField(name)]));
  const loadValues = async () => {
    await fetchHistory(); // Without a session, `loadRecord` would return the redacted record.
    const record = await loadRecord();
    return pickFields((name) => record[name]);
  };
  form.reset();
  errorNotice.hidden = true;
  // The dialog opens before the values arrive, so that no keystroke is handled as a shortcut.
  form.inert = true;
  dialog.showModal();
  let expectedValues = await loadValues().catch((error) => {
    dialog.close();
    throw error;
  });
  form.inert = false;
  form.elements[0].focus();
  for (const name of fieldNames) form.elements[name].value = expectedValues[name];
  // A field normalizes line breaks, so only the fields that differ from these values are sent.
  const initialValues = pickFields((name) => form.elements[name].value);

  async function reopenWithInput(formData, error) {
    if (error.status === 409) expectedValues = await loadValues().catch(() => expectedValues);
    if (dialog.open) await new Promise((resolve) => dialog.addEventListener("close", resolve, { once: true }));
    for (const field of form.querySelectorAll("[name]")) {
      if (field.type === "checkbox") field.checked = formData.has(field.name);
      else field.value = formData.get(field.name);
    }
    const retryHint = error.status === 409 ? " Save again to overwrite." : "";
    errorNotice.textContent = `${error.message} Your edit is not saved.${retryHint}`;
    errorNotice.hidden = false;
    form.onsubmit = handleSubmit;
    dialog.showModal();
  }

  async function handleSubmit(event) {
    event.preventDefault();
    if (!dialog.open) return; // The second submit of a double click.
    const editedNames = fieldNames.filter((name) => form.elements[name].value !== initialValues[name]);
    const fields = Object.fromEntries(editedNames.map((name) => [name, form.elements[name].value]));
    const formData = new FormData(form);
    dialog.close();
    try {
      await saveRecord({ ...fields, was: expectedValues }, formData);
    } catch (error) {
      if (!isReportable(error)) throw error;
      await reopenWithInput(formData, error);
    }
  }

  form.onsubmit = handleSubmit;
  form.onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  };
  return form;
}
