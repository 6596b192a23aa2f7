// ---- One operand's way into planes, an octet at a time.

// A row of a complex narrow operand gives two rows of the planes.
#define SIDE_UNFOLDED (SIDE_NUMBER == 1 ? COMPONENTS : 1)
#define SIDE_PLANE_ROWS (SIDE_TILE * SIDE_UNFOLDED)
#define SIDE_PLANE_OCTETS (SIDE_PLANE_ROWS * OCTETS)
// Each group of a cluster has a tile of its own of the wide operand.
#define SIDE_PACKED_TILES(sizes) ((sizes).side_tiles * (SIDE_NUMBER == 0 ? CLUSTER : 1))
// The elements of an octet that one load brings, if they lie along k.
#define SIDE_OCTET_RUN (4 / COMPONENTS)

// `from` points to the value at `p`, or to its block. `further` counts on from there, along k.
#if SIDE_BLOCK_LENGTH > 1
#define side_Loaded float
#define side_value_at(from, p, further) weight_at(from, (p) % SIDE_BLOCK_LENGTH + (further))
#else
#define side_Loaded side_Stored
#define side_value_at(from, p, further) side_widen((from)[further])
#endif

#if SIDE_PLANE_BYTES
// The real values that an octet gives to a row of the planes.
INLINE void side_unfold(Multiplied *values, const side_Loaded *stored, Conjugates conjugates, uint plane_row) {
    UNROLL for (uint i = 0; i < 8 / COMPONENTS; i++) {
#if COMPONENTS == 2
        const Accumulator value = SIDE_NUMBER == 1 ? unfold(conjugates, stored[i], false, plane_row % 2) : stored[i];
        values[2 * i] = value.x;
        values[2 * i + 1] = value.y;
#elif IS_BYTES
        values[i] = stored[2 * i] | stored[2 * i + 1] << 8;
#elif IS_SHORT
        values[i] = SIDE_IS_CONVERTED ? narrow_multiplied(side_widen(stored[i])) : (ushort)stored[i];
#else
        values[i] = side_widen(stored[i]);
#endif
    }
}

#define SIDE_WRITE_OCTET(space, planes, plane_row, octet, stored, conjugates) \
    do { \
        Multiplied unfolded[8]; \
        uint words[OCTET_CHUNKS][4]; \
        side_unfold(unfolded, stored, conjugates, plane_row); \
        convert_octet(words, unfolded); \
        UNROLL for (uint chunk = 0; chunk < OCTET_CHUNKS; chunk++) \
            WRITE_RUN(space, uint, \
                      (space uint *)(planes) + \
                          4 * (CHUNK_OF(SIDE_NUMBER, octet, chunk) * SIDE_PLANE_ROWS + (plane_row)), \
                      words[chunk], 4); \
    } while (0)
#endif
