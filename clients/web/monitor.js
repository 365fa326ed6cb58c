// Watching the daemon: whether it is there, its memory, its jobs and its arrays.

import { abandonRequests, hasEnded, request } from "./api.js";
import { showArrays } from "./arrays.js";
import { byId } from "./widgets/dom.js";
import { formatBytes } from "./widgets/format.js";
import { showJobs } from "./jobs.js";
import { SCRATCH_PREFIX } from "./lane.js";
import { noteFollowers } from "./live.js";

const PAUSE_MS = { busy: 400, idle: 1000, hidden: 5000 };
const TIMEOUT_MS = 10000;
const ENDED_JOBS_LISTED = 40;

let wake = () => {};
let isAskedAgain = false;
let isBusy = false;
let jobCounts = "";
/** @type {import("./api.js").Job[]} */
let jobs = [];

export function pollSoon() {
  isAskedAgain = true;
  wake();
}

/**
 * @param {string} path
 * @param {"json" | "text"} [as]
 * @returns {Promise<any>}
 */
const read = (path, as) => request("GET", path, { as, timeoutMs: TIMEOUT_MS });

/** @param {any} device */
function showDevice(device) {
  byId("device").textContent = `${device.type.toUpperCase()} · ${device.name}`;
  byId("device").title = `${device.name}, ${device.platform}`;
  for (const memory of ["device", "host"]) {
    const { used, budget } = device[`${memory}_memory`];
    const gauge = byId(`${memory}-memory`);
    gauge.querySelector("progress").value = used / budget;
    gauge.querySelector("small").textContent = `${formatBytes(used)} / ${formatBytes(budget)}`;
    const [arrays, cache] = [device.arrays.bytes, device.cache.bytes].map(formatBytes);
    gauge.title = `In both memories: arrays ${arrays}, file cache ${cache}`;
  }
}

async function poll() {
  showDevice(await read("v1/device"));
  // The counts are cheap, and say whether the list has changed.
  const counts = String((await read("metrics", "text")).match(/^tomod_jobs.*/gm));
  if (isBusy || counts !== jobCounts) {
    ({ jobs } = await read(`v1/jobs?last=${ENDED_JOBS_LISTED}&skip_outputs=${SCRATCH_PREFIX}`));
    jobCounts = counts;
    isBusy = !jobs.every(hasEnded);
    showJobs(jobs);
  }
  const { arrays } = await read("v1/arrays");
  showArrays(arrays);
  noteFollowers(jobs, arrays);
}

/** @param {Error | null} error Why the daemon cannot be reached. */
export function showOutage(error) {
  document.body.classList.toggle("offline", Boolean(error));
  byId("outage").hidden = !error;
  byId("outage").textContent = error
    ? `${error.message} What is shown may be out of date. The page keeps trying.`
    : "";
}

/**
 * Runs as long as the page.
 * @param {() => void} onReturn Called when the daemon is back.
 */
export async function watchDaemon(onReturn) {
  document.addEventListener("visibilitychange", pollSoon);
  for (let wasAway = false; ; ) {
    isAskedAgain = false;
    try {
      await poll();
      showOutage(null);
      if (wasAway) onReturn();
      wasAway = false;
    } catch (error) {
      if (error.code === "unreachable") abandonRequests();
      showOutage(error);
      jobCounts = "";
      wasAway = true;
    }
    if (isAskedAgain) continue;
    await new Promise((resolve) => {
      wake = resolve;
      setTimeout(resolve, PAUSE_MS[document.hidden ? "hidden" : isBusy ? "busy" : "idle"]);
    });
  }
}
