// libgsf is not used, because it misplaces the sectors past 4 GiB, and many scans are larger.

#include "lib/format/txrm/ole.h"

#include "lib/base/numbers.h"
#include "lib/base/system.h"
#include "lib/file/paths.h"
#include "lib/file/raw_array.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define END_OF_CHAIN 0xfffffffeU
#define NO_ENTRY 0xffffffffU
#define MINI_SECTOR_BYTES 64
#define LEAST_BIG_STREAM 4096
#define TABLE_SECTORS_IN_HEADER 109
#define LARGEST_SECTOR 4096
#define LARGEST_INDEX (256 * MIB) // for each table and the directory; enough for a file of 256 GiB

enum { KIND_STORAGE = 1, KIND_STREAM = 2 };

// These two structures are as the file holds them.
typedef struct {
    char signature[8], class_id[16];
    uint16_t minor_version, major_version, byte_order, sector_shift, mini_shift, unused[3];
    uint32_t directory_sectors, table_sectors, directory_start, transaction, least_big_stream;
    uint32_t mini_table_start, mini_table_sectors;
    uint32_t places_start, places_sectors; // These sectors continue `table_places`.
    uint32_t table_places[TABLE_SECTORS_IN_HEADER];
} FileHeader;

typedef struct {
    uint16_t name[32], name_bytes;
    uint8_t kind, colour;
    uint32_t left, right, child; // The entries of a storage form a binary tree under its `child`.
    char unused[36];
    uint32_t start;
    uint64_t bytes;
} Entry;

_Static_assert(sizeof(FileHeader) == 512 && sizeof(Entry) == 128, "there is no padding");

typedef struct {
    uint32_t *next;
    int64_t count;
} SectorTable;

struct OleFile {
    RawArray raw;
    int64_t bytes, sector_bytes;
    SectorTable table, mini_table;
    OleStream mini_sectors;
    Entry *entries;
    int64_t entry_count;
    // The entries, ordered so that those of each storage follow each other, and each storage's
    // range in that order.
    uint32_t *order;
    Range *members;
};

static bool refuse(const OleFile *file, const char *cause, Error *error) {
    return FAIL(error, ERROR_UNREADABLE_FILE, "%.300s is damaged or cut short: %s. Copy it again.",
                file->raw.path, cause);
}

static bool check_within(const OleFile *file, int64_t position, int64_t bytes, Error *error) {
    return position + bytes <= file->bytes || refuse(file, "a sector lies past its end", error);
}

// The header takes the place of one sector.
static int64_t sector_position(const OleFile *file, uint32_t sector) {
    return ((int64_t)sector + 1) * file->sector_bytes;
}

static bool read_sector(const OleFile *file, uint32_t sector, void *to, Error *error) {
    const int64_t position = sector_position(file, sector);
    return check_within(file, position, file->sector_bytes, error) &&
           read_exactly(&file->raw, to, file->sector_bytes, position, error);
}

static const OleExtent *extent_at(const OleStream *stream, int64_t position) {
    int64_t low = 0;
    for (int64_t high = stream->count; high - low > 1;) {
        const int64_t middle = (low + high) / 2;
        *(stream->extents[middle].in_stream <= position ? &low : &high) = middle;
    }
    return &stream->extents[low];
}

bool ole_read(const OleFile *file, const OleStream *stream, int64_t position, int64_t bytes,
              void *to, Error *error) {
    for (int64_t done = 0, part = 0; done < bytes; done += part) {
        const int64_t at = position + done;
        const OleExtent *extent = extent_at(stream, at);
        const bool is_last = extent == stream->extents + stream->count - 1;
        part = is_last ? bytes - done : min64(bytes - done, extent[1].in_stream - at);
        if (!read_exactly(&file->raw, (char *)to + done, part,
                          extent->in_file + at - extent->in_stream, error)) {
            return false;
        }
    }
    return true;
}

static bool append_bytes(OleStream *stream, int64_t in_file, int64_t bytes, Error *error) {
    const OleExtent *last = stream->count > 0 ? &stream->extents[stream->count - 1] : NULL;
    if (!last || last->in_file + stream->bytes - last->in_stream != in_file) {
        if (!last || stream->count == stream->capacity) {
            const int64_t capacity = 2 * stream->capacity + 2;
            OleExtent *extents = reallocarray(stream->extents, (size_t)capacity, sizeof *extents);
            if (!extents) {
                return FAIL_ERRNO(error, ENOMEM, "Cannot list the sectors");
            }
            stream->extents = extents;
            stream->capacity = capacity;
        }
        stream->extents[stream->count++] = (OleExtent){stream->bytes, in_file};
    }
    stream->bytes += bytes;
    return true;
}

// The number of sectors in a chain, or -1 if it leaves the table or runs in a circle.
static int64_t chain_length(const SectorTable *table, uint32_t sector) {
    int64_t length = 0;
    for (; sector != END_OF_CHAIN; sector = table->next[sector]) {
        if (sector >= table->count || length++ == table->count) {
            return -1;
        }
    }
    return length;
}

static bool follow_chain(const OleFile *file, uint32_t sector, int64_t bytes, bool is_mini,
                         OleStream *stream, Error *error) {
    const SectorTable *table = is_mini ? &file->mini_table : &file->table;
    const int64_t size = is_mini ? MINI_SECTOR_BYTES : file->sector_bytes;
    if (bytes > 0 && chain_length(table, sector) * size < bytes) {
        return refuse(file, "a chain of sectors is broken", error);
    }
    for (; stream->bytes < bytes; sector = table->next[sector]) {
        const int64_t part = min64(size, bytes - stream->bytes);
        int64_t position = is_mini ? sector * size : sector_position(file, sector);
        if (is_mini) {
            if (position + part > file->mini_sectors.bytes) {
                return refuse(file, "a small stream lies outside their space", error);
            }
            const OleExtent *extent = extent_at(&file->mini_sectors, position);
            position += extent->in_file - extent->in_stream;
        }
        if (!check_within(file, position, part, error) ||
            !append_bytes(stream, position, part, error)) {
            return false;
        }
    }
    return true;
}

// Reads a whole chain, and counts its items. free() the result.
static void *read_chain(const OleFile *file, uint32_t start, int64_t item_bytes, int64_t *count,
                        Error *error) {
    const int64_t bytes = chain_length(&file->table, start) * file->sector_bytes;
    OleStream stream = {0};
    void *items = NULL;
    if (!((bytes >= 0 && bytes <= LARGEST_INDEX) ||
          refuse(file, "a chain of sectors is broken", error)) ||
        !follow_chain(file, start, bytes, false, &stream, error) ||
        !(items = allocate(bytes + 1, 1, error)) ||
        !ole_read(file, &stream, 0, bytes, items, error)) {
        free(items);
        items = NULL;
    }
    free(stream.extents);
    *count = bytes / item_bytes;
    return items;
}

// The header lists the table's first sectors. Each further sector of that list ends with the place
// of the next.
static bool read_table(OleFile *file, const FileHeader *header, Error *error) {
    const int64_t per_sector = file->sector_bytes / (int64_t)sizeof(uint32_t);
    if (header->table_sectors * file->sector_bytes > min64(file->bytes, LARGEST_INDEX)) {
        return refuse(file, "its table of sectors is too large", error);
    }
    file->table.count = header->table_sectors * per_sector;
    if (!(file->table.next = allocate(file->table.count + 1, sizeof(uint32_t), error))) {
        return false;
    }
    uint32_t places[LARGEST_SECTOR / sizeof(uint32_t)] = {0};
    places[per_sector - 1] = header->places_start;
    for (int64_t i = 0; i < header->table_sectors; i++) {
        const int64_t later = i - TABLE_SECTORS_IN_HEADER;
        if (later >= 0 && later % (per_sector - 1) == 0 &&
            !read_sector(file, places[per_sector - 1], places, error)) {
            return false;
        }
        if (!read_sector(file,
                         later < 0 ? header->table_places[i] : places[later % (per_sector - 1)],
                         file->table.next + i * per_sector, error)) {
            return false;
        }
    }
    return true;
}

// In a directory without circles, no entry is added twice, so there is room for all.
static bool add_entry(OleFile *file, uint32_t entry, int64_t *count) {
    if (entry == NO_ENTRY) {
        return true;
    }
    if (entry >= file->entry_count || *count == file->entry_count) {
        return false;
    }
    file->order[(*count)++] = entry;
    return true;
}

static bool order_entries(OleFile *file, Error *error) {
    if (!(file->order = allocate(file->entry_count + 1, sizeof *file->order, error)) ||
        !(file->members = allocate(file->entry_count + 1, sizeof *file->members, error))) {
        return false;
    }
    int64_t count = 0;
    bool ok = add_entry(file, 0, &count);
    for (int64_t i = 0; ok && i < count; i++) {
        const Entry *storage = &file->entries[file->order[i]];
        const int64_t first = count;
        ok = (i > 0 && storage->kind != KIND_STORAGE) || add_entry(file, storage->child, &count);
        for (int64_t j = first; ok && j < count; j++) {
            const Entry *member = &file->entries[file->order[j]];
            ok = add_entry(file, member->left, &count) && add_entry(file, member->right, &count);
        }
        file->members[file->order[i]] = range_of(first, count - first);
    }
    return ok || refuse(file, "its directory is broken", error);
}

// In files with small sectors, writers leave rubbish in the upper half of a size.
static int64_t entry_bytes(const OleFile *file, const Entry *entry) {
    return file->sector_bytes < LARGEST_SECTOR ? (uint32_t)entry->bytes
                                               : (int64_t)(entry->bytes & INT64_MAX);
}

static bool read_index(OleFile *file, Error *error) {
    FileHeader header;
    if (!check_within(file, 0, sizeof header, error) ||
        !read_exactly(&file->raw, &header, sizeof header, 0, error)) {
        return false;
    }
    if ((header.sector_shift != 9 && header.sector_shift != 12) || header.mini_shift != 6 ||
        header.least_big_stream != LEAST_BIG_STREAM) {
        return refuse(file, "its sectors have an impossible size", error);
    }
    file->sector_bytes = 1 << header.sector_shift;
    return read_table(file, &header, error) &&
           (file->mini_table.next = read_chain(file, header.mini_table_start, sizeof(uint32_t),
                                               &file->mini_table.count, error)) &&
           (file->entries = read_chain(file, header.directory_start, sizeof(Entry),
                                       &file->entry_count, error)) &&
           order_entries(file, error) &&
           follow_chain(file, file->entries->start, entry_bytes(file, file->entries), false,
                        &file->mini_sectors, error);
}

OleFile *ole_open(const char *path, int64_t bytes, Error *error) {
    OleFile *file = allocate(1, sizeof *file, error);
    if (!file) {
        return NULL;
    }
    file->raw = (RawArray){path, .descriptor = open_to_read(path, error)};
    file->bytes = bytes;
    if (file->raw.descriptor < 0 || !read_index(file, error)) {
        ole_close(file);
        return NULL;
    }
    return file;
}

void ole_close(OleFile *file) {
    if (!file) {
        return;
    }
    if (file->raw.descriptor >= 0) {
        close(file->raw.descriptor);
    }
    free(file->table.next);
    free(file->mini_table.next);
    free(file->mini_sectors.extents);
    free(file->entries);
    free(file->order);
    free(file->members);
    free(file);
}

static bool is_named(const Entry *entry, const char *name, size_t length) {
    bool is_same = length < COUNT_OF(entry->name) && entry->name_bytes == 2 * (length + 1);
    for (size_t i = 0; is_same && i < length; i++) {
        is_same = entry->name[i] < 0x80 && tolower(entry->name[i]) == tolower(name[i]);
    }
    return is_same;
}

static const Entry *find_stream(const OleFile *file, const char *name) {
    const Entry *found = file->entries;
    while (found && *name) {
        const size_t length = strcspn(name, "/");
        const Range members = file->members[found - file->entries];
        found = NULL;
        for (int64_t i = 0; !found && i < members.count; i++) {
            const Entry *entry = &file->entries[file->order[members.start + i]];
            found = is_named(entry, name, length) ? entry : NULL;
        }
        name += length + (name[length] == '/');
    }
    return found && found->kind == KIND_STREAM ? found : NULL;
}

int64_t ole_stream_bytes(const OleFile *file, const char *name) {
    const Entry *entry = find_stream(file, name);
    return entry ? entry_bytes(file, entry) : -1;
}

bool ole_locate(const OleFile *file, const char *name, OleStream *stream, Error *error) {
    const Entry *entry = find_stream(file, name);
    *stream = (OleStream){0};
    if (!entry) {
        return refuse(file, short_text("it has no %s", name).text, error);
    }
    const int64_t bytes = entry_bytes(file, entry);
    return follow_chain(file, entry->start, bytes, bytes < LEAST_BIG_STREAM, stream, error);
}
