#include "clients/common/progress.h"

#include "lib/base/numbers.h"
#include "lib/base/system.h"
#include "lib/base/text.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define WRITING_PERIOD_S 2
#define LONGEST_BAR 40
#define ROUND_THE_BAR 26 // brackets, the percentage and the time

Progress progress_begin(bool quiet) {
    return (Progress){.is_wanted = !quiet && isatty(STDERR_FILENO)};
}

static ShortText time_left(Progress *progress, double fraction) {
    ShortText text = {""};
    if (progress->first_fraction == 0) {
        progress->first_time = system_seconds();
        progress->first_fraction = fraction;
    }
    if (fraction > progress->first_fraction && fraction < 1) {
        const double pace =
            (system_seconds() - progress->first_time) / (fraction - progress->first_fraction);
        const int seconds = (int)fmin(ceil(pace * (1 - fraction)), 99 * 3600);
        if (seconds >= 3600) {
            text_append(text.text, sizeof text.text, "%d:", seconds / 3600);
        }
        text_append(text.text, sizeof text.text, "%02d:%02d left", seconds / 60 % 60, seconds % 60);
    }
    return text;
}

static void write_fraction(Progress *progress, double fraction) {
    FILE *file = fopen(progress->file, "we");
    if (file) {
        fprintf(file, "%.4f\n", fraction);
        fclose(file);
    }
    progress->last_written = system_seconds();
}

void progress_show(Progress *progress, const char *label, double fraction) {
    if (progress->file && system_seconds() - progress->last_written > WRITING_PERIOD_S) {
        write_fraction(progress, fraction);
    }
    if (!progress->is_wanted) {
        return;
    }
    const ShortText title =
        progress->subject ? short_text("%s %s", progress->subject, label) : short_text("%s", label);
    struct winsize size = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    const int columns = size.ws_col ? size.ws_col : 80;
    const int64_t length =
        clamp64(columns - ROUND_THE_BAR - (int)strlen(title.text), 0, LONGEST_BAR);
    char bar[LONGEST_BAR + 1] = "";
    for (int64_t i = 0; i < length; i++) {
        bar[i] = (double)i + 0.5 < fraction * (double)length ? '#' : '-';
    }
    ShortText line = {""};
    text_append(line.text, sizeof line.text, "%s [%s] %3d%%  %s", title.text, bar,
                (int)(100 * fraction), time_left(progress, fraction).text);
    fprintf(stderr, "\r%.*s\033[K", columns - 1, line.text);
    progress->is_drawn = true;
}

void progress_end(Progress *progress) {
    if (progress->is_drawn) {
        fputs("\r\033[K", stderr);
    }
    progress->is_drawn = false;
}
