// ---- Elements: Stored is what memory holds, and Real is what sums are kept in.

#define INLINE static inline __attribute__((always_inline))
#define ROLLED _Pragma("unroll 1")
#if UNROLL_LOOPS
#define UNROLL _Pragma("unroll")
#else
#define UNROLL ROLLED
#endif
#define JOIN_(left, right) left##right
#define JOIN(left, right) JOIN_(left, right)
#define LESSER(left, right) ((left) < (right) ? (left) : (right))
#define GREATER(left, right) ((left) > (right) ? (left) : (right))
#define LOWEST_BIT(value) ((value) & -(value))
#define DIVIDE_UP(value, divisor) (((value) + (divisor) - 1) / (divisor))

#if IS_F64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define Real double
#define REAL_FROM_BITS(bits) as_double(bits)
#else
#define Real float
#define REAL_FROM_BITS(bits) as_float((uint)(bits))
#endif

#if IS_F16
#define Stored ushort
INLINE Real widen(Stored value) { return vload_half(0, (const half *)&value); }
INLINE Stored narrow(Real value) {
    Stored bits;
    vstore_half_rte(value, 0, (half *)&bits);
    return bits;
}
#elif IS_BF16
#define Stored ushort
INLINE Real widen(Stored value) { return as_float((uint)value << 16); }
INLINE Stored narrow(Real value) {
    const uint bits = as_uint(value);
    return value != value ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}
#else
#define Stored Real
INLINE Real widen(Stored value) { return value; }
INLINE Stored narrow(Real value) { return value; }
#endif

#if WIDE_INDICES
typedef ulong Index;
#else
typedef uint Index;
#endif

// Move a run of 1, 2 or 4 neighbours between aligned memory and a private array. The width is always a constant.
#define READ_RUN(space, Type, to, from, width) do { \
    if ((width) == 4) { \
        const JOIN(Type, 4) run_ = *(const space JOIN(Type, 4) *)(from); \
        (to)[0] = run_.x, (to)[1] = run_.y, (to)[(width) / 2] = run_.z, (to)[(width) - 1] = run_.w; \
    } else if ((width) == 2) { \
        const JOIN(Type, 2) run_ = *(const space JOIN(Type, 2) *)(from); \
        (to)[0] = run_.x, (to)[(width) - 1] = run_.y; \
    } else (to)[0] = *(from); \
} while (0)

#define WRITE_RUN(space, Type, to, from, width) do { \
    if ((width) == 4) *(space JOIN(Type, 4) *)(to) = (JOIN(Type, 4))((from)[0], (from)[1], (from)[(width) / 2], (from)[(width) - 1]); \
    else if ((width) == 2) *(space JOIN(Type, 2) *)(to) = (JOIN(Type, 2))((from)[0], (from)[(width) - 1]); \
    else *(to) = (from)[0]; \
} while (0)

// Whether every line from `first` on starts on a whole vector. Offsets belong to the call, so this is asked here.
INLINE bool is_aligned(const __global Stored *first, Index leading, uint width) {
    return (size_t)first % (width * sizeof(Stored)) == 0 && leading % width == 0;
}
