// ---- One operand's way into planes, an octet at a time.

#define SIDE_UNFOLDED (SIDE_NUMBER == 1 ? COMPONENTS : 1)
#define SIDE_PLANE_ROWS (SIDE_TILE * SIDE_UNFOLDED)
// The elements of an octet that one load brings, if they lie along k.
#define SIDE_OCTET_RUN (4 / COMPONENTS)

#if SIDE_PLANE_BYTES
// The real values of one of the rows that an octet unfolds into.
INLINE void side_unfold(Multiplied *values, const side_Stored *stored, uint which) {
    UNROLL for (uint i = 0; i < OCTET_ELEMENTS; i++) {
#if COMPONENTS == 2
        const Sum value = SIDE_NUMBER == 1 ? unfold_narrow(stored[i], which) : stored[i];
        values[2 * i] = value.x, values[2 * i + 1] = value.y;
#elif IS_SHORT
        values[i] = stored[i];
#else
        values[i] = side_widen(stored[i]);
#endif
    }
}

#define SIDE_WRITE_OCTET(space, planes, row, octet, stored) do { \
    UNROLL for (uint which = 0; which < SIDE_UNFOLDED; which++) { \
        Multiplied unfolded[8]; \
        uint words[OCTET_CHUNKS][4]; \
        side_unfold(unfolded, stored, which); \
        convert_octet(words, unfolded); \
        UNROLL for (uint chunk = 0; chunk < OCTET_CHUNKS; chunk++) { \
            const uint at = CHUNK_OF(octet, chunk) * SIDE_PLANE_ROWS + (row) * SIDE_UNFOLDED + which; \
            WRITE_RUN(space, uint, (space uint *)(planes) + 4 * at, words[chunk], 4); \
        } \
    } \
} while (0)
#endif
