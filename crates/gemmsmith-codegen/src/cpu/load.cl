// Loads of one operand, conjugated if it is.
INLINE Accumulator side_load(const __global side_Stored *from) {
    return conjugate_if(SIDE_CONJUGATED, side_widen(*from));
}

// As many of `count` elements as fit, and then zeros.
INLINE Vector side_load_some(const __global side_Stored *from, long count) {
    if (count >= WIDTH) return conjugate_all_if(SIDE_CONJUGATED, JOIN(load_, side_widen)(from));
    Lanes some = {0};
    for (long i = 0; i < count; i++) some.lanes[i] = side_load(from + i);
    return some.whole;
}

#define side_load_along(line, p, count) side_load_some((line) + (p), count)
