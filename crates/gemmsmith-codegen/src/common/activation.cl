// ---- Activations. A 16-bit result is rounded so coarsely that approximations will do for it.

// The choice is made once for all the values, so that the arithmetic of one overlaps that of the next.
#define APPLY_IF(is_chosen, function, values, count) \
    if (is_chosen) { \
        UNROLL for (uint i = 0; i < (count); i++) (values)[i] = function((values)[i]); \
    }

#if IS_INTEGER
INLINE Real relu(Real x) { return (int)x < 0 ? 0 : x; }
#define ACTIVATE(activation, values, count) APPLY_IF((activation) == RELU, relu, values, count)
#else
#if C_IS_SHORT
// OpenCL promises nothing of these. NVIDIA documents their errors, and Intel's CPU runtime keeps only about 12 bits.
#if COMPUTE_CAPABILITY
#define QUICK_EXP2 native_exp2
#define QUICK_DIVIDE native_divide
#else
#define QUICK_EXP2 exp2
#define QUICK_DIVIDE(dividend, divisor) ((dividend) / (divisor))
#endif

INLINE Real logistic_times(Real factor, Real x) { return QUICK_DIVIDE(factor, 1 + QUICK_EXP2(-1.44269504f * x)); }

// x * P(x) is max(x, 0) - |x| * P(-|x|). The polynomial is a fit to the logarithm of that tail, which keeps its
// relative error under 1e-5. Beyond its reach, the tail is below what f16 holds.
INLINE Real gelu(Real x) {
    const Real size = fmin(fabs(x), 6.0f);
    const Real high = ((-1.88951446e-06f * size + 6.26789770e-05f) * size - 9.38846904e-04f) * size + 8.53936840e-03f;
    const Real exponent =
        (((high * size - 5.40204681e-02f) * size - 4.58410054e-01f) * size - 1.15126896e+00f) * size - 9.99994338e-01f;
    return (x < 0 ? 0 : x) - (x < -6 ? 0 : size) * QUICK_EXP2(exponent);
}
#else
INLINE Real logistic_times(Real factor, Real x) { return factor / (1 + exp(-x)); }
INLINE Real gelu(Real x) { return (Real)0.5f * x * (1 + erf(x * REAL_CONSTANT(0.70710678118654752440))); }
#endif

INLINE Real relu(Real x) { return x < 0 ? 0 : x; }
INLINE Real silu(Real x) { return logistic_times(x, x); }

// 1 + tanh(u) is twice the logistic function of 2u.
INLINE Real gelutanh(Real x) {
    return logistic_times(x,
                          x * (REAL_CONSTANT(1.59576912160573071176) + REAL_CONSTANT(0.07135481627260024878) * x * x));
}

// With no activation, one jump passes over all this code. That is quicker than a far jump over each function's.
#define ACTIVATE(activation, values, count) \
    do { \
        if ((activation) == 0) break; \
        APPLY_IF((activation) == RELU, relu, values, count) \
        APPLY_IF((activation) == GELU, gelu, values, count) \
        APPLY_IF((activation) == GELU_TANH, gelutanh, values, count) \
        APPLY_IF((activation) == SILU, silu, values, count) \
    } while (0)
#endif
