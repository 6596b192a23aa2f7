// ---- Chunks of 16 bytes on their way to NVIDIA's matrix units: from global to local memory, and on to registers.

// Asynchronous copies by one work-item. Past `bytes`, they write zeros and read nothing.
INLINE void copy_chunk(uint to, const __global void *from) {
    asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16;" : : "r"(to), "l"(from) : "memory");
}

INLINE void copy_part_of_chunk(uint to, const __global void *from, uint bytes) {
    asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;"
                 :
                 : "r"(to), "l"(from), "r"(bytes)
                 : "memory");
}

// Copies move aligned chunks, and most blocks of weights are less aligned than that. So a line of blocks is copied with all
// of the chunks that it touches, and starts this far into the first: its skew.
#define LARGEST_SKEW (16 - LESSER(LOWEST_BIT(BLOCK_BYTES), 16))
#define SKEW_OF(address) ((uint)(size_t)(address) & LARGEST_SKEW)
// A lane's rows are eight apart, which gives them one skew unless a block has an odd size.
#define ROWS_DIFFER_IN_SKEW (BLOCK_BYTES % 2)

// Copies the chunk that lies `at` bytes into such a copy, with zeros past the line's `length` bytes. A line that does not
// exist gets only zeros.
INLINE void copy_chunk_of_line(uint to, const __global uchar *line, int skew, int at, int length, bool exists) {
    const int from = at - skew;
    copy_part_of_chunk(to, line + from, exists ? clamp(length - from, 0, 16) : 0);
}

// Four 8 x 8 matrices of 16-bit values. Lanes 8i to 8i + 7 give the lines of matrix i.
INLINE void load_matrices(uint *words, uint line, bool transposed) {
    if (transposed) {
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                     : "r"(line)
                     : "memory");
    } else {
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                     : "r"(line)
                     : "memory");
    }
}
