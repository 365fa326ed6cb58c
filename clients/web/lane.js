// From a wish for a picture to the picture: one request in flight, and the latest wish wins.

import { discard, hasEnded, meansAway, pause, request, startJob, succeeded } from "./api.js";
import { fetchPlane } from "./npy.js";

/**
 * @typedef {import("./api.js").Job} Job
 * @typedef {import("./pane.js").Picture} Picture
 */

/** What the scratch arrays of all tabs start with. */
export const SCRATCH_PREFIX = "page-scratch-";
const TAB_ID = crypto.getRandomValues(new Uint32Array(1))[0].toString(36);

const POLL_S = 0.15;
const PAUSE_WHILE_AWAY_MS = 500;
// A superseded job may run this long, or a drag would show nothing until it stops.
const PATIENCE_MS = 500;

/**
 * A journaled job is never given up while the daemon is away. It will run again, and the lane's next
 * job would wait behind it, since both write the same array.
 * @param {string} method
 * @param {Job} job
 * @returns {Promise<Job>}
 */
async function askAgain(method, job) {
  // A daemon that is stopping answers a wait at once.
  const round = pause(POLL_S * 1000);
  try {
    const news = await request(method, `v1/jobs/${job.id}?wait=${POLL_S}`);
    if (!hasEnded(news)) await round;
    return news;
  } catch (error) {
    if (!job.journaled || !meansAway(error)) throw error;
    await pause(PAUSE_WHILE_AWAY_MS);
    return job;
  }
}

export class Lane {
  /**
   * @type {{key: string, make: () => Promise<Picture>, since: number, dropped?: boolean} | null}
   */
  #wanted = null;
  #working = null;
  /** @type {Job | null} */
  #job = null;
  #hasArray = false;

  /** @param {import("./pane.js").Pane} pane */
  constructor(pane) {
    this.pane = pane;
    this.array = `${SCRATCH_PREFIX}${TAB_ID}-${pane.name}`;
    pane.onStop = () => this.#cancel();
    pane.onRetry = () => this.refresh();
    addEventListener("pagehide", () => this.#release());
  }

  /**
   * @param {any} settings All that the picture depends on.
   * @param {() => Promise<Picture>} make
   */
  want(settings, make) {
    const key = JSON.stringify(settings);
    if (key !== this.#wanted?.key) this.#wish(key, make);
  }

  /** Makes the picture anew, as after a failure or a change to its file. */
  refresh() {
    if (this.#wanted) this.#wish(this.#wanted.key, this.#wanted.make);
  }

  /** @param {string} [reason] Why there is no picture. */
  clear(reason) {
    this.#wanted = null;
    if (this.#working) this.#working.dropped = true;
    this.#cancel();
    this.pane.clear(reason);
  }

  /**
   * @param {string} key
   * @param {() => Promise<Picture>} make
   */
  #wish(key, make) {
    this.#wanted = { key, make, since: performance.now() };
    this.pane.await();
    if (!this.#working) this.#work();
  }

  async #work() {
    while (this.#wanted && this.#wanted !== this.#working) {
      const wish = (this.#working = this.#wanted);
      try {
        const picture = await wish.make();
        if (!wish.dropped) this.pane.show(picture, wish === this.#wanted, wish.since);
      } catch (error) {
        if (wish === this.#wanted) this.pane.fail(error);
      }
    }
    this.#working = null;
  }

  #cancel() {
    if (this.#job && !hasEnded(this.#job)) discard(`v1/jobs/${this.#job.id}`);
  }

  #release() {
    this.#wanted = null;
    this.#cancel();
    if (this.#hasArray) discard(`v1/arrays/${this.array}`);
  }

  /**
   * For use by `make`.
   * @param {string} op
   * @param {object} params
   * @param {() => boolean} [isObsolete] By default: whether there is a newer wish.
   * @returns {Promise<Job>}
   */
  async run(op, params, isObsolete = () => this.#wanted !== this.#working) {
    const started = performance.now();
    try {
      this.#job = await startJob(op, params, POLL_S);
      while (!hasEnded(this.#job)) {
        if (this.#wanted) this.pane.await(this.#job);
        const isOverdue = performance.now() - started > PATIENCE_MS;
        const method = this.#working.dropped || (isOverdue && isObsolete()) ? "DELETE" : "GET";
        this.#job = await askAgain(method, this.#job);
      }
      return succeeded(this.#job);
    } finally {
      // Leaving the page breaks off the wait, and nobody would come for the picture.
      this.#cancel();
      this.#job = null;
    }
  }

  /**
   * For use by `make`: runs an op into the lane's scratch array, and reads that.
   * @param {string} op
   * @param {object} params
   * @returns {Promise<import("./npy.js").Plane & {job: Job, warnings: string[]}>}
   */
  async compute(op, params) {
    this.#hasArray = true;
    const job = await this.run(op, { ...params, output: this.array });
    return { ...(await fetchPlane(this.array)), job, warnings: job.warnings };
  }
}
