// Opening a scan, and keeping it in the address so that a reload or a bookmark brings it back.

import { ApiError, hasEnded, request, startJob, succeeded } from "./api.js";
import { reconstructions } from "./catalog.js";
import { byId } from "./widgets/dom.js";
import { counted, formatNumber, formatShape } from "./widgets/format.js";
import { enlarge } from "./layout.js";
import { report, reportFailure } from "./widgets/messages.js";
import { changeScan, isGrowing, onScanChange, scan } from "./scan.js";
import { asObject, sourceName, sourceText } from "./sources.js";

/**
 * @typedef {import("./sources.js").Source} Source
 * @typedef {import("./scan.js").Contents} Contents
 */

const ADDRESS_DELAY_MS = 300;
/** The refusals that a scan may outgrow. */
const MAY_PASS = ["no_such_file", "no_such_dataset", "unreadable_file", "no_array"];
const OF_ONE_SCAN = [
  ...["center", "tilt_deg", "half_acquisition", "shifts", "flats", "darks", "flux"],
  ...["angles", "angle_unit", "views", "skip_views", "views_per_volume", "volume_step"],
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
 * @param {Contents} contents
 * @returns {Contents} The same, taken to be still growing whatever its files look like.
 */
const asGrowing = (contents) => ({ ...contents, info: { ...contents.info, growing: true } });

/**
 * @param {Source} source
 * @returns {Promise<Contents>} A scan that has not begun has no frames, and a warning says why.
 */
export async function inspectToFollow(source) {
  if (!asObject(source).file) throw new Error("Only a file or a folder can be followed.");
  try {
    const contents = await inspect(source);
    // An HDF5 file says itself whether it is still being written.
    if (contents.info.format === "hdf5") return contents;
    // The first TIFF of a folder looks like a sinogram.
    if (contents.info.shape.length === 2) contents.info.shape.unshift(1);
    return asGrowing(contents);
  } catch (error) {
    if (!MAY_PASS.includes(error.code)) throw error;
    const shape = [0, 1, 1];
    return asGrowing({ source, info: { shape }, storedShape: shape, warnings: [error.message] });
  }
}

/** Stops the previews of the open scan while a job follows it. */
export function holdScan() {
  report("scan");
  if (!isGrowing()) changeScan({ contents: asGrowing(scan.contents) });
}

/** Looks again at a scan that was growing, and keeps its settings. */
export async function reopenScan() {
  const { contents: before } = scan;
  const contents = await inspect(before.source);
  if (scan.contents === before) adopt(contents, { shared: scan.shared, own: scan.own });
}

/**
 * Settings carry over, since scans come in series, but for those that describe one scan.
 * @param {Contents} contents
 * @param {object} [saved] Settings from the address.
 */
export function openScan(contents, saved) {
  const lasting = (params) =>
    Object.fromEntries(Object.entries(params).filter(([name]) => !OF_ONE_SCAN.includes(name)));
  const shared = lasting(scan.shared);
  const own = Object.fromEntries(Object.entries(scan.own).map(([op, its]) => [op, lasting(its)]));
  adopt(contents, { shared, own, ...saved });
  enlarge("slice");
}

/**
 * @param {Contents} contents
 * @param {object} settings
 */
function adopt(contents, settings) {
  const { shape, growing } = contents.info;
  if (shape.length < 2 || shape.length > 4) {
    throw new Error(`A scan has two to four axes, but this has the shape (${shape.join(", ")}).`);
  }
  const place = { row: shape.length > 2 ? shape.at(-2) >> 1 : 0, height: 0, time: 0 };
  const method = growing ? "fbp" : scan.method;
  changeScan({ contents, method, ...place, found: null, outline: null, ...settings });
  byId("scan-name").textContent = sourceName(contents.source);
  byId("scan-name").title = sourceText(contents.source);
  byId("scan-facts").textContent = byId("scan-facts").title = factsOf(contents.info);
  document.title = `${sourceName(contents.source)} · tomod`;
  report("address");
  // The panes say that a scan is growing, and the daemon's advice on that is for other clients.
  const warnings = contents.warnings.filter((text) => !text.includes('"follow"'));
  report("scan", { warnings, isDismissable: true });
}

/**
 * @param {any} info
 * @returns {string}
 */
function factsOf({ shape, dtype, angles, flats, darks, pixel_size_um, energy_kev, ...beam }) {
  const { cone, laminography_deg, growing } = beam;
  if (growing && !shape[0]) return "unfinished";
  if (growing) return `unfinished · frames of ${formatShape(shape.slice(-2))}`;
  if (shape.length === 4) return `${formatShape(shape)} ${dtype} · ${counted(shape[0], "volume")}`;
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
  const { contents, method, row, height, time, shared, own, found } = scan;
  const tilt = found?.tilt || undefined;
  const { source, info } = contents;
  const state = { source, method, row, height, time, shared, own, tilt, growing: info.growing };
  history.replaceState(null, "", `#${encodeURIComponent(JSON.stringify(state))}`);
}

async function readAddress() {
  const { source, method, row, height, time, shared, own, tilt, growing } = JSON.parse(
    decodeURIComponent(location.hash.slice(1)),
  );
  const saved = { shared: { ...shared }, own: { ...own }, time, found: { tilt } };
  if (row != null && !growing) saved.row = row;
  if (Number.isFinite(height)) saved.height = height;
  if (reconstructions().includes(method)) saved.method = method;
  openScan(await (growing ? inspectToFollow : inspect)(source), saved);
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
