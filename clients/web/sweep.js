// The slice on show at a series of centres.

import { reportFailure } from "./messages.js";
import { previewPart, previewRows } from "./position.js";
import { runAndShow } from "./runner.js";
import { hasRays, scanParams } from "./scan.js";

export const SWEEP = "center_sweep";

/** @returns {any} */
export function sweepParams() {
  const row = previewRows() && parseInt(previewRows());
  return scanParams(SWEEP, { ...(hasRays() ? previewPart() : { row }), output: SWEEP });
}

export const sweepCenter = () => reportFailure(SWEEP, () => runAndShow(SWEEP, sweepParams()));
