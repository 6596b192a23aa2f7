// Writes a test pattern into an operand's buffer: each row is a row of the table, negated or not.

#define EXPAND(name, Bits) \
__kernel void name(__global Bits *buffer, const __global Bits *table, const __global uint *labels, ulong8 layout) { \
    const ulong rows = layout.s0, length = layout.s1, count = layout.s2, offset = layout.s3; \
    const ulong row_step = layout.s4, along_step = layout.s5, stride = layout.s6; \
    for (ulong at = get_global_id(0); at < count * length; at += get_global_size(0)) { \
        const ulong matrix = at / (rows * length), within = at % (rows * length); \
        const ulong row = row_step == 1 ? within % rows : within / length, along = row_step == 1 ? within / rows : within % length; \
        const uint label = labels[matrix * rows + row]; \
        buffer[offset + matrix * stride + row * row_step + along * along_step] = \
            table[label / 2 * length + along] ^ (Bits)(label % 2) << (8 * sizeof(Bits) - 1); \
    } \
}

EXPAND(expand_2, ushort)
EXPAND(expand_4, uint)
EXPAND(expand_8, ulong)
