// ---- Elements. Memory holds a_Stored, b_Stored and c_Stored, which a_widen and the like turn into an
// Accumulator: the type in which products are summed.

#if IS_DOUBLE
#define Real double
#define REAL_CONSTANT(digits) digits
#define REAL_FROM_BITS(bits) as_double(bits)
#elif IS_INTEGER
// Unsigned arithmetic gives the same bits as signed, and is defined to wrap.
#define Real uint
#define REAL_FROM_BITS(bits) ((uint)(bits))
#else
#define Real float
#define REAL_CONSTANT(digits) digits##f
#define REAL_FROM_BITS(bits) as_float((uint)(bits))
#endif

#define unchanged(value) (value)

INLINE float widen_bf16(ushort value) { return as_float((uint)value << 16); }
INLINE ushort narrow_bf16(float value) {
#if COMPUTE_CAPABILITY >= 80
    ushort bits;
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
#else
    const uint bits = as_uint(value);
    return value != value ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
#endif
}

#if COMPONENTS == 2
#define Accumulator Complex
typedef COMPLEX_OF(Real) Complex;
typedef struct __attribute__((aligned(16))) {
    Complex x, y;
} Complex2;
typedef struct __attribute__((aligned(16))) {
    Complex x, y, z, w;
} Complex4;

INLINE Accumulator complex_of(Real real, Real imaginary) {
    const Accumulator value = {real, imaginary};
    return value;
}

INLINE Accumulator conjugate_if(bool conjugated, Accumulator value) {
    return complex_of(value.x, conjugated ? -value.y : value.y);
}
INLINE bool equals(Accumulator value, Real real) { return value.x == real && value.y == 0; }

// The compiler may fuse `a * b + c * d` in either of two ways, and may choose differently in each inlined copy. These two
// say which, so that an element's bits do not depend on the copy that computes it. A real factor scales each part by
// itself, so that Inf in one of them makes no NaN of the other.
INLINE Accumulator times(Accumulator factor, Accumulator value) {
    if (factor.y == 0) return value * factor.x;
    return complex_of(fma(factor.x, value.x, -factor.y * value.y), fma(factor.x, value.y, factor.y * value.x));
}

INLINE Accumulator times_plus(Accumulator factor, Accumulator value, Accumulator addend) {
    if (factor.y != 0) addend = complex_of(fma(-factor.y, value.y, addend.x), fma(factor.y, value.x, addend.y));
    return complex_of(fma(factor.x, value.x, addend.x), fma(factor.x, value.y, addend.y));
}

// `sum` plus the product of an element of A and one of B.
INLINE Accumulator multiply_add(Accumulator a, Accumulator b, Accumulator sum) {
    return complex_of(-a.y * b.y + (a.x * b.x + sum.x), a.y * b.x + (a.x * b.y + sum.y));
}
#else
#define Accumulator Real
#define complex_of(real, imaginary) (real)
#define conjugate_if(conjugated, value) (value)
INLINE bool equals(Accumulator value, Real real) { return value == real; }
INLINE Accumulator times(Accumulator factor, Accumulator value) { return factor * value; }
INLINE Accumulator multiply_add(Accumulator left, Accumulator right, Accumulator sum) { return left * right + sum; }
#if IS_INTEGER
#define times_plus multiply_add
#else
#define times_plus fma
#endif
#endif

#define ZERO complex_of((Real)0, 0)
