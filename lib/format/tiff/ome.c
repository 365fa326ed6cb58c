// The XML that makes a TIFF an OME-TIFF.

#include "lib/format/tiff/internal.h"

#include <inttypes.h>
#include <string.h>

#define SCHEMA "http://www.openmicroscopy.org/Schemas/OME/2016-06"

// Lengths are in micrometres unless a unit is named.
TiffWrapping tiff_ome_wrapping(const OutputContents *contents) {
    const OutputArray *array = &contents->arrays[0];
    const int ndim = array->shape.ndim;
    char text[1200] =
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?><OME xmlns=\"" SCHEMA "\" "
        "xmlns:xsi=\"http://www.w3.org/2001/XMLSchema-instance\" xsi:schemaLocation=\"" SCHEMA
        " " SCHEMA "/ome.xsd\"><Image ID=\"Image:0\"><Pixels ID=\"Pixels:0\" "
        "DimensionOrder=\"XYZTC\" SizeC=\"1\"";
    text_append(text, sizeof text, " Type=\"%s\"",
                array->dtype == DTYPE_FLOAT32     ? "float"
                : array->dtype == DTYPE_COMPLEX64 ? "complex"
                                                  : dtype_name(array->dtype));
    for (int i = 0; i < 4; i++) {
        text_append(text, sizeof text, " Size%c=\"%" PRId64 "\"", "XYZT"[i],
                    i < ndim ? array->shape.dims[ndim - 1 - i] : 1);
        if (i < min64(ndim, 3) && contents->spacing_um[2 - i] > 0) {
            text_append(text, sizeof text, " PhysicalSize%c=\"%.15g\"", "XYZ"[i],
                        contents -> spacing_um[2 - i]);
        }
    }
    text_append(text, sizeof text,
                "><Channel ID=\"Channel:0:0\" SamplesPerPixel=\"1\"/><TiffData IFD=\"0\" "
                "PlaneCount=\"%" PRId64 "\"/></Pixels><AnnotationRef ID=\"Annotation:0\"/></Image>"
                "<StructuredAnnotations><CommentAnnotation ID=\"Annotation:0\">" OME_RECORD,
                shape_count(&array->shape) / array->shape.dims[ndim - 1] /
                    array->shape.dims[ndim - 2]);
    return (TiffWrapping){strdup(text),
                          "\n</Value></CommentAnnotation></StructuredAnnotations></OME>", "<>&="};
}
