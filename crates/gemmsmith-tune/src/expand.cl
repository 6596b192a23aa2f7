// Fills an operand's buffer with poison, and then writes a test pattern into it: each row is a row of the table, negated
// or not. Both work on real parts, of 2, 4 or 8 bytes.

typedef struct { ulong count, bits; } Fill;
typedef struct { ulong rows, length, count, offset, row_step, along_step, stride, components, lower, upper; } Layout;

#define KERNELS(bytes, Bits) \
KERNEL(GROUP) void poison_##bytes(__global Bits *buffer, Fill fill) { \
    for (ulong at = get_global_id(0); at < fill.count; at += get_global_size(0)) buffer[at] = (Bits)fill.bits; \
} \
KERNEL(GROUP) void expand_##bytes(__global Bits *buffer, const __global Bits *table, const __global uint *labels, Layout layout) { \
    const ulong rows = layout.rows, length = layout.length; \
    for (ulong at = get_global_id(0); at < layout.count * length; at += get_global_size(0)) { \
        const ulong matrix = at / (rows * length), within = at % (rows * length); \
        const ulong row = layout.row_step == 1 ? within % rows : within / length; \
        const ulong along = layout.row_step == 1 ? within / rows : within % length; \
        if ((layout.lower && row < along) || (layout.upper && row > along)) continue; \
        const uint label = labels[matrix * rows + row]; \
        const ulong to = layout.offset + matrix * layout.stride + row * layout.row_step + along * layout.along_step; \
        for (uint part = 0; part < layout.components; part++) \
            buffer[to * layout.components + part] = \
                table[(label / 2 * length + along) * layout.components + part] ^ (Bits)(label % 2) << (8 * bytes - 1); \
    } \
}

KERNELS(2, ushort)
KERNELS(4, uint)
KERNELS(8, ulong)
