// ---- Weights in blocks. Their pointers, leading dimension and stride count blocks.
//
// A weight is `scale * level + offset`, and its level is a small integer. The format's part, above, says where those lie
// for the weight at place `p` of a block. What it leaves out is 0, unless this says otherwise.
//     LOW_BITS                   the low bits of a level: 4 unless it says 8
//     LOW_AT(p), LOW_SHIFT(p)    their byte, and their place in it. The next weights of a run of 16 have the next bytes.
//     HIGH_BITS                  any further bits
//     HIGH_AT(p), HIGH_SHIFT(p)  the same for those
//     HIGH_BITS_ARE_PACKED       whether a run of 16 has them in one ushort instead
//     LEVEL_FLIP, LEVEL_BIAS     the bits to flip in the two together, and what is then to be subtracted
//     LEVEL_AS_F16(bits, lanes)  or else, the level over LEVEL_FACTOR as the bits of an f16; `lanes` has a 1 for each of them
//     GROUP_LENGTH               the weights that share a scale: 32 unless it says 16
//     HAS_OFFSET                 whether there is an offset
//     HAS_OWN_SCALES             whether it gives the next three; if not, the block starts with an f16 scale and any offset
//     BlockScales                the bits from which a weight's scale and offset are made
//     FETCH_SCALES               loads them from a block in an address space
//     scale_at, offset_at        make them. The product of a scale and a level must be exact in f32.
// A block whose bytes are all 0 must have weights of 0.

typedef struct __attribute__((aligned(LOWEST_BIT(BLOCK_BYTES)))) {
    uchar bytes[BLOCK_BYTES];
} WeightBlock;

#define BLOCK_LENGTH GREATER(A_BLOCK_LENGTH, B_BLOCK_LENGTH)
#define BYTE_AT(space, block, at) (((const space uchar *)(block))[at])
#if BLOCK_BYTES % 2 == 0
#define SHORT_AT(space, block, at) (*(const space ushort *)&BYTE_AT(space, block, at))
#else
#define SHORT_AT(space, block, at) (BYTE_AT(space, block, at) | BYTE_AT(space, block, (at) + 1) << 8)
#endif

#ifndef LOW_BITS
#define LOW_BITS 4
#endif
#ifndef GROUP_LENGTH
#define GROUP_LENGTH 32
#endif
#ifndef HIGH_BITS
#define HIGH_BITS 0
#endif
#ifndef LEVEL_FLIP
#define LEVEL_FLIP 0
#endif
#ifndef LEVEL_BIAS
#define LEVEL_BIAS 0
#endif
#define LEVEL_BITS (LOW_BITS + HIGH_BITS)
#define MASK_OF(bits) ((1 << (bits)) - 1)
#define EACH_BYTE 0x01010101u

#if !HAS_OWN_SCALES
#define BlockScales uint
#if HAS_OFFSET
#define FETCH_SCALES(space, block, p) (*(const space uint *)(block))
#else
#define FETCH_SCALES(space, block, p) SHORT_AT(space, block, 0)
#endif
INLINE float scale_at(BlockScales scales, uint p) { return widen_scale(scales); }
INLINE float offset_at(BlockScales scales, uint p) { return widen_scale(scales >> 16); }
#endif

// The product is exact, so a weight is rounded once whether or not the compiler fuses this.
#if HAS_OFFSET
#define WEIGHT_OF(levels, scales, p) ((levels) * scale_at(scales, p) + offset_at(scales, p))
#else
#define WEIGHT_OF(levels, scales, p) ((levels) * scale_at(scales, p))
#endif

// The bits of the levels of four weights, one in each byte. `high` has their high bits at the bottom of its bytes.
INLINE uint joined_bits(uint low, uint high, uint p) {
    const uint low_mask = MASK_OF(LOW_BITS) * EACH_BYTE;
    return (low >> LOW_SHIFT(p) & low_mask) | (high << LOW_BITS & MASK_OF(HIGH_BITS) * EACH_BYTE << LOW_BITS);
}

// The level whose bits are at a position in the low half of a word. Set in the fraction of a power of two, they need no
// shift and no slow conversion.
INLINE float level_at(uint word, uint position) {
#ifdef LEVEL_AS_F16
    return LEVEL_FACTOR * widen_f16(LEVEL_AS_F16(word >> position, 1));
#else
    const uint power = (127 + 23 - position) << 23;
    const uint bits = word & MASK_OF(LEVEL_BITS) << position;
    return as_float(bits ^ (power | LEVEL_FLIP << position)) - (as_float(power) + LEVEL_BIAS);
#endif
}
