// ---- target = source + beta * target. Memory holds real parts, of which a complex element has two.

typedef struct {
    ulong size, source_stride, target_stride;
} Dimension;

typedef struct {
    ulong rank, chunks, source_start, target_start;
    ulong beta, beta_imaginary;  // as bits
    Dimension dimensions[MOST_DIMENSIONS];  // the innermost first
} Job;

INLINE void convert_element(const __global source_Stored *from, __global target_Stored *to, Real beta,
                            Real beta_imaginary) {
    Real real = source_widen(from[0]), imaginary = SOURCE_IS_COMPLEX ? source_widen(from[1]) : 0;
    if (beta != 0 || beta_imaginary != 0) {
        const Real old = target_widen(to[0]), old_imaginary = TARGET_IS_COMPLEX ? target_widen(to[1]) : 0;
        real += beta * old, imaginary += beta * old_imaginary;
        // A real factor scales each part by itself, so that Inf in one of them makes no NaN of the other.
        if (beta_imaginary != 0) real -= beta_imaginary * old_imaginary, imaginary += beta_imaginary * old;
    }
    to[0] = target_narrow(real);
    if (TARGET_IS_COMPLEX) to[1] = target_narrow(imaginary);
}

// A group takes a chunk of one line at a time, so that it divides once for many elements.
KERNEL(GROUP) void convert(const __global source_Stored *source, __global target_Stored *target, Job job) {
    const Dimension line = job.dimensions[0];
    const ulong chunks_in_line = DIVIDE_UP(line.size, CHUNK);
    for (ulong chunk = get_group_id(0); chunk < job.chunks; chunk += get_num_groups(0)) {
        ulong from = job.source_start, to = job.target_start, rest = chunk / chunks_in_line;
        for (uint outer = 1; outer < job.rank; outer++) {
            const Dimension dimension = job.dimensions[outer];
            from += rest % dimension.size * dimension.source_stride;
            to += rest % dimension.size * dimension.target_stride;
            rest /= dimension.size;
        }
        const ulong first = chunk % chunks_in_line * CHUNK, end = LESSER(first + CHUNK, line.size);
        for (ulong at = first + get_local_id(0); at < end; at += GROUP)
            convert_element(source + (from + at * line.source_stride) * (1 + SOURCE_IS_COMPLEX),
                            target + (to + at * line.target_stride) * (1 + TARGET_IS_COMPLEX), REAL_FROM_BITS(job.beta),
                            REAL_FROM_BITS(job.beta_imaginary));
    }
}
