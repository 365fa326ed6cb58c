// The bytes of a file that HDF5 has open, for the structures that it reads without checking them.
#pragma once

#include <hdf5.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int descriptor;
    int64_t base; // the offset in the file at which addresses start
    int address_bytes, length_bytes;
} Hdf5Raw;

// Describes the file that holds an object or an attribute.
bool hdf5_raw_of(hid_t holder, Hdf5Raw *raw);
// The address of an object's header, which is unique within its file. Negative if unknown.
int64_t hdf5_address_of(hid_t object);
bool hdf5_raw_read(const Hdf5Raw *raw, int64_t address, void *to, int64_t bytes);
// A stored number, capped above the size of any file, so that sums of a few cannot overflow.
int64_t hdf5_raw_number(const uint8_t *bytes, int count);

// header.c
// Whether each attribute fits its message, and chunks hold elements of the dataset's type.
bool hdf5_header_is_sound(hid_t object);

// text.c
// Each reads one string. A value that is missing, damaged or not a string reads as empty.
// For an attribute, the object must have passed hdf5_header_is_sound, as a Reader's dataset has.
void hdf5_text_attribute(hid_t object, const char *name, char *text, size_t size);
void hdf5_text_dataset(hid_t dataset, char *text, size_t size);
