// ---- Vectors of WIDTH sums. The parts of a complex one are neighbours, as they are in memory.

typedef JOIN(Real, LANES) Vector;
typedef Vector __attribute__((aligned(sizeof(Real)))) Unaligned;
typedef union { Vector whole; Sum lanes[WIDTH]; } Lanes;

#define load_unchanged(from) (*(const __global Unaligned *)(from))
#define load_widen_f16(from) JOIN(vload_half, LANES)(0, (const __global half *)(from))
#define load_widen_bf16(from) JOIN(as_float, LANES)(JOIN(convert_uint, LANES)(JOIN(vload, LANES)(0, from)) << 16)

#define FLOATS JOIN(convert_float, LANES)
#define BYTES_AT(bytes, first) JOIN(convert_int, LANES)(JOIN(vload, LANES)(0, (const __global uchar *)(bytes) + (first)))
#define SIGNED_BYTES_AT(bytes, first) JOIN(convert_int, LANES)(JOIN(vload, LANES)(0, (const __global char *)(bytes) + (first)))

INLINE JOIN(float, LANES) widen_all_f16(JOIN(int, LANES) bits) {
    const JOIN(ushort, LANES) halves = JOIN(convert_ushort, LANES)(bits);
    return JOIN(vload_half, LANES)(0, (const half *)&halves);
}

#define load_widen_i8(from) JOIN(as_uint, LANES)(SIGNED_BYTES_AT(from, 0))
#define load_widen_e4m3(from) (E4M3_FACTOR * widen_all_f16(E4M3_AS_F16(BYTES_AT(from, 0))))
#define load_widen_e5m2(from) widen_all_f16(E5M2_AS_F16(BYTES_AT(from, 0)))

// A product with a complex factor is x * vector + y * (i * vector): one real product for each component.
// Plain arithmetic contracts to vector FMAs; the built-in fma() may not stay a vector.
#if COMPONENTS == 2
INLINE Vector interleaved(JOIN(Real, WIDTH) real, JOIN(Real, WIDTH) imaginary) {
    Vector both;
    both.even = real, both.odd = imaginary;
    return both;
}

INLINE Vector conjugate_all_if(bool conjugated, Vector all) { return conjugated ? all * interleaved(1, -1) : all; }
INLINE Vector turned(Vector all, uint component) { return component == 0 ? all : interleaved(all.odd, all.even) * interleaved(-1, 1); }
INLINE Real component_of(Sum value, uint component) { return component == 0 ? value.x : value.y; }
INLINE Vector components_of(Vector all, uint component) { return component == 0 ? interleaved(all.even, all.even) : interleaved(all.odd, all.odd); }
#else
#define conjugate_all_if(conjugated, all) (all)
#define turned(all, component) (all)
#define component_of(value, component) (value)
#define components_of(all, component) (all)
#endif
#define EACH_COMPONENT UNROLL for (uint component = 0; component < COMPONENTS; component++)

// A hint, which reads nothing and so may point anywhere. OpenCL's own prefetch() does nothing on most CPU drivers.
#if defined __clang__ && (defined __x86_64__ || defined __aarch64__)
#define PREFETCH(address) __builtin_prefetch((const void *)(size_t)(address), 0, 2)
#else
#define PREFETCH(address)
#endif
// How far to ask ahead across lines, where the processor sees no pattern.
#define LINES_AHEAD 8
