// ---- target = alpha * source + beta * target. Memory holds real parts, of which a complex element has two.

typedef struct {
    ulong size, source_stride, target_stride;
} Dimension;

typedef struct {
    ulong rank, chunks, source_start, target_start;
    ulong alpha, alpha_imaginary, beta, beta_imaginary;  // as bits
    Dimension dimensions[MOST_DIMENSIONS];  // the innermost first
} Job;

#if IS_DOUBLE && TARGET_IS_SHORT
// 16-bit values are rounded from f32. If that is inexact, its last bit is set, so that no value looks like a tie that is
// none. The two roundings then give what one would.
INLINE float prepare_rounding(double value) {
    const float nearest = (float)value;
    if (nearest == value || value != value) return nearest;
    const uint towards_zero = as_uint(nearest) - (fabs((double)nearest) > fabs(value) ? 1 : 0);
    return as_float(towards_zero | 1);
}
#else
#define prepare_rounding unchanged
#endif

// Only a real source is ever scaled. A part of a factor that is 0 is left out, so that Inf makes no NaN of another part.
INLINE void convert_element(const __global source_Stored *from, __global target_Stored *to, const Real alpha[2],
                            const Real beta[2]) {
    Real real = source_widen(from[0]);
    Real imaginary = SOURCE_IS_COMPLEX ? source_widen(from[1]) : 0;
    if (alpha[1] != 0) imaginary = alpha[1] * real;
    if (alpha[0] != 1) real = alpha[0] != 0 ? alpha[0] * real : 0;
    if (beta[0] != 0 || beta[1] != 0) {
        const Real old = target_widen(to[0]);
        const Real old_imaginary = TARGET_IS_COMPLEX ? target_widen(to[1]) : 0;
        real += beta[0] * old;
        imaginary += beta[0] * old_imaginary;
        if (beta[1] != 0) {
            real -= beta[1] * old_imaginary;
            imaginary += beta[1] * old;
        }
    }
    to[0] = target_narrow(prepare_rounding(real));
    if (TARGET_IS_COMPLEX) to[1] = target_narrow(imaginary);
}

// A group takes a chunk of one line at a time, so that it divides once for many elements.
KERNEL(GROUP) void convert(const __global source_Stored *source, __global target_Stored *target, Job job) {
    const Real alpha[2] = {REAL_FROM_BITS(job.alpha), REAL_FROM_BITS(job.alpha_imaginary)};
    const Real beta[2] = {REAL_FROM_BITS(job.beta), REAL_FROM_BITS(job.beta_imaginary)};
    const Dimension line = job.dimensions[0];
    const ulong chunks_in_line = DIVIDE_UP(line.size, CHUNK);
    for (ulong chunk = get_group_id(0); chunk < job.chunks; chunk += get_num_groups(0)) {
        ulong from = job.source_start;
        ulong to = job.target_start;
        ulong rest = chunk / chunks_in_line;
        for (uint outer = 1; outer < job.rank; outer++) {
            const Dimension dimension = job.dimensions[outer];
            from += rest % dimension.size * dimension.source_stride;
            to += rest % dimension.size * dimension.target_stride;
            rest /= dimension.size;
        }
        const ulong first = chunk % chunks_in_line * CHUNK;
        const ulong end = LESSER(first + CHUNK, line.size);
        const ulong row = LOWER_ONLY || UPPER_ONLY ? chunk / chunks_in_line % job.dimensions[1].size : 0;
        for (ulong at = first + get_local_id(0); at < end; at += GROUP)
            if ((!LOWER_ONLY || at <= row) && (!UPPER_ONLY || at >= row))
                convert_element(source + (from + at * line.source_stride) * (1 + SOURCE_IS_COMPLEX),
                                target + (to + at * line.target_stride) * (1 + TARGET_IS_COMPLEX), alpha, beta);
    }
}
