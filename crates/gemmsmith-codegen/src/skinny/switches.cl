// ---- The switches of the skinny family. A is the wide operand, and B the narrow one.
//
//   ROWS                        the rows that one work-item computes
//   ROW_LANES, DEPTH_LANES      the work-items side by side along the rows, and along k
//   RUNS                        the runs of four values of k that a work-item takes in a step
//   STAGED                      whether B passes through local memory
//   PASS_COLUMNS                the columns whose sums meet in local memory at once
//   LAST_LANES                  the partial sums of an element that one work-item adds up last
//   MAIN_KERNEL                 the qualifiers of `multiply`, with any cap on its registers
//   LOCAL_ELEMENTS              the size of the local memory, which holds B and later the sums

// clang-format off
STATIC_ASSERT(lanes_fill_the_group, ROW_LANES * DEPTH_LANES == GROUP);
STATIC_ASSERT(lanes_cover_a_step, ROW_LANES * ROWS == A_TILE && DEPTH_LANES * RUNS * 4 == DEPTH);
STATIC_ASSERT(passes_divide_the_columns, B_TILE % PASS_COLUMNS == 0);
STATIC_ASSERT(last_lanes_divide_the_lanes, DEPTH_LANES % LAST_LANES == 0);
STATIC_ASSERT(a_pass_fits_local_memory, DEPTH_LANES * (PASS_COLUMNS * A_TILE + 1) <= LOCAL_ELEMENTS);
STATIC_ASSERT(only_a_is_in_blocks, B_BLOCK_LENGTH == 1);
// clang-format on
