#include "server/store/npy_stream.h"

#include "lib/base/system.h"
#include "lib/format/npy/header.h"
#include "server/store/promise.h"
#include "server/store/transfer.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define PIECE_BYTES (2 * MIB) // a multiple of every element's size

struct NpyUpload {
    Store *store;
    const Limits *limits;
    int64_t length;
    NpyHeader header;
    Transfer transfer;
    Array *array;    // NULL before the header, and not to be used while the transfer is paused
    int64_t written; // elements
    char *piece;     // PIECE_BYTES of input, then room for the converted elements
    int64_t held, awaited; // bytes of the prefix, the header or the piece
};

NpyUpload *npy_upload_new(Store *store, const Limits *limits, int64_t length, Error *error) {
    NpyUpload *upload =
        limits_check_upload(limits, length, error) ? allocate(1, sizeof *upload, error) : NULL;
    char *piece = upload ? allocate_pages(3 * PIECE_BYTES, error) : NULL;
    if (!piece) {
        free(upload);
        return NULL;
    }
    *upload =
        (NpyUpload){store, limits, .length = length, .piece = piece, .awaited = NPY_PREFIX_BYTES};
    return upload;
}

static int64_t data_bytes(const NpyUpload *upload) {
    return shape_count(&upload->header.shape) * upload->header.stored.size;
}

static bool refuse_length(const NpyUpload *upload, const char *sent, Error *error) {
    return FAIL(error, ERROR_MALFORMED_NPY,
                "The .npy header's shape %s needs %" PRId64
                " bytes of data, and %s were sent. Send "
                "the file unchanged, as curl -T does.",
                shape_text(&upload->header.shape).text, data_bytes(upload), sent);
}

static bool take_header(NpyUpload *upload, Error *error) {
    NpyHeader *header = &upload->header;
    if (!npy_header_parse(upload->piece, upload->held, header, error)) {
        return false;
    }
    if (upload->length >= 0 && upload->length != header->length + data_bytes(upload)) {
        ShortText sent = {""};
        text_append(sent.text, sizeof sent.text, "%" PRId64, upload->length - header->length);
        return refuse_length(upload, sent.text, error);
    }
    if (!limits_check_array(upload->limits, header->dtype, &header->shape, error) ||
        !limits_check_upload(upload->limits, header->length + data_bytes(upload), error)) {
        return false;
    }
    const Shape shape = header->fortran_order ? shape_reversed(&header->shape) : header->shape;
    upload->array = store_create_for_upload(upload->store, header->dtype, &shape, error);
    if (upload->array) {
        transfer_begin(&upload->transfer, upload->store, upload->array, true,
                       (double)upload->limits->lag_seconds);
    }
    return upload->array != NULL;
}

static bool take_piece(NpyUpload *upload, Error *error) {
    const StoredType stored = upload->header.stored;
    const Range elements = range_of(upload->written, upload->held / stored.size);
    char *converted = stored_type_is_native(stored) ? upload->piece : upload->piece + PIECE_BYTES;
    upload->written += elements.count;
    return (converted == upload->piece ||
            stored_type_convert(stored, upload->piece, 1, converted, elements.count, error)) &&
           store_write(upload->store, upload->array, elements, converted, error);
}

static bool take_awaited(NpyUpload *upload, Error *error) {
    if (!upload->array && upload->held == NPY_PREFIX_BYTES) {
        return npy_header_length(upload->piece, &upload->awaited, error);
    }
    if (!(upload->array ? take_piece : take_header)(upload, error)) {
        return false;
    }
    upload->held = 0;
    upload->awaited =
        min64(data_bytes(upload) - upload->written * upload->header.stored.size, PIECE_BYTES);
    return true;
}

static bool take_bytes(NpyUpload *upload, const char *bytes, int64_t count, Error *error) {
    while (count > 0) {
        if (upload->awaited == 0) {
            return refuse_length(upload, "more", error);
        }
        const int64_t taken = min64(count, upload->awaited - upload->held);
        memcpy(upload->piece + upload->held, bytes, (size_t)taken);
        upload->held += taken;
        bytes += taken;
        count -= taken;
        if (upload->held == upload->awaited && !take_awaited(upload, error)) {
            return false;
        }
    }
    return true;
}

bool npy_upload_feed(NpyUpload *upload, const char *bytes, int64_t count, Error *error) {
    if ((upload->array && !transfer_resume(&upload->transfer, error)) ||
        !take_bytes(upload, bytes, count, error)) {
        return false;
    }
    if (upload->array) {
        transfer_pause(&upload->transfer, count);
    }
    return true;
}

bool npy_upload_finish(NpyUpload *upload, const char *name, ArrayInfo *info, Error *error) {
    if (!upload->array) {
        return FAIL(error, ERROR_MALFORMED_NPY,
                    "The body ends before a .npy header does. Send a file written by numpy.save.");
    }
    if (!transfer_resume(&upload->transfer, error)) {
        return false;
    }
    if (upload->awaited > 0) {
        return refuse_length(upload, "fewer", error);
    }
    if (upload->header.fortran_order) {
        array_reverse_axes(upload->array);
    }
    if (!publish_unless_promised(upload->store, upload->array, name, error)) {
        return false;
    }
    *info = store_describe(upload->store, upload->array);
    return true;
}

void npy_upload_free(NpyUpload *upload) {
    if (!upload) {
        return;
    }
    transfer_end(&upload->transfer);
    free(upload->piece);
    free(upload);
}

struct NpyDownload {
    Store *store;
    Transfer transfer;
    bool is_fetched; // The last piece has been read, and the transfer has ended.
    Box box;
    Pieces pieces;
    int64_t element_size, length;
    char *piece; // holds the header first, then each piece of the data
    int64_t held, sent;
};

NpyDownload *npy_download_new(Store *store, const Limits *limits, const char *name,
                              const char *select, Error *error) {
    NpyDownload *download = allocate(1, sizeof *download, error);
    if (!download) {
        return NULL;
    }
    download->store = store;
    Array *array = store_find(store, name, error);
    if (array) {
        transfer_begin(&download->transfer, store, array, false, (double)limits->lag_seconds);
    }
    const ArrayInfo info = array ? store_describe(store, array) : (ArrayInfo){0};
    Selection selection;
    if (!array || !array_check_dense(&info, error) ||
        !(selection_parse(select ? select : "", &info.shape, &selection, error) ||
          BLAME(error, "select")) ||
        !(download->piece = allocate_pages(PIECE_BYTES, error))) {
        npy_download_free(download);
        return NULL;
    }
    const Shape shape = selection_shape(&selection);
    const Shape boxed = box_shape(&selection.box);
    download->box = selection.box;
    download->element_size = dtype_size(info.dtype);
    download->pieces = pieces_of(&boxed, PIECE_BYTES / download->element_size);
    download->held = npy_header_write(download->piece, info.dtype, &shape);
    download->length = download->held + shape_count(&shape) * download->element_size;
    transfer_pause(&download->transfer, 0);
    return download;
}

int64_t npy_download_length(const NpyDownload *download) {
    return download->length;
}

int64_t npy_download_read(NpyDownload *download, char *to, int64_t most, Error *error) {
    Pieces *pieces = &download->pieces;
    Array *array = download->is_fetched ? NULL : transfer_resume(&download->transfer, error);
    if (!array && !download->is_fetched) {
        return -1;
    }
    if (array && download->sent == download->held && pieces_next(pieces)) {
        const Box box = box_narrow(&download->box, &pieces->box);
        if (!store_read(download->store, array, &box, download->piece, error)) {
            return -1;
        }
        download->held = pieces->count * download->element_size;
        download->sent = 0;
    }
    const int64_t count = min64(most, download->held - download->sent);
    memcpy(to, download->piece + download->sent, (size_t)count);
    download->sent += count;
    // A client that has every byte may delete the array at once, and expects its memory to be free.
    download->is_fetched = !array || pieces->first + pieces->count == shape_count(&pieces->shape);
    if (download->is_fetched) {
        transfer_end(&download->transfer);
    } else {
        transfer_pause(&download->transfer, count);
    }
    return count;
}

void npy_download_free(NpyDownload *download) {
    if (download) {
        transfer_end(&download->transfer);
        free(download->piece);
        free(download);
    }
}
