// ---- Vectors of WIDTH sums. The parts of a complex one are neighbours, as they are in memory.

typedef JOIN(Real, LANES) Vector;
typedef Vector __attribute__((aligned(sizeof(Real)))) Unaligned;
typedef union {
    Vector whole;
    Accumulator lanes[WIDTH];
} Lanes;

// Smaller types are loaded through these. A vload may be taken apart, and PoCL takes a vload_half to be aligned.
typedef JOIN(ushort, LANES) __attribute__((aligned(2))) Shorts;
typedef JOIN(uchar, LANES) __attribute__((aligned(1))) Bytes;
typedef JOIN(char, LANES) __attribute__((aligned(1))) SignedBytes;
#define LOAD_AS(Lane, Stored, from) JOIN(JOIN(convert_, Lane), LANES)(*(const __global Stored *)(from))

INLINE JOIN(float, LANES) widen_all_f16(JOIN(ushort, LANES) bits) {
    return JOIN(vload_half, LANES)(0, (const half *)&bits);
}

#define load_unchanged(from) (*(const __global Unaligned *)(from))
#define load_widen_f16(from) widen_all_f16(*(const __global Shorts *)(from))
#define load_widen_bf16(from) JOIN(as_float, LANES)(LOAD_AS(uint, Shorts, from) << 16)
#define load_widen_i8(from) JOIN(as_uint, LANES)(LOAD_AS(int, SignedBytes, from))
#define load_widen_e4m3(from) (E4M3_FACTOR * widen_all_f16(E4M3_AS_F16(LOAD_AS(ushort, Bytes, from))))
#define load_widen_e5m2(from) widen_all_f16(E5M2_AS_F16(LOAD_AS(ushort, Bytes, from)))

// A product with a complex factor is x * vector + y * (i * vector): one real product for each component.
// Plain arithmetic contracts to vector FMAs; the built-in fma() may not stay a vector.
#if COMPONENTS == 2
INLINE Vector interleaved(JOIN(Real, WIDTH) real, JOIN(Real, WIDTH) imaginary) {
    Vector both;
    both.even = real;
    both.odd = imaginary;
    return both;
}

INLINE Vector conjugate_all_if(bool conjugated, Vector all) { return conjugated ? all * interleaved(1, -1) : all; }
INLINE Vector turned(Vector all, uint component) {
    return component == 0 ? all : interleaved(all.odd, all.even) * interleaved(-1, 1);
}
INLINE Real component_of(Accumulator value, uint component) { return component == 0 ? value.x : value.y; }
INLINE Vector components_of(Vector all, uint component) {
    return component == 0 ? interleaved(all.even, all.even) : interleaved(all.odd, all.odd);
}
#else
#define conjugate_all_if(conjugated, all) (all)
#define turned(all, component) (all)
#define component_of(value, component) (value)
#define components_of(all, component) (all)
#endif
#define EACH_COMPONENT(component) UNROLL for (uint component = 0; component < COMPONENTS; component++)

// A hint, which reads nothing and so may point anywhere. OpenCL's own prefetch() does nothing on most CPU drivers.
#if defined __clang__ && (defined __x86_64__ || defined __aarch64__)
#define PREFETCH(address) __builtin_prefetch((const void *)(size_t)(address), 0, 2)
#else
#define PREFETCH(address)
#endif
// How far to ask ahead across lines, where the processor sees no pattern.
#define LINES_AHEAD 8
