// Reading a box from an array that is stored in tiles, such as HDF5's chunks and TIFF's strips.
#pragma once

#include "lib/array/shape.h"
#include "lib/array/stored_type.h"

typedef struct {
    Shape tile;
    StoredType stored;
    Box box;     // with positive steps
    void *dense; // where the box goes, in C order and in the array's type
} Tiling;

typedef struct {
    Shape origin; // the tile's first index along each axis of the array
    Box within;   // the elements of the tile that are wanted
    Box place;    // where those elements go, counted within the box
} Tile;

// Counts the tiles that hold part of the box.
int64_t tiles_count(const Tiling *tiling);
Tile tile_at(const Tiling *tiling, int64_t index);
// Where the whole tile, as stored, belongs in `dense`; NULL if it must be cut, spread or converted.
void *tile_target(const Tiling *tiling, const Tile *tile);
// `elements` is the whole tile, as stored, and may already be at tile_target.
bool tile_copy_out(const Tiling *tiling, const Tile *tile, const void *elements, Error *error);

// Gives `count` of the tile's elements as stored, from number `first` on; NULL on failure. If
// `target` is not NULL, writing the elements there saves a copy.
typedef const void *(*LineSource)(void *context, int64_t first, int64_t count, void *target,
                                  Error *error);
// Asks for the wanted part of each line, in order.
bool tile_copy_lines(const Tiling *tiling, const Tile *tile, LineSource source, void *context,
                     Error *error);
