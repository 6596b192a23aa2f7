// ---- Local tiles hold 16-bit values in chunks: four words, with eight neighbours along k of one row. Two i8 stand
// for one such value everywhere, since the instructions for them take the same registers, or half of those at a time.
//
// Each atom's part gives ROW_CHUNKS, the chunks of a row that it wants side by side, and these:
//     a_fragment, b_fragment   read a work-item's words of an atom, whose first chunk is at `corner`
//     multiply_atom            adds their product to ATOM_SUMS sums
//     place_of_sum             says which (row, column) of the atom each sum is; runs of four lie along the rows
// The order of k makes no difference to a sum. So wherever A and B agree in it, a work-item takes whole chunks.

#define CHUNK_VALUES (IS_INTEGER ? 16 : 8)
#define CHUNKS (DEPTH / CHUNK_VALUES)
#define ATOM_SUMS (A_ATOM_ROWS * B_ATOM_ROWS / SUB_GROUP)
#define CHUNK_AT(pitch, row, chunk) (4 * (((chunk) / ROW_CHUNKS * (pitch) + (row)) * ROW_CHUNKS + (chunk) % ROW_CHUNKS))
#define READ_CHUNK(words, corner, pitch, row, chunk) \
    READ_RUN(__local, uint, words, (corner) + CHUNK_AT(pitch, row, chunk), 4)

// D += A * B, as the vendor defines it. Only the emulation uses `exchange`.
INLINE void instruction(Real *d, const uint *a, const uint *b, __local uint *exchange);
