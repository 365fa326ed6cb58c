// The description by which ImageJ and Fiji scale a stack.

#include "lib/format/tiff/internal.h"

#include <inttypes.h>
#include <string.h>

// "images" is left out: ImageJ would then take the pages for one block, and misread all but the
// first. The unit must be spelt "um", for ImageJ to convert the resolution from centimetres.
TiffWrapping tiff_imagej_wrapping(const OutputContents *contents, bool is_folder) {
    const Shape *shape = &contents->arrays[0].shape;
    char text[600] = "ImageJ=1.11a";
    if (shape->ndim == 4 && !is_folder) {
        text_append(text, sizeof text, "\nframes=%" PRId64 "\nhyperstack=true", shape->dims[0]);
    }
    // In a folder, ImageJ takes a spacing of exactly 1 for none, and uses the pixel's width.
    const double spacing = contents->spacing_um[0];
    text_append(text, sizeof text, "\nslices=%" PRId64,
                is_folder ? 1 : shape->dims[shape->ndim - 3]);
    if (spacing > 0) {
        text_append(text, sizeof text, "\nunit=um\nspacing=%.15g",
                    is_folder && spacing == 1 ? 1 + 1e-12 : spacing);
    }
    text_append(text, sizeof text, "\nloop=false");
    const Calibration line = contents->range
                                 ? calibration_of_range(contents->arrays[0].dtype, contents->range)
                                 : (Calibration){0};
    if (line.slope != 0) {
        text_append(text, sizeof text, "\ncf=0\nc0=%.17g\nc1=%.17g", line.offset, line.slope);
    }
    if (contents->units && !strpbrk(contents->units, "\r\n=\\")) {
        text_append(text, sizeof text, "\nvunit=%.63s", contents->units);
    }
    text_append(text, sizeof text, IMAGEJ_RECORD);
    return (TiffWrapping){strdup(text), "\n", "="};
}
