// The ops, as the daemon describes them.

import { request } from "./api.js";

/** @type {Map<string, import("./api.js").Op>} */
export const ops = new Map();

export async function loadOps() {
  const reply = await request("GET", "v1/ops");
  for (const op of reply.ops) ops.set(op.name, op);
}

/**
 * @param {string} op
 * @param {string} name
 * @returns {import("./api.js").Param | undefined}
 */
export const paramOf = (op, name) => ops.get(op)?.params.find((param) => param.name === name);

/**
 * Those that make a slice of each row of a scan. A sweep has a `row` of its own, and does not.
 * @returns {string[]}
 */
export const reconstructions = () =>
  [...ops.keys()].filter(
    (op) => ["rows", "center", "size"].every((name) => paramOf(op, name)) && !paramOf(op, "row"),
  );

/**
 * @param {string} op
 * @param {object} params
 * @returns {any} Those that are set and that it takes.
 */
export const paramsFor = (op, params) =>
  Object.fromEntries(
    Object.entries(params).filter(([name, value]) => value != null && paramOf(op, name)),
  );
