// The slice on show at a series of centres.

import { reportFailure } from "./widgets/messages.js";
import { previewPart, previewRows } from "./position.js";
import { runAndShow } from "./runner.js";
import { hasRays, scanParams } from "./scan.js";
import { asOneScan } from "./series.js";

export const SWEEP = "center_sweep";

/** @returns {any} */
export function sweepParams() {
  const row = previewRows() && parseInt(previewRows());
  const part = hasRays() ? previewPart() : { row };
  return scanParams(SWEEP, { ...part, ...asOneScan(), output: SWEEP });
}

export const sweepCenter = () => reportFailure(SWEEP, () => runAndShow(SWEEP, sweepParams()));
