// ---- The lines of an operand's tile, and the ways to copy them.

#define PRODUCER_ITEMS (32 * PRODUCER_WARPS)

typedef struct {
    const __global uchar *first;
    ulong pitch;
    uint count;
} Lines;

INLINE const __global uchar *line_at(Lines lines, uint line) { return lines.first + line * lines.pitch; }
INLINE bool are_aligned(Lines lines) { return ((size_t)lines.first | lines.pitch) % 16 == 0; }

#if HAS_TMA
// A copy of one line needs no tensor map. A warp asks for one at a time, so the warps take turns at them.
INLINE void request_lines_of_tma(uint to, uint pitch, uint mbarrier, Lines lines, uint bytes, uint item) {
    if (item == 0) expect_bytes(mbarrier, lines.count * bytes);
    ROLLED for (uint line = item % 32 * PRODUCER_WARPS + item / 32; line < lines.count; line += PRODUCER_ITEMS)
        copy_bulk(to + line * pitch, line_at(lines, line), bytes, mbarrier, false);
}
#endif

// For 16-bit lines that do not start on a chunk.
INLINE void copy_misaligned_chunk(__local uchar *to, const __global uchar *from, uint bytes) {
    uint words[4] = {0};
    UNROLL for (uint i = 0; i < 8; i++)
        if (2 * i < bytes) words[i / 2] |= (uint)((const __global ushort *)from)[i] << i % 2 * 16;
    WRITE_RUN(__local, uint, (__local uint *)to, words, 4);
}

// Keeps an mbarrier's phase from ending until this work-item's asynchronous copies have landed.
INLINE void hold_until_copied(uint mbarrier) {
    asm volatile("cp.async.mbarrier.arrive.shared.b64 [%0];" : : "r"(mbarrier) : "memory");
}
