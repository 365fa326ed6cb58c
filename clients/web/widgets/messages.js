// The warnings and errors in force, always in sight under the picture.

import { button, byId, el, fill } from "./dom.js";

/** @typedef {{level: "warning" | "error", text: string}} Message */

/** @type {Map<string, {messages: Message[], isDismissable: boolean}>} */
const topics = new Map();
let shown = "";

/**
 * Replaces what was said on a topic.
 * @param {string} topic
 * @param {{warnings?: string[], error?: Error, isDismissable?: boolean}} [news]
 */
export function report(topic, { warnings = [], error, isDismissable = false } = {}) {
  const messages = warnings.map((text) => ({ level: "warning", text }));
  // A banner says that the daemon is away.
  if (error && (isDismissable || error.code !== "unreachable")) {
    messages.push({ level: "error", text: error.message });
  }
  if (messages.length) topics.set(topic, { messages, isDismissable });
  else topics.delete(topic);
  render();
}

function render() {
  // Jobs on the same scan mostly say the same, but for the numbers of their rows. Once is enough.
  const lines = new Map();
  for (const [topic, { messages, isDismissable }] of topics) {
    for (const { level, text } of messages) {
      const key = text.replace(/[\d.]+/g, "");
      if (!lines.has(key) || level === "error" || topic === "slice")
        lines.set(key, { level, text, topic, isDismissable });
    }
  }
  const sorted = [...lines.values()].sort((a, b) => a.level.localeCompare(b.level));
  if (JSON.stringify(sorted) === shown) return;
  shown = JSON.stringify(sorted);
  const items = sorted.map(({ level, text, topic, isDismissable }) =>
    el(
      `li.${level}`,
      {},
      el("b", {}, topic),
      el("span", {}, text),
      isDismissable && button("×", "Dismiss", () => report(topic)),
    ),
  );
  fill(byId("messages"), ...items);
}

/**
 * Runs what the user asked for, and shows its failure.
 * @param {string} topic
 * @param {() => any} action
 */
export async function reportFailure(topic, action) {
  try {
    await action();
  } catch (error) {
    report(topic, { error, isDismissable: true });
  }
}
