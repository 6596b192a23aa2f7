// ---- Weights in blocks, unpacked in pairs for NVIDIA's matrix units. Of each run of 16, a lane has two neighbours, and the
// two that are eight further on.

#define BOTH_HALVES 0x10001u

INLINE uint rounded_pair(float low, float high) {
    uint both;
#if MULTIPLIES_BF16
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(both) : "f"(high), "f"(low));
#else
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(both) : "f"(high), "f"(low));
#endif
    return both;
}

// (word & mask) ^ flips. With two constants, the compiler would take two instructions.
INLINE uint masked_and_flipped(uint word, uint mask, uint flips) {
    asm("lop3.b32 %0, %0, %1, %2, 0x6a;" : "+r"(word) : "r"(mask), "r"(flips));
    return word;
}

// One byte for each of the lane's four weights, from `at` on. The first pair gets the low byte of each half of the word.
INLINE uint fetch_four(const __local WeightBlock *block, uint at) {
    const uint first = SHORT_AT(__local, block, at);
    const uint second = SHORT_AT(__local, block, at + 8);
    uint four;
    asm("prmt.b32 %0, %1, %2, 0x5140;" : "=r"(four) : "r"(first), "r"(second));
    return four;
}

// The levels of a pair as f16, whose bits are at a position in each half of a word. It is `level_at`, for both at once.
INLINE uint levels_at(uint word, uint position) {
#ifdef LEVEL_AS_F16
    uint levels = LEVEL_AS_F16(word >> position, BOTH_HALVES);
    asm("mul.rn.f16x2 %0, %0, %1;" : "+r"(levels) : "r"(narrow_f16(LEVEL_FACTOR) * BOTH_HALVES));
#else
    const uint power = (15 + 10 - position) << 10;
    const uint mask = MASK_OF(LEVEL_BITS) << position;
    uint levels = masked_and_flipped(word, mask * BOTH_HALVES, (power | LEVEL_FLIP << position) * BOTH_HALVES);
    asm("sub.rn.f16x2 %0, %0, %1;" : "+r"(levels) : "r"((power | LEVEL_BIAS << position) * BOTH_HALVES));
#endif
    return levels;
}

// The weights of that pair, each rounded once to the units' type.
INLINE uint weights_at(uint word, uint position, BlockScales scales, uint run) {
    uint weights;
#if !MULTIPLIES_BF16 && !HAS_OWN_SCALES && !HAS_OFFSET
    uint scale;
    asm("prmt.b32 %0, %1, 0, 0x1010;" : "=r"(scale) : "r"(scales));
    asm("mul.rn.f16x2 %0, %1, %2;" : "=r"(weights) : "r"(levels_at(word, position)), "r"(scale));
#else
    // These scales would be rounded in the units' type. With an offset, an f16 FMA could round otherwise than packing does.
    const uint levels = levels_at(word, position);
    weights = rounded_pair(WEIGHT_OF(widen_f16(levels), scales, run), WEIGHT_OF(widen_f16(levels >> 16), scales, run));
#endif
    return weights;
}

// The levels of that pair in the units' type, in which they are exact.
INLINE uint multiplied_levels_at(uint word, uint position) {
#if !MULTIPLIES_BF16
    return levels_at(word, position);
#elif LEVEL_BITS < 8 && !defined LEVEL_AS_F16
    // A bf16 has seven bits of fraction, and older GPUs have no subtraction for it.
    const uint power = (127 + 7) << 7;
    uint levels = masked_and_flipped(word >> position, MASK_OF(LEVEL_BITS) * BOTH_HALVES, power * BOTH_HALVES);
    asm("fma.rn.bf16x2 %0, %0, %1, %2;"
        : "+r"(levels)
        : "r"(rounded_pair(1, 1)), "r"(rounded_pair(-128 - LEVEL_BIAS, -128 - LEVEL_BIAS)));
    return levels;
#else
    const uint levels = levels_at(word, position);
    return rounded_pair(widen_f16(levels), widen_f16(levels >> 16));
#endif
}

// Where the bits of `fetch_levels` lie in their bytes.
#define LEVEL_POSITION(run) (HIGH_BITS ? 0 : LOW_SHIFT(run))

// The bits of a lane's four levels, in the run of 16 weights that starts at place `run` of a block.
INLINE uint fetch_levels(const __local WeightBlock *block, uint run, uint lane) {
    const uint within = lane % 4 * 2;
    const uint low = fetch_four(block, LOW_AT(run) + within);
#if HIGH_BITS_ARE_PACKED
    // The product leaves bits 0 and 8 where they are, and brings bits 1 and 9 to the bottom of the other two bytes.
    return joined_bits(low, (SHORT_AT(__local, block, HIGH_AT(run)) >> within & 0x0303) * 0x8001, run);
#elif HIGH_BITS
    return joined_bits(low, fetch_four(block, HIGH_AT(run) + within) >> HIGH_SHIFT(run), run);
#else
    return low;
#endif
}

// A lane's two pairs of weights in that run.
INLINE uint2 unpack_weights(const __local WeightBlock *block, uint run, uint lane) {
    const BlockScales scales = FETCH_SCALES(__local, block, run);
    const uint bits = fetch_levels(block, run, lane);
    return pair(weights_at(bits, LEVEL_POSITION(run), scales, run),
                weights_at(bits >> 8, LEVEL_POSITION(run), scales, run));
}

// Their levels alone.
INLINE uint2 unpack_levels(const __local WeightBlock *block, uint run, uint lane) {
    const uint bits = fetch_levels(block, run, lane);
    return pair(multiplied_levels_at(bits, LEVEL_POSITION(run)), multiplied_levels_at(bits >> 8, LEVEL_POSITION(run)));
}
