// Fills an operand's buffer with poison, and then writes a test pattern into it: each row is the row of the table that
// its label names. Both move words of 1, 2, 4 or 8 bytes, of which an element or a block has one or more.

typedef struct {
    ulong count, bits;
} Fill;
typedef struct {
    ulong rows, length, count, offset, row_step, along_step, stride, words, lower, upper;
} Layout;

#define KERNELS(bytes, Word) \
    KERNEL(GROUP) void poison_##bytes(__global Word *buffer, Fill fill) { \
        for (ulong at = get_global_id(0); at < fill.count; at += get_global_size(0)) buffer[at] = (Word)fill.bits; \
    } \
    KERNEL(GROUP) \
    void expand_##bytes(__global Word *buffer, const __global Word *table, const __global uint *labels, \
                        Layout layout) { \
        const ulong rows = layout.rows, length = layout.length; \
        for (ulong at = get_global_id(0); at < layout.count * length; at += get_global_size(0)) { \
            const ulong matrix = at / (rows * length), within = at % (rows * length); \
            const ulong row = layout.row_step == 1 ? within % rows : within / length; \
            const ulong along = layout.row_step == 1 ? within / rows : within % length; \
            if ((layout.lower && row < along) || (layout.upper && row > along)) continue; \
            const ulong from = labels[matrix * rows + row] * length + along; \
            const ulong to = \
                layout.offset + matrix * layout.stride + row * layout.row_step + along * layout.along_step; \
            for (uint word = 0; word < layout.words; word++) \
                buffer[to * layout.words + word] = table[from * layout.words + word]; \
        } \
    }

KERNELS(1, uchar)
KERNELS(2, ushort)
KERNELS(4, uint)
KERNELS(8, ulong)
