// The source of a filter's views. By default it is the sinogram that the filter writes. If the type
// Input is defined, it is raw frames, which the filter corrects and interleaves as it reads.

#include "prep/view_pair.cl"

#ifdef Input
#include "prep/samples.cl"
#define MORE_PARAMETERS , FRAMES_PARAMETERS

typedef struct {
    Line line;
    float weight; // 0 in a lane past the last row
} Source;

inline Source source_of(const Frames *frames, ViewPair pair, bool is_second, int lane,
                        bool is_owner) {
    const int row = pair.group * LANES + lane;
    const bool is_repeat = is_second && pair.views.y == pair.views.x;
    const Source source = {
        line_of(frames, is_second ? pair.views.y : pair.views.x, row, is_owner && !is_repeat),
        row >= frames->rows ? 0
        : is_second         ? pair.weights.y
                            : pair.weights.x};
    return source;
}
#else
#include "device/common.cl"
#define MORE_PARAMETERS
#endif
