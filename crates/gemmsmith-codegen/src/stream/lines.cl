// ---- The lines of an operand's tile, and the ways to copy them.

#define PRODUCER_ITEMS (32 * PRODUCER_WARPS)
// The values of k that one consumer takes of each step.
#define WARP_DEPTH (DEPTH / DEPTH_WARPS)

typedef struct {
    const __global uchar *first;
    ulong pitch;
    uint count;
    const __global uchar *end;  // of the whole matrix
} Lines;

INLINE const __global uchar *line_at(Lines lines, uint line) { return lines.first + line * lines.pitch; }
INLINE bool are_aligned(Lines lines) { return ((size_t)lines.first | lines.pitch) % 16 == 0; }

#if HAS_TMA
INLINE const __global uchar *chunk_of(const __global uchar *place) { return place - (size_t)place % 16; }

// Picks one lane of the warp. Unlike a test of the lane's number, it lets the assembler keep a loop's addresses in the uniform
// registers, from which TMA takes them. A line then costs a few instructions, and not a hundred cycles.
INLINE bool is_elected(void) {
    uint elected;
    asm volatile("{\n.reg .pred own;\nelect.sync _|own, 0xffffffff;\nselp.u32 %0, 1, 0, own;\n}" : "=r"(elected));
    return elected;
}

// Asks for `bytes` of each line, from the chunk in which it starts. A copy of one line needs no tensor map. The producer's warps
// take turns at the lines.
INLINE void request_lines_of_tma(uint to, uint pitch, uint mbarrier, Lines lines, uint bytes, uint warp) {
    if (!is_elected()) return;
    if (warp == 0) expect_bytes(mbarrier, lines.count * bytes);
    const __global uchar *from = line_at(lines, warp);
    UNROLL_BY_4 for (uint line = warp; line < lines.count; line += PRODUCER_WARPS, from += PRODUCER_WARPS * lines.pitch)
        copy_bulk(to + line * pitch, chunk_of(from), bytes, mbarrier, false);
}

// Starts the first `bytes` of each line on their way to the L2 cache. All of the group calls this.
INLINE void prefetch_lines(Lines lines, uint bytes, uint warp) {
    const uint whole_chunks = bytes / 16 * 16;
    if (!is_elected() || whole_chunks == 0) return;
    ROLLED for (uint line = warp; line < lines.count; line += GROUP / 32)
        asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;"
                     :
                     : "l"(chunk_of(line_at(lines, line))), "r"(whole_chunks));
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
