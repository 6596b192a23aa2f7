// ---- The switches of the cpu family. Vectors run along A. A group's block is sized at run time, and so is its depth.
//
//   SIDE_BLOCK                  the rows of the operand in a group's block, from the sizes
//   WIDTH, LANES                the elements in a vector, and the real values in it
//   VECTORS                     the vectors in the height of the register tile; when streaming, the lines read at once
//   COLUMNS                     the columns of the register tile
//   STREAMING                   whether A is read where it lies, or packed into panels
//   STAGED                      whether B is copied to local memory
//   STAGED_COLUMNS              the columns of B that are copied together
//   STORES_VECTORS              whether sums go to C in vectors
//   ARENA_BYTES                 the local memory that the kernel declares

// clang-format off
STATIC_ASSERT(a_group_is_one_work_item, GROUP == 1);
STATIC_ASSERT(opencl_has_the_vector_type, LANES == WIDTH * COMPONENTS && LANES <= 16);
STATIC_ASSERT(whole_register_tiles_are_staged, STAGED_COLUMNS % COLUMNS == 0);
STATIC_ASSERT(streaming_reads_a_staged_b, IMPLIES(STREAMING, STAGED));
STATIC_ASSERT(only_a_is_in_blocks, B_BLOCK_LENGTH == 1);
// clang-format on
