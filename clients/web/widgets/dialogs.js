// The questions that the page asks.

import { byId } from "./dom.js";

/**
 * @param {HTMLDialogElement} dialog
 * @returns {Promise<string>} The value of the closing button.
 */
function answerOf(dialog) {
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue), { once: true });
  });
}

let lastQuestion = Promise.resolve(false);

/**
 * Questions wait their turn, so that one click never answers two.
 * @param {string} question
 * @param {string} action
 * @returns {Promise<boolean>}
 */
export function confirmAction(question, action) {
  lastQuestion = lastQuestion.then(async () => {
    byId("question").textContent = question;
    byId("confirm").textContent = action;
    return (await answerOf(byId("question-dialog"))) === "yes";
  });
  return lastQuestion;
}

/**
 * @param {boolean} wasRefused
 * @returns {Promise<string>}
 */
export async function askForToken(wasRefused) {
  byId("token-refused").hidden = !wasRefused;
  // Nothing works without it, so Escape only asks again.
  while ((await answerOf(byId("token-dialog"))) !== "yes");
  const token = byId("token").value.trim();
  byId("token").value = "";
  return token;
}
