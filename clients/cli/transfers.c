// put and get.

#include "clients/cli/commands.h"
#include "clients/common/report.h"
#include "clients/common/whole_file.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

Address array_address(const char *name) {
    return address_of("/v1/arrays/", name + (name[0] == '@'));
}

bool put_array(Connection *connection, const Options *options, Words arguments, Error *error) {
    const char *path = arguments.items[1];
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "re");
    if (!file) {
        return FAIL_ERRNO(error, errno, "Cannot read %s", path);
    }
    struct stat status;
    const bool is_folder = fstat(fileno(file), &status) == 0 && S_ISDIR(status.st_mode);
    cJSON *reply = is_folder ? NULL
                             : connection_upload(connection, array_address(arguments.items[0]).text,
                                                 file, error);
    fclose(file);
    if (!reply) {
        return is_folder ? FAIL_ERRNO(error, EISDIR, "Cannot read %s", path) : false;
    }
    if (options->json) {
        report_json(reply);
    } else if (!options->quiet) {
        report_members(reply);
    }
    cJSON_Delete(reply);
    return true;
}

typedef struct {
    const char *name, *path;
    bool overwrite;
    Address query; // the daemon checks its names
} Download;

static bool read_download(Words words, Download *download, Error *error) {
    *download = (Download){0};
    for (int i = 0; i < words.count; i++) {
        char *word = words.items[i];
        char *value = strchr(word, '=');
        if (word[0] != '-' && !download->name) {
            download->name = word;
        } else if (strcmp(word, "--overwrite") == 0) {
            download->overwrite = true;
        } else if (word[0] != '-' || (!value && i + 1 == words.count)) {
            return FAIL(error, ERROR_MALFORMED_VALUE,
                        "Write: tomo get NAME -o FILE [--flag VALUE]...");
        } else {
            if (value) {
                *value = '\0';
            }
            value = value ? value + 1 : words.items[++i];
            if (strcmp(word, "-o") == 0 || strcmp(word, "--output") == 0) {
                download->path = value;
                continue;
            }
            address_append(&download->query, download->query.text[0] ? "&" : "?",
                           word + strspn(word, "-"));
            address_append(&download->query, "=", value);
        }
    }
    const char *path = download->path;
    return (download->name && path &&
            (strcmp(path, "-") == 0 || text_ends_with(path, ".npy") ||
             text_ends_with(path, ".png"))) ||
           FAIL(error, ERROR_MISSING_PARAMETER,
                "Write: tomo get NAME -o FILE, with a FILE that ends in .npy or .png. The daemon "
                "writes other formats itself: tomo copy @NAME -o FILE.");
}

bool get_array(Connection *connection, const Options *options, Words arguments, Error *error) {
    (void)options;
    Download download;
    if (!read_download(arguments, &download, error)) {
        return false;
    }
    Address address = array_address(download.name);
    text_append(address.text, sizeof address.text, "/%s%s",
                text_ends_with(download.path, ".png") ? "preview.png" : "data",
                download.query.text);
    if (strcmp(download.path, "-") == 0) {
        return connection_download(connection, address.text, stdout, error);
    }
    WholeFile file;
    return whole_file_open(&file, download.path, download.overwrite, error) &&
           whole_file_close(
               &file, connection_download(connection, address.text, file.stream, error), error);
}
