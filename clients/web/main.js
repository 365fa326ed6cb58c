// Starts the page.

import { pause } from "./api.js";
import { loadOps } from "./catalog.js";
import { setUpControls } from "./controls.js";
import { byId } from "./widgets/dom.js";
import { setUpFiles, showFiles } from "./files.js";
import { setUpKeys } from "./keys.js";
import { setUpLayout } from "./layout.js";
import { setUpLive } from "./live.js";
import { report } from "./widgets/messages.js";
import { showOutage, watchDaemon } from "./monitor.js";
import { setUpOpDialog } from "./op_dialog.js";
import { followAddress } from "./opening.js";
import { refreshPreviews, setUpPreviews } from "./previews.js";
import { refreshResult, setUpResults } from "./results.js";
import { setUpVolume } from "./volume.js";

const RETRY_MS = 1000;

/**
 * A fault of the page must not pass for a picture that is up to date.
 * @param {Error} error
 */
const reportFault = (error) => report("page", { error, isDismissable: true });

async function connect() {
  for (;;) {
    try {
      return await loadOps();
    } catch (error) {
      showOutage(error);
      await pause(RETRY_MS);
    }
  }
}

function setUpLists() {
  const names = ["jobs", "arrays"];
  for (const chosen of names) {
    byId(`${chosen}-tab`).addEventListener("click", () => {
      for (const name of names) {
        byId(name).hidden = name !== chosen;
        byId(`${name}-tab`).ariaPressed = String(name === chosen);
      }
    });
  }
}

addEventListener("error", ({ error }) => error && reportFault(error));
addEventListener("unhandledrejection", ({ reason }) => reportFault(reason));
// A page that the browser has kept for its Back button has freed its arrays.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
for (const closer of document.querySelectorAll("[data-closes]")) {
  closer.addEventListener("click", () => closer.closest("dialog").close());
}

setUpLayout();
setUpLists();
await connect();
// Previews first, so that a change is on its way to the daemon before anything is redrawn.
setUpPreviews();
setUpControls();
setUpResults();
setUpVolume();
setUpLive();
setUpOpDialog();
setUpKeys();
await setUpFiles();
watchDaemon(() => {
  refreshPreviews();
  refreshResult();
});
if (!location.hash) showFiles();
await followAddress();
