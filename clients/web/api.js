// The daemon's HTTP API. Addresses are relative, so the page works behind TLS and proxies.

import { askForToken } from "./widgets/dialogs.js";

/**
 * @typedef {{name: string, type: string, help: string, required: boolean, default: any,
 *   schema: any}} Param
 * @typedef {{name: string, summary: string, gives: string, params: Param[]}} Op
 * @typedef {{id: string, op: string, state: string, progress: number, params: any, result: any,
 *   warnings: string[], timing: Record<string, number>, solve?: any, error?: any,
 *   request: any, journaled?: boolean, live?: any}} Job
 */

export class ApiError extends Error {
  /** @param {{code: string, message: string, field?: string | null}} error */
  constructor({ code, message, field }) {
    super(message);
    this.code = code;
    this.field = field;
  }
}

const TOKEN_KEY = "tomod-token";
let token = sessionStorage.getItem(TOKEN_KEY);
/** @type {Promise<void> | null} */
let tokenQuestion = null;
let underWay = new AbortController();

/** @returns {boolean} */
export const usesToken = () => token !== null;

/** @returns {Record<string, string>} */
const headers = () => (token ? { Authorization: `Bearer ${token}` } : {});

/**
 * All refused requests share one question.
 * @param {string | null} refused
 */
async function replaceToken(refused) {
  if (refused !== token) return;
  tokenQuestion ??= askForToken(refused !== null).then((given) => {
    token = given;
    sessionStorage.setItem(TOKEN_KEY, token);
    tokenQuestion = null;
  });
  await tokenQuestion;
}

/** @returns {never} */
function unreachable() {
  throw new ApiError({ code: "unreachable", message: "The daemon does not answer." });
}

/** Ends the requests that hang on a connection that has died. */
export function abandonRequests() {
  underWay.abort();
  underWay = new AbortController();
}

/**
 * @param {string} method
 * @param {string} path
 * @param {{body?: object, as?: "json" | "text" | "arrayBuffer", timeoutMs?: number}} [options]
 * @returns {Promise<any>} A job that failed is a reply like any other; a refusal is thrown.
 */
export async function request(method, path, { body, as = "json", timeoutMs } = {}) {
  for (;;) {
    const sent = token;
    const signal = timeoutMs ? AbortSignal.timeout(timeoutMs) : underWay.signal;
    const options = { method, headers: headers(), body: JSON.stringify(body), signal };
    const response = await fetch(path, options).catch(unreachable);
    // What is not JSON comes from a proxy that has lost the daemon.
    const reply = await response[response.ok ? as : "json"]().catch(unreachable);
    if (response.ok || reply.state) return reply;
    if (response.status !== 401) throw reply.error?.code ? new ApiError(reply.error) : unreachable();
    await replaceToken(sent);
  }
}

/**
 * A DELETE that outlives the page. Its failure is of no interest.
 * @param {string} path
 */
export function discard(path) {
  fetch(path, { method: "DELETE", headers: headers(), keepalive: true }).catch(() => {});
}

/**
 * @param {string} op
 * @param {object} params
 * @param {number} wait
 * @returns {Promise<Job>}
 */
export const startJob = (op, params, wait) =>
  request("POST", `v1/ops/${op}?wait=${wait}`, { body: params });

/**
 * @param {Job} job
 * @returns {boolean}
 */
export const hasEnded = (job) => job.state !== "queued" && job.state !== "running";

/**
 * A daemon that has just come back may have more clients at its door than it lets in.
 * @param {ApiError} error
 * @returns {boolean}
 */
export const meansAway = ({ code }) =>
  ["unreachable", "stopping", "device_lost", "too_many_connections"].includes(code);

/**
 * @param {number} ms
 * @returns {Promise<void>}
 */
export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/**
 * @param {Job} job One that has ended.
 * @returns {Job} The same, if it is done; else it throws.
 */
export function succeeded(job) {
  if (job.state === "done") return job;
  throw new ApiError(job.error ?? { code: "cancelled", message: "The job was cancelled." });
}
