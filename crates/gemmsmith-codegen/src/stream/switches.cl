// ---- The switches of the stream family. A is the wide operand, and B the narrow one. Both are contiguous along k.
//
// The warps
//   PRODUCER_WARPS              those that fill the stages
//   ROW_WARPS, DEPTH_WARPS      those that multiply, side by side along the rows and along k
//   ROW_ATOMS                   the atoms of 16 rows that one of those computes
// Local memory
//   STAGES                      the stages in the pipeline
//   SIDE_BYTES                  the operand's part of a stage
//   SIDE_PITCH                  the bytes from one of its lines to the next there
//   SIDE_CHUNKS                 the chunks of 16 bytes that are copied for each line
//   SUM_PITCH                   the sums from one column to the next, where the warps' sums meet
//   BUFFER_BYTES                the memory that holds the stages, and later the sums
// The rest
//   INPUT_TYPE                  PTX's name for what the units multiply
//   SCALES_SUMS                 whether the scales of weights in blocks are applied to sums, and not to each weight
//   MULTIPLIES_BF16             whether weights in blocks are unpacked to bf16, or to f16

// clang-format off
STATIC_ASSERT(the_device_has_asynchronous_copies, COMPUTE_CAPABILITY >= 80);
STATIC_ASSERT(warps_fill_the_group, 32 * (PRODUCER_WARPS + ROW_WARPS * DEPTH_WARPS) == GROUP);
STATIC_ASSERT(warps_cover_the_rows, ROW_WARPS * ROW_ATOMS * 16 == A_TILE);
STATIC_ASSERT(each_warp_takes_pairs_of_instructions, DEPTH % (32 * DEPTH_WARPS) == 0);
STATIC_ASSERT(a_line_fits_the_pitch, 16 * A_CHUNKS <= A_PITCH && 16 * B_CHUNKS <= B_PITCH);
STATIC_ASSERT(the_stages_fit_the_buffer, STAGES * (A_BYTES + B_BYTES) <= BUFFER_BYTES);
STATIC_ASSERT(the_sums_fit_the_buffer, DEPTH_WARPS * B_TILE * SUM_PITCH * 4 <= BUFFER_BYTES);
STATIC_ASSERT(only_a_is_in_blocks, B_BLOCK_LENGTH == 1);
// clang-format on
