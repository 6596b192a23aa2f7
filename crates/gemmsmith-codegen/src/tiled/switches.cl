// ---- The switches of the tiled family.
//
// Each work-item's sums
//   SIDE_LANES                  the work-items along that side of the tile
//   SIDE_MICRO                  the rows of the operand in a micro tile
//   SIDE_RUN                    the neighbours among those that are read from local memory at once
//   SIDE_INTERLEAVED_MICRO      whether the work-items' runs take turns across the tile
//   ITEMS_ALONG_B               whether consecutive work-items lie along B's side
//   WARP_WIDTH                  the work-items of a warp that lie along that side, or 0 for all
// Loads
//   SIDE_WIDTH                  the elements in a vector
//   SIDE_PIECE_ACROSS           the vectors across k in the piece that a work-item loads
//   SIDE_PIECE_DEEP             the vectors along k in that piece
//   SIDE_PIECES_ACROSS          the pieces across k in the tile
//   SIDE_PIECES_DEEP            the pieces along k in the tile
//   SIDE_INTERLEAVED_LOADS      whether the pieces' vectors take turns
//   SIDE_PITCH                  the elements from one value of k to the next in the local tile
// Copies in the workspace
//   SIDE_PREPARED               whether an earlier kernel copies the operand there
//   SIDE_NORMAL_FORM            whether that copy is packed tile by tile
//   SIDE_GIVEN_ALONG_K          whether the operand was contiguous along k before it was packed
//   SIDE_PACKED_RUN             the values of k that a work-item packs at once
// The main loop
//   BUFFERS                     the local tiles of each operand
//   TAIL_RUN                    the last step is multiplied in runs of this many values of k, up to the end of k
//   PIPELINED                   whether registers are read one value of k ahead
//   ASYNCHRONOUS                the same, with local tiles that are filled straight from global memory
//   UNROLL_DEPTH                whether the loop over a local tile is unrolled
//   INTERLEAVED_SLICES          whether the slices of k take turns at the steps
//   STAGGER                     whether each tile starts at a different step
//   A_FIRST                     whether A comes first in loads and loops
//   USE_MAD                     whether products are added by `mad`
//   MAIN_KERNEL                 the qualifiers of `multiply`, with any cap on its registers

// clang-format off
STATIC_ASSERT(micro_tiles_cover_the_tile, A_LANES * A_MICRO == A_TILE && B_LANES * B_MICRO == B_TILE);
STATIC_ASSERT(each_work_item_has_a_micro_tile, A_LANES * B_LANES == GROUP);
STATIC_ASSERT(runs_divide_a_micro_tile, A_MICRO % A_RUN == 0 && B_MICRO % B_RUN == 0);
STATIC_ASSERT(each_work_item_has_a_piece_of_a, A_PIECES_ACROSS * A_PIECES_DEEP == GROUP);
STATIC_ASSERT(each_work_item_has_a_piece_of_b, B_PIECES_ACROSS * B_PIECES_DEEP == GROUP);
STATIC_ASSERT(reading_ahead_takes_k_in_pairs, IMPLIES(PIPELINED || ASYNCHRONOUS, DEPTH % 2 == 0));
STATIC_ASSERT(asynchronous_steps_go_in_order, IMPLIES(ASYNCHRONOUS, !STAGGER));
STATIC_ASSERT(a_vector_of_weights_is_a_quad,
              IMPLIES(A_BLOCK_LENGTH > 1, A_WIDTH == 4) && IMPLIES(B_BLOCK_LENGTH > 1, B_WIDTH == 4));
// clang-format on
