// Which files a folder or a pattern stands for, and whether they look like one whole series.

#include "lib/format/tiff/internal.h"

#include "lib/file/folder.h"
#include "lib/file/temporary.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static bool have_same_letters(const char *a, const char *b) {
    while (*a || *b) {
        if (*a && !isalpha((unsigned char)*a)) {
            a++;
        } else if (*b && !isalpha((unsigned char)*b)) {
            b++;
        } else if (tolower((unsigned char)*a++) != tolower((unsigned char)*b++)) {
            return false;
        }
    }
    return true;
}

// Where two names first differ, moved back to the start of any digits just before that place.
static size_t first_difference(const char *a, const char *b) {
    size_t at = 0;
    while (a[at] && a[at] == b[at]) {
        at++;
    }
    while (at > 0 && isdigit((unsigned char)a[at - 1])) {
        at--;
    }
    return at;
}

// How much the number in name `b` exceeds the number in name `a`; 0 if more than a number differs.
static int64_t number_step(const char *a, const char *b) {
    const size_t at = first_difference(a, b);
    char *rest[2] = {0};
    const int64_t step = (int64_t)(strtoull(b + at, &rest[1], 10) - strtoull(a + at, &rest[0], 10));
    return strcmp(rest[0], rest[1]) == 0 ? step : 0;
}

// Whether two names first differ in a number with a sign or in its decimals, as angles do.
static bool differ_in_a_value(const char *a, const char *b) {
    const size_t at = first_difference(a, b);
    const bool in_decimals = at > 1 && a[at - 1] == '.' && isdigit((unsigned char)a[at - 2]) &&
                             strspn(a + at, "0123456789") != strspn(b + at, "0123456789");
    return in_decimals || (at > 0 && a[at - 1] == '-' && (at == 1 || a[at - 2] == '_'));
}

static void check_names(Reader *file, struct dirent *const *entries, int count) {
    int ones = 0;
    int gap = 0;
    for (int i = 1; i < count; i++) {
        const char *previous = entries[i - 1]->d_name;
        const char *name = entries[i]->d_name;
        if (!have_same_letters(previous, name)) {
            text_append(file->info.caution, sizeof file->info.caution,
                        "%.100s and %.100s were taken for frames of one series. If they are not, "
                        "pick the right files with a pattern such as \"folder/name_*.tif\".",
                        previous, name);
            return;
        }
        if (differ_in_a_value(previous, name)) {
            text_append(file->info.caution, sizeof file->info.caution,
                        "%.100s was put before %.100s, since signs and decimals do not count in "
                        "the order. If that is wrong, number the files.",
                        previous, name);
            return;
        }
        const int64_t step = number_step(previous, name);
        ones += step == 1;
        gap = !gap && step > 1 ? i : gap;
    }
    if (gap && 2 * ones >= count - 1) {
        text_append(file->info.caution, sizeof file->info.caution,
                    "The files' numbers jump from %.100s to %.100s. Are frames missing?",
                    entries[gap - 1]->d_name, entries[gap]->d_name);
    }
}

static bool check_complete(const Path *folder, Error *error) {
    return !temporaries_are_exchanging(folder) ||
           FAIL(error, ERROR_UNREADABLE_FILE,
                "A tomod has begun to replace the slices in %s, so some are missing. If it was "
                "killed, its user's next job that writes there will finish that.",
                folder->text);
}

bool tiff_list_series(Reader *file, Error *error) {
    struct stat status;
    const bool is_pattern = stat(file->info.path.text, &status) != 0;
    const Path folder = is_pattern ? path_folder(file->info.path.text) : file->info.path;
    FolderListing listing;
    if (!check_complete(&folder, error) || !folder_list(&folder, &listing, error)) {
        return strpbrk(folder.text, WILDCARDS) && error->code == ERROR_NO_SUCH_FILE &&
               FAIL(error, ERROR_NO_SUCH_FILE,
                    "There is no folder %s. Only the last part of a path can be a pattern.",
                    folder.text);
    }
    int count = 0;
    bool ok = true;
    for (int i = 0; ok && i < listing.count; i++) {
        struct dirent *entry = listing.entries[i];
        const char *name = entry->d_name;
        if (!(text_ends_with(name, ".tif") || text_ends_with(name, ".tiff")) ||
            (is_pattern && fnmatch(path_name(file->info.path.text), name, 0) != 0)) {
            continue;
        }
        listing.entries[i] = listing.entries[count];
        listing.entries[count++] = entry;
        const Path path = path_join(folder.text, name);
        Path real;
        ok = path_resolve_file(file->roots, path.text, &real, error) &&
             stamps_append(&file->stamps, real.text, error);
    }
    check_names(file, listing.entries, count);
    folder_listing_release(&listing);
    return ok && check_complete(&folder, error) &&
           (count > 0 ||
            (is_pattern ? FAIL(error, ERROR_NO_SUCH_FILE, "No .tif or .tiff file matches %s.",
                               file->info.path.text)
                        : FAIL(error, ERROR_UNREADABLE_FILE,
                               "%s is a folder without .tif or .tiff files. Name a file.",
                               file->info.path.text)));
}
