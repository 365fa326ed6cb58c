// Opening a scan, and keeping it in the address so that a reload or a bookmark brings it back.

import { ApiError, hasEnded, request, startJob, succeeded } from "./api.js";
import { reconstructions } from "./catalog.js";
import { byId } from "./dom.js";
import { counted, formatNumber, formatShape } from "./format.js";
import { enlarge } from "./layout.js";
import { report, reportFailure } from "./messages.js";
import { changeScan, onScanChange, scan } from "./scan.js";
import { asObject, sourceName, sourceText } from "./sources.js";

/**
 * @typedef {import("./sources.js").Source} Source
 * @typedef {import("./scan.js").Contents} Contents
 */

const ADDRESS_DELAY_MS = 300;
const OF_ONE_SCAN = [
  ...["center", "tilt_deg", "half_acquisition", "shifts", "flats", "darks", "flux"],
  ...["angles", "angle_unit", "views", "skip_views"],
  ...["cone", "center_row", "direction", "laminography_deg", "depth", "voxel_size_um", "vectors"],
];

/**
 * @param {Source} input
 * @returns {Promise<import("./api.js").Job>}
 */
async function runInspect(input) {
  let job = await startJob("inspect", { input }, 1);
  while (!hasEnded(job)) job = await request("GET", `v1/jobs/${job.id}?wait=1`);
  return succeeded(job);
}

/**
 * @param {Source} source
 * @returns {Promise<Contents>} Throws unless it is one dense array.
 */
export async function inspect(source) {
  const { result: info, warnings } = await runInspect(source);
  if (!info.shape || info.layout === "csr") {
    const message = warnings[0] ?? "This is a sparse matrix. Run densify on it to see it.";
    throw Object.assign(new ApiError({ code: "no_array", message }), { datasets: info.datasets });
  }
  const { select, ...whole } = asObject(source);
  const storedShape = select ? (await runInspect(whole)).result.shape : info.shape;
  return { source, info, storedShape, warnings };
}

/**
 * Settings carry over, since scans come in series, but for those that describe one scan.
 * @param {Contents} contents
 * @param {object} [saved] Settings from the address.
 */
export function openScan(contents, saved) {
  const { shape } = contents.info;
  if (shape.length < 2 || shape.length > 3) {
    throw new Error(`A scan has two or three axes, but this has the shape (${shape.join(", ")}).`);
  }
  const lasting = (params) =>
    Object.fromEntries(Object.entries(params).filter(([name]) => !OF_ONE_SCAN.includes(name)));
  const shared = lasting(scan.shared);
  const own = Object.fromEntries(Object.entries(scan.own).map(([op, its]) => [op, lasting(its)]));
  const row = shape.length === 3 ? shape[1] >> 1 : 0;
  changeScan({ contents, shared, own, row, height: 0, found: null, outline: null, ...saved });
  byId("scan-name").textContent = sourceName(contents.source);
  byId("scan-name").title = sourceText(contents.source);
  byId("scan-facts").textContent = byId("scan-facts").title = factsOf(contents.info);
  document.title = `${sourceName(contents.source)} · tomod`;
  report("address");
  report("scan", { warnings: contents.warnings, isDismissable: true });
  enlarge("slice");
}

/**
 * @param {any} info
 * @returns {string}
 */
function factsOf({ shape, dtype, angles, flats, darks, pixel_size_um, energy_kev, ...beam }) {
  const { cone, laminography_deg } = beam;
  return [
    `${formatShape(shape)} ${dtype}`,
    angles ? `${formatNumber(angles.min)}° to ${formatNumber(angles.max)}°` : "no angles",
    `${counted(flats ?? 0, "flat")}, ${counted(darks ?? 0, "dark")}`,
    pixel_size_um && `${formatNumber(pixel_size_um)} µm`,
    cone && `cone beam, ${formatNumber(cone.source_detector_mm / cone.source_axis_mm)}×`,
    cone?.rise_mm && `helix, ${formatNumber(cone.rise_mm)} mm a turn`,
    laminography_deg && `laminography at ${formatNumber(laminography_deg)}°`,
    energy_kev && `${formatNumber(energy_kev)} keV`,
  ]
    .filter(Boolean)
    .join(" · ");
}

function writeAddress() {
  const { contents, method, row, height, shared, own, found } = scan;
  const tilt = found?.tilt || undefined;
  const state = JSON.stringify({ source: contents.source, method, row, height, shared, own, tilt });
  history.replaceState(null, "", `#${encodeURIComponent(state)}`);
}

async function readAddress() {
  const { source, method, row, height, shared, own, tilt } = JSON.parse(
    decodeURIComponent(location.hash.slice(1)),
  );
  const saved = { shared: { ...shared }, own: { ...own }, found: { tilt } };
  if (row != null) saved.row = row;
  if (Number.isFinite(height)) saved.height = height;
  if (reconstructions().includes(method)) saved.method = method;
  openScan(await inspect(source), saved);
}

export async function followAddress() {
  let timer = 0;
  onScanChange(() => {
    // Browsers limit how often the address may change, and a drag would pass that.
    clearTimeout(timer);
    if (scan.contents) timer = setTimeout(writeAddress, ADDRESS_DELAY_MS);
  });
  const restore = () => location.hash && reportFailure("address", readAddress);
  addEventListener("hashchange", restore);
  await restore();
}
