// ---- What a scaled row loses to the short range of f16. A normal f16 is rounded just as TF32 is. A smaller value has a
// larger error, and packing adds those errors up for each row. It counts in whole units, so that the order does not matter.

#define LEAST_NORMAL_F16 0x1p-14f
#define LOSS_UNIT 0x1p-32f

// The errors of an octet that has not been scaled yet.
INLINE uint loss_of(const float stored[8], float scale) {
    uint units = 0;
    UNROLL for (uint i = 0; i < 8; i++) {
        const float value = scaled(stored[i], scale);
        const float error = fabs(value - widen_f16(narrow_f16(value)));
        // Rounding up also counts a value that the scaling itself has turned into 0.
        if (stored[i] != 0 && fabs(value) < LEAST_NORMAL_F16) units += (uint)(error * (1 / LOSS_UNIT)) + 1;
    }
    return units;
}

// A row's scale, which is negative if the epilogue must take care with the row's sums. It must if the row has a deep
// value, and also if undoing the scale could overflow, or underflow before the other scale is undone.
INLINE float marked_scale(Extremes extremes) {
    const float scale = scale_of(extremes);
    return scale > 0x1p32f || (scale > 0 && scale < 0x1p-80f) ? -scale : scale;
}
