// ---- What a scaled row loses to the short range of f16. A normal f16 is rounded just as TF32 is. A smaller value has a
// larger error, and packing adds those errors up for each row. It counts in whole units, so that the order does not matter.

#define LEAST_NORMAL_F16 0x1p-14f
#define LOSS_UNIT 0x1p-32f

// Adds the errors of an octet, which has not been scaled yet, to its row's loss.
INLINE void add_loss(__global uint *loss, const float stored[8], float scale) {
    const bool has_deep_values = scale < 0;
    if (!has_deep_values) return;
    uint units = 0;
    UNROLL for (uint i = 0; i < 8; i++) {
        const float value = scaled(stored[i], scale);
        const float error = fabs(value - widen_f16(narrow_f16(value)));
        // Rounding up also counts a value that the scaling itself has turned into 0.
        if (stored[i] != 0 && fabs(value) < LEAST_NORMAL_F16) units += (uint)(error * (1 / LOSS_UNIT)) + 1;
    }
    if (units > 0) atomic_add(loss, units);
}
