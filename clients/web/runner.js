// Running the jobs that the user asks for, whose outputs are theirs to keep.

import { ApiError, hasEnded, meansAway, pause, request, startJob, succeeded } from "./api.js";
import { confirmAction } from "./widgets/dialogs.js";
import { selectJob } from "./jobs.js";
import { report } from "./widgets/messages.js";
import { pollSoon } from "./monitor.js";
import { showOutput } from "./results.js";
import { sourceName } from "./sources.js";

/**
 * @typedef {import("./api.js").Job} Job
 * @typedef {{onAccepted?: () => void, onNews?: (job: Job) => void,
 *   comesForward?: () => boolean}} Hooks
 */

const FIRST_WAIT_S = 0.3;
const PAUSE_MS = 300;
const RESTART_MINUTES = 10;

/**
 * @param {Job} job
 * @returns {ApiError}
 */
function givenUp({ id, journaled }) {
  const outlook = journaled ? "goes on when it is back, under Jobs" : "may be lost";
  const message = `The daemon has been away for ${RESTART_MINUTES} minutes. Job ${id} ${outlook}.`;
  return new ApiError({ code: "unreachable", message });
}

/**
 * Without long waits, since a browser has only six connections to share.
 * @param {Job} job
 * @param {Hooks} hooks
 */
async function follow(job, { onNews }) {
  let awaySince = null;
  onNews?.(job);
  while (!hasEnded(job)) {
    await pause(PAUSE_MS);
    try {
      job = await request("GET", `v1/jobs/${job.id}`);
      awaySince = null;
      onNews?.(job);
    } catch (error) {
      if (!meansAway(error)) throw error;
      awaySince ??= performance.now();
      if (performance.now() - awaySince > RESTART_MINUTES * 60000) throw givenUp(job);
    }
  }
  pollSoon();
  return succeeded(job);
}

/**
 * The daemon reuses a name without asking.
 * @param {any} output
 * @returns {Promise<boolean>}
 */
async function mayUseName(output) {
  if (typeof output !== "string") return true;
  const { arrays } = await request("GET", "v1/arrays");
  const isTaken = arrays.some((array) => array.name === output);
  return !isTaken || confirmAction(`There is an array @${output} already. Replace it?`, "Replace");
}

/**
 * @param {string} op
 * @param {any} params
 * @param {Hooks} hooks
 * @returns {Promise<Job | null>}
 */
async function runAsking(op, params, hooks) {
  try {
    const job = await startJob(op, params, FIRST_WAIT_S);
    selectJob(job.id);
    pollSoon();
    if (job.state !== "failed") hooks.onAccepted?.();
    return await follow(job, hooks);
  } catch (error) {
    const { output } = params;
    if (error.code === "cancelled") return null;
    const exists = error.code === "would_overwrite" && error.message.includes(" exists. ");
    if (!exists || !output?.file || output.overwrite) throw error;
    // The daemon advises overwriting only for a file that it wrote itself.
    const question = error.message.includes('"overwrite"')
      ? `${output.file} exists already. Overwrite it?`
      : `${output.file} exists, and may not be one of tomod's results. Replace it for good?`;
    if (!(await confirmAction(question, "Overwrite"))) return null;
    return runAsking(op, { ...params, output: { ...output, overwrite: true } }, hooks);
  }
}

/**
 * @param {Job} job One that is done.
 * @param {Hooks} hooks
 */
async function show({ op, result, warnings }, { comesForward }) {
  const { output, shape, nnz } = result;
  report(output ? sourceName(output) : op, { warnings, isDismissable: true });
  if (output && shape && nnz == null) await showOutput(result, comesForward?.() ?? true);
}

/**
 * Runs a job to its end and shows its output. Throws if it fails.
 * @param {string} op
 * @param {any} params
 * @param {Hooks} [hooks]
 */
export async function runAndShow(op, params, hooks = {}) {
  report(op);
  const job = (await mayUseName(params.output)) && (await runAsking(op, params, hooks));
  if (job) await show(job, hooks);
}

/**
 * Does the same for a job that is under way.
 * @param {Job} job
 * @param {Hooks} hooks
 */
export async function rejoinAndShow(job, hooks) {
  try {
    await show(await follow(job, hooks), hooks);
  } catch (error) {
    if (error.code !== "cancelled") throw error;
  }
}
