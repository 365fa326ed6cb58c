"""What the hardware can do at best, measured through PyOpenCL on the daemon's device."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyopencl as cl

from tests.bench.timing import median_seconds

STEPS = 20_000

FLOAT_PRODUCTS = """
kernel void work(global float *out, float factor) {
    VECTOR sums[12];
    #pragma unroll
    for (int k = 0; k < 12; k++) sums[k] = get_global_id(0) + k;
    #pragma unroll 8
    for (int step = 0; step < STEPS; step++) {
        #pragma unroll
        for (int k = 0; k < 12; k++) sums[k] = sums[k] * factor + 1.0f;
    }
    #pragma unroll
    for (int k = 1; k < 12; k++) sums[0] += sums[k];
    ((global VECTOR *)out)[get_global_id(0)] = sums[0];
}
"""

MATRIX_PRODUCTS = """
kernel void work(global float *out, float factor) {
    const uint halves = (get_global_id(0) * 2654435761u & 0x83ff83ff) | 0x38003800;
    float sums[12][4] = {{factor}};
    for (int step = 0; step < STEPS; step++) {
        #pragma unroll
        for (int k = 0; k < 12; k++)
            asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, "
                "{%4, %4, %4, %4}, {%4, %4}, {%0, %1, %2, %3};"
                : "+f"(sums[k][0]), "+f"(sums[k][1]), "+f"(sums[k][2]), "+f"(sums[k][3])
                : "r"(halves));
    }
    #pragma unroll
    for (int k = 0; k < 12; k++) out[get_global_id(0)] += sums[k][0];
}
"""


@dataclass
class Limits:
    """Rates a second; 0 where the device has no such part."""

    float_products: float  # multiply-adds
    matrix_products: float
    bus_bytes: float  # from the device to pinned memory

    def seconds(self, size: int, is_half: bool) -> float:
        """The arithmetic of one slice: an update is two products, or twelve on the matrix units."""
        return size**3 * (12 / self.matrix_products if is_half else 2 / self.float_products)


def context_for(name: str) -> Any:
    devices = [d for p in cl.get_platforms() for d in p.get_devices() if d.name.strip() == name]
    return cl.Context(devices[:1])


def product_rate(queue: Any, source: str, lanes: int, per_item: int) -> float:
    group = 256 if queue.device.type & cl.device_type.GPU else 1
    items = queue.device.max_compute_units * (8 * group if group > 1 else 128)
    options = ["-w", f"-DSTEPS={STEPS}", f"-DVECTOR=float{lanes if lanes > 1 else ''}"]
    work = cl.Program(queue.context, source).build(options).work
    out = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, 4 * lanes * items)
    seconds = median_seconds(lambda: work(queue, [items], [group], out, np.float32(0.5)).wait(), 5)
    return float(12 * STEPS * per_item * items / seconds)


def bus_rate(queue: Any) -> float:
    size, flags = 2**28, cl.mem_flags
    source = cl.Buffer(queue.context, flags.READ_WRITE, size)
    cl.enqueue_fill_buffer(queue, source, np.float32(1), 0, size)
    pinned = cl.Buffer(queue.context, flags.READ_WRITE | flags.ALLOC_HOST_PTR, size)
    host, _ = cl.enqueue_map_buffer(queue, pinned, cl.map_flags.WRITE, 0, size, np.uint8)
    return size / median_seconds(lambda: cl.enqueue_copy(queue, host, source), 5)


def measure_limits(device: dict[str, Any]) -> Limits:
    warnings.simplefilter("ignore", cl.CompilerWarning)
    queue = cl.CommandQueue(context_for(device["name"]))
    on_gpu = device["type"] == "gpu"
    lanes = 1 if on_gpu else queue.device.native_vector_width_float
    return Limits(
        product_rate(queue, FLOAT_PRODUCTS, lanes, lanes),
        product_rate(queue, MATRIX_PRODUCTS, 1, 16 * 8 * 16 // 32) if device["matrix_units"] else 0,
        bus_rate(queue) if on_gpu else 0,
    )
