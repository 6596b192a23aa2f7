// ---- Weights in blocks, unpacked in pairs for NVIDIA's matrix units.

// The weights at an even p and the next, each rounded once to the units' type.
INLINE uint unpack_pair(const __local WeightBlock *block, uint p) {
    const uint bytes = pair_in(block, p);
    const uint position = FIELD_POSITION(p);
    uint weights;
#if MULTIPLIES_BF16
    const uint fields = bytes ^ FIELD_FLIP * 0x101;
    const float scale = widen_f16(block->scale);
    const float low = scale * field_of(fields, position, FIELD_BITS, FIELD_BIAS);
    const float high = scale * field_of(fields, position + 8, FIELD_BITS, FIELD_BIAS);
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(weights) : "f"(high), "f"(low));
#else
    // As in field_of, for both halves of a word at once. The table of lop3 is that of (a & b) ^ c.
    const uint power = (15 + 10 - position) << 10;
    const uint mask = ((1 << FIELD_BITS) - 1) << position;
    const uint both = 0x10001;
    asm("prmt.b32 %0, %1, 0, 0x4140;" : "=r"(weights) : "r"(bytes));
    asm("lop3.b32 %0, %0, %1, %2, 0x6a;" : "+r"(weights) : "r"(mask * both), "r"((power | FIELD_FLIP) * both));
    asm("sub.rn.f16x2 %0, %0, %1;" : "+r"(weights) : "r"((power | FIELD_BIAS << position) * both));
    asm("{\n.reg .b32 scales;\n"
        "mov.b32 scales, {%1, %1};\n"
        "mul.rn.f16x2 %0, %0, scales;\n}"
        : "+r"(weights)
        : "h"(block->scale));
#endif
    return weights;
}
