// ---- What the loaders of both operands share.

// A work-item's place in an operand.
typedef struct {
    const __global uchar *from;  // its first chunk of the next step
    Index leading;
    uint to;         // where that chunk lies in the operand's part of a stage
    int ahead;       // the bytes from the start of the step to that chunk
    int lines;       // those that exist, from its first on
    bool by_chunks;  // whether they are aligned
} Reader;

// For 16-bit lines that do not start on a chunk.
INLINE void copy_misaligned_chunk(__local uchar *to, const __global uchar *from, uint bytes) {
    uint words[4] = {0};
    UNROLL for (uint i = 0; i < 8; i++)
        if (2 * i < bytes) words[i / 2] |= (uint)((const __global ushort *)from)[i] << i % 2 * 16;
    WRITE_RUN(__local, uint, (__local uint *)to, words, 4);
}
