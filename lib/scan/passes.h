// The passes that come before a scan's line integrals can be streamed. Add them in this order.
#pragma once

#include "lib/facility/setup.h"
#include "lib/scan/scan.h"

// The plan owns the scan. This adds the survey, and the passes that average the flats and darks.
Scan *scan_open(Plan *plan, const ScanSpec *spec, Error *error);
// A window is some views of a scan, as a scan of their own in another plan. It takes over the
// whole's mean flats, findings and centres as they are by now, and its faults count as the whole's.
Scan *scan_open_window(Plan *plan, Scan *whole, Range views, Error *error);
// Sets the centres: the user's, the survey's, or the middle column.
bool scan_plan_centers(Scan *scan, Error *error);
// The angle that the views of a scan's orbit lack for a whole reconstruction.
bool scan_missing_angle(const Scan *scan, double *missing, Error *error);
// Retrieves the phase, repeats the row of a sweep, and settles the geometry of the line integrals.
bool scan_plan_line_integrals(Scan *scan, Error *error);
// Lets later passes take the line integrals some views at a time. If a correction needs all views,
// this adds a pass that makes them first.
bool scan_plan_by_views(Scan *scan, Error *error);
// Makes the line integrals themselves the job's output.
bool scan_plan_output(Scan *scan, Error *error);

// Chooses at most `count` of the rows, which see the sample in one view. They are spread out, or
// else `neighbours`. Until that pass has run, `rows` has all rows.
bool plan_telling_rows(Plan *plan, const Sinograms *from, int64_t count, bool neighbours,
                       Range *rows, Error *error);
// After all of the scan was prepared: warns of the faults, or fails if no sample was usable. A
// window only adds its faults to the whole's.
bool scan_report_faults(const Scan *scan, Error *error);

// The rest are the steps of scan_open, in their order, for lib/scan alone.

// Settles whether the scan has rays, and its cone.
bool scan_read_beam(Scan *scan, const ScanSetup *stated, Error *error);
// Narrows the scan to the spec's views, and begins the findings or takes over those of an earlier
// plan.
bool scan_choose_views(Scan *scan, Error *error);
// Fails if a time series lacks angles. Otherwise this settles the views and the step of its
// volumes.
bool scan_check_series(Scan *scan, Error *error);
// Leaves some of the views of a window, which began as a copy of its whole.
bool scan_narrow_views(Scan *window, Range views, Error *error);
// Gives the scan's preparation the gains and the alignment that the findings call for, and its
// geometry the views that are left.
bool scan_apply_findings(Scan *scan, Error *error);
// Whether a tilt is undone by turning the frames. Otherwise the rays follow it.
bool scan_turns_frames(const Scan *scan);
// The beam as far as it is known by now.
BeamSetup scan_beam_setup(const Scan *scan);
// Gives the geometry its rays, if it has any, and narrows the scan to the rows that its slices
// need.
bool scan_aim_beam(Scan *scan, Error *error);
// A step that fails or warns if the views of a scan's orbit cover too little.
bool scan_check_coverage(void *state, Pass *pass, Error *error);
// Settles whether the scan takes the logarithm, and whether its edges stand in for flats.
bool scan_plan_logarithm(Scan *scan, Error *error);
// Adds the survey, unless it is done or the spec leaves nothing to find or to check. Its last pass
// asks for a new plan if the findings change more than the centre.
bool scan_plan_survey(Scan *scan, Error *error);
// Adds the analysis of the flats, which asks for a new plan.
bool scan_plan_eigenflats(Scan *scan, Error *error);
// Each adds its search if that is asked for and due, and then asks for a new plan.
bool scan_plan_alignment(Scan *scan, Error *error);
bool scan_plan_hardening(Scan *scan, Error *error);
// Averages these rows and columns of the detector. The passes set the sinograms' fields, and their
// correction's `flat_places`, which the caller frees.
bool scan_plan_fields(Scan *scan, Range rows, Range columns, Sinograms *into, Error *error);
