// ---- In an i8 product of residues, the last step of the epilogue: each sum becomes a byte with the same residue.

// A modulus from 129 to 256, and 2^38 over it, rounded up.
__constant int plane_moduli[][2] = PLANE_MODULI;

// The sum is below 2^30 in magnitude. A negative multiple of the modulus gives the modulus itself, which is a byte too:
// for 256 the reciprocal is exact.
INLINE uint reduced(uint plane, uint sum) {
    const int quotient = mul_hi((int)sum, plane_moduli[plane][1]) >> 6;
    return sum - (uint)quotient * (uint)plane_moduli[plane][0];
}

#define REDUCE(plane, values, count) \
    UNROLL for (uint i = 0; i < (count); i++) (values)[i] = reduced(plane, (values)[i])
