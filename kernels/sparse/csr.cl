// A CSR matrix in one buffer; mirrors lib/sparse/csr.h. The host has checked every index.

typedef struct {
    int rows, columns, count;
    global int *indptr, *indices;
    global float *data;
} Csr;

// `shape` is the rows, the columns and the count of stored elements; see ARG_CSR.
inline Csr csr_in(global int *buffer, int4 shape) {
    global int *indices = buffer + (shape.x + 64L) / 64 * 64;
    Csr csr = {shape.x, shape.y, shape.z,
               buffer,  indices, (global float *)(indices + (shape.z + 63L) / 64 * 64)};
    return csr;
}

inline int row_of(Csr csr, int position) {
    int low = 0;
    for (int high = csr.rows - 1; low < high;) {
        const int middle = low + (high - low) / 2;
        if (csr.indptr[middle + 1] <= position) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}
