// ---- The instruction in plain OpenCL C, for a device that lacks it. All of the group must call it together.
//
// The atom's part states its vendor's layout: `home_in_a(i, k)` and `home_in_b(j, k)` give the lane that holds an
// element, and which of that lane's 16-bit values it is; `element_of_d(lane, r)` gives the (i, j) of a register.

#define EXCHANGED_WORDS (INSTRUCTION_A_WORDS + INSTRUCTION_B_WORDS)

INLINE ushort exchanged_value(const __local uint *words, uint2 home) {
    return words[home.x * EXCHANGED_WORDS + home.y / 2] >> home.y % 2 * 16;
}

INLINE Real product_of(ushort left, ushort right) {
#if IS_INTEGER
    return widen_i8(left) * widen_i8(right) + widen_i8(left >> 8) * widen_i8(right >> 8);
#else
    return widen_multiplied(left) * widen_multiplied(right);
#endif
}

INLINE void instruction(Real *d, const uint *a, const uint *b, __local uint *exchange) {
    const uint item = get_local_id(0);
    const uint lane = item % SUB_GROUP;
    __local uint *own = exchange + item * EXCHANGED_WORDS;
    __local uint *of_sub_group = own - lane * EXCHANGED_WORDS;
    for (uint word = 0; word < INSTRUCTION_A_WORDS; word++) own[word] = a[word];
    for (uint word = 0; word < INSTRUCTION_B_WORDS; word++) own[INSTRUCTION_A_WORDS + word] = b[word];
    barrier(CLK_LOCAL_MEM_FENCE);
    ROLLED for (uint r = 0; r < INSTRUCTION_SUMS; r++) {
        const uint2 element = element_of_d(lane, r);
        ROLLED for (uint k = 0; k < INSTRUCTION_DEPTH; k++)
            d[r] += product_of(exchanged_value(of_sub_group, home_in_a(element.x, k)),
                               exchanged_value(of_sub_group + INSTRUCTION_A_WORDS, home_in_b(element.y, k)));
    }
    barrier(CLK_LOCAL_MEM_FENCE);
}
