// ---- Planes: a step of an operand in the matrix units' format, laid out as [chunk][row][16 bytes along k].
// The units multiply real numbers: a complex value of k counts as two. Two bytes move as one 16-bit value.
// f32 is split into three bf16 parts or two f16 parts, of four chunks each, or rounded to TF32 or f16.

#define IS_OF_F32 (SPLIT || HALVES || TF32 || SCALED_TF32)
#define PARTS (SPLIT ? 3 : HALVES ? 2 : 1)
#define PART_CHUNKS (PARTS > 1 ? 4 : 8)
#define CHUNKS (PARTS * PART_CHUNKS)
// Eight values of k, an octet, give this many chunks.
#define OCTET_CHUNKS (TF32 ? 2 : PARTS)
#define OCTET_ELEMENTS (IS_BYTES ? 16 : 8 / COMPONENTS)
#define OCTETS (DEPTH / OCTET_ELEMENTS)
// The parts of operand 0 lie from the largest to the smallest, and those of operand 1 the other way. An instruction that
// pairs large with small and small with large then finds its second chunk after its first, in both.
#define PART_START(side, part) (((side) == 0 ? (part) : PARTS - 1 - (part)) * PART_CHUNKS)
#define CHUNK_OF(side, octet, i) (PARTS > 1 ? PART_START(side, i) + (octet) : (octet) * OCTET_CHUNKS + (i))

// What is converted to the units' format.
#if IS_SHORT
#define Multiplied ushort
#else
#define Multiplied Real
#endif

// Which operands are conjugated.
typedef struct {
    bool of_a, of_b;
} Conjugates;

INLINE Conjugates conjugates_of(Sizes sizes) {
    const Conjugates conjugates = {sizes.a_conjugated != 0, sizes.b_conjugated != 0};
    return conjugates;
}

#if COMPONENTS == 2
// One operand has (re, im) along k, as it is stored. A value of the other unfolds into (re, -im), which gives the real
// parts of the sums, and (im, re), which gives their imaginary parts. That is Van Zee's 1m method. Both operands'
// conjugations are signs here too.
INLINE Accumulator unfold(Conjugates conjugates, Accumulator stored, bool of_wide, bool for_imaginary) {
    const Accumulator value = conjugate_if(of_wide ? conjugates.of_a : conjugates.of_b, stored);
    const Accumulator unfolded = for_imaginary ? complex_of(value.y, value.x) : complex_of(value.x, -value.y);
    return conjugate_if(of_wide ? conjugates.of_b : conjugates.of_a, unfolded);
}
#endif

#if SPLIT
// Takes the leading bf16 part off two values, and returns those parts as a pair.
INLINE uint peel(float *low, float *high) {
    uint parts;
#if COMPUTE_CAPABILITY
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(parts) : "f"(*high), "f"(*low));
#else
    parts = (as_uint(*low) + 0x8000) >> 16 | ((as_uint(*high) + 0x8000) & 0xffff0000);
#endif
    *low -= as_float(parts << 16);
    *high -= as_float(parts & 0xffff0000);
    return parts;
}

// Values are lifted before they are split, and sums are lowered again. Every f32 is then a multiple of the smallest
// normal bf16, so no part underflows, however tiny the value. What overflows instead makes its sums Inf or NaN.
#define LIFT 0x1p23f
#define LOWERING (1 / (LIFT * LIFT))

INLINE void convert_octet(uint words[OCTET_CHUNKS][4], const Multiplied values[8]) {
    UNROLL for (uint i = 0; i < 4; i++) {
        float low = LIFT * values[2 * i];
        float high = LIFT * values[2 * i + 1];
        UNROLL for (uint part = 0; part < PARTS; part++) words[part][i] = peel(&low, &high);
    }
}
#elif HALVES || SCALED_TF32
// Values that share a scale are divided by a power of two that leaves the largest of them with this exponent, just
// under f16's limit. Those that are DEEP below it may then lose bits, or all of them.
#define TOP_EXPONENT 14
#define DEEP 0x1p-26f

// The least magnitude among some values, apart from zeros, is the least of these keys.
INLINE uint key_of(float value) { return 2 * as_uint(value) - 1; }
INLINE bool has_deep_value(float largest, uint least_key) { return least_key < 2 * as_uint(DEEP * largest); }

INLINE float reciprocal_of_power(float power) { return as_float((254u << 23) - as_uint(power)); }

INLINE uint pair_of_f16(float low, float high) {
#if COMPUTE_CAPABILITY
    uint both;
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(both) : "f"(high), "f"(low));
    return both;
#else
    return narrow_f16(low) | (uint)narrow_f16(high) << 16;
#endif
}

// The values have been scaled.
INLINE void convert_octet(uint words[OCTET_CHUNKS][4], const Multiplied values[8]) {
    UNROLL for (uint i = 0; i < 4; i++) {
        const float low = values[2 * i];
        const float high = values[2 * i + 1];
        words[0][i] = pair_of_f16(low, high);
#if HALVES
        words[1][i] = pair_of_f16(low - widen_f16(words[0][i]), high - widen_f16(words[0][i] >> 16));
#endif
    }
}
#elif TF32
// Ties go to even, as they do when TMA rounds, so that a value has the same bits in either operand.
INLINE uint round_to_tf32(float value) {
#if COMPUTE_CAPABILITY >= 90
    uint rounded;
    asm("cvt.rn.tf32.f32 %0, %1;" : "=r"(rounded) : "f"(value));
    return rounded;
#else
    // The units truncate, so it is enough to add what carries.
    const uint bits = as_uint(value);
    return bits + (fabs(value) < INFINITY ? 0xfff + (bits >> 13 & 1) : 0);
#endif
}

// The order of k is free: even values go first, as fragments want them.
INLINE void convert_octet(uint words[OCTET_CHUNKS][4], const Multiplied values[8]) {
    UNROLL for (uint i = 0; i < 8; i++) words[i % 2][i / 2] = round_to_tf32(values[i]);
}
#elif !IS_DOUBLE
INLINE void convert_octet(uint words[OCTET_CHUNKS][4], const Multiplied values[8]) {
    UNROLL for (uint i = 0; i < 4; i++) words[0][i] = values[2 * i] | (uint)values[2 * i + 1] << 16;
}
#endif
