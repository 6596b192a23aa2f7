// ---- The switches of the matrix family. An atom is the small product that a sub-group computes at once.
//
// The atom
//   SUB_GROUP                   the work-items that compute it
//   SIDE_ATOM_ROWS, ATOM_DEPTH  its rows of the operand, and its 16-bit values of k
//   SIDE_ATOM_WORDS             the words of the operand that each work-item holds
//   INSTRUCTION_DEPTH           the values of k in one of NVIDIA's instructions
//   IS_GFX12                    whether AMD's WMMA has the layout of RDNA 4
//   EMULATED                    whether plain OpenCL C does the instruction's work
// What it multiplies
//   IS_BF16                     bf16; otherwise f16, or i8 if the accumulators are integers
//   SIDE_IS_CONVERTED           whether the operand is stored in another type
//   widen_multiplied            from the multiplied type to an accumulator
//   narrow_multiplied           the other way
// The tile
//   SIDE_ATOMS                  a sub-group's atoms along that side
//   A_SUB_GROUPS                the sub-groups side by side along A
//   SIDE_PITCH                  the rows from one chunk of k to the next in the local tile

// clang-format off
STATIC_ASSERT(atoms_cover_the_rows, A_SUB_GROUPS * A_ATOMS * A_ATOM_ROWS == A_TILE);
STATIC_ASSERT(atoms_cover_the_columns, GROUP / SUB_GROUP / A_SUB_GROUPS * B_ATOMS * B_ATOM_ROWS == B_TILE);
STATIC_ASSERT(atoms_divide_a_step, DEPTH % ATOM_DEPTH == 0);
STATIC_ASSERT(the_rows_fit_the_pitch, A_TILE <= A_PITCH && B_TILE <= B_PITCH);
STATIC_ASSERT(accumulators_are_real_words, COMPONENTS == 1 && !IS_DOUBLE);
// clang-format on
