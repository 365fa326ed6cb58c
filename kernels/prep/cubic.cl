// Catmull and Rom's weights for the samples at -1, 0, 1 and 2.
inline float4 cubic_weights(float t) {
    return (float4)(((2 - t) * t - 1) * t, (3 * t - 5) * t * t + 2, ((4 - 3 * t) * t + 1) * t,
                    (t - 1) * t * t) /
           2;
}
