// ---- The switches of the tensor family. A is the wide operand, and B the narrow one.
//
// What the units multiply; with none of these, f64
//   SPLIT                       f32 as three bf16 parts
//   HALVES                      f32, scaled, as two f16 parts
//   TF32                        f32 rounded to TF32
//   SCALED_TF32                 f32, scaled and rounded to f16
//   IS_SHORT                    values of 16 bits or fewer
//   IS_BYTES, IS_FP8            of those, values of one byte; and of those, fp8
//   widen_multiplied            from a multiplied value to an accumulator
//   narrow_multiplied           the other way
// The tile
//   CONSUMERS                   the warpgroups that multiply
//   ROW_BLOCKS                  the blocks of 64 rows that each of them computes
//   COLUMNS                     the real columns of the tile
//   CLUSTER                     the groups that share B by multicast
//   SIDE_BLOCK                  the rows of the operand that a whole cluster multiplies
//   RESIDENT_GROUPS             the groups on each compute unit
// The pipeline
//   STAGES                      its stages
//   READY_STAGES                those that the consumers have, while the producer's own copies fill the rest
//   SIDE_BYTES                  the operand's part of a stage
//   SIDE_RAW_BYTES              the bytes of that part that hold the operand as it is stored
//   SIDE_PLANE_BYTES            those that hold it in the units' format
// Each operand's way there
//   SIDE_NUMBER                 0 for A, and 1 for B
//   SIDE_MAPPED                 whether TMA fetches it through a tensor map
//   SIDE_HAS_EDGE_MAP           whether its last, partial tile has a map of its own
//   SIDE_PACKED                 whether an earlier kernel packs it into the workspace
//   SIDE_IS_CONVERTED           whether it is stored in a narrower type than the units multiply
//   BUNDLE_ROWS_ALONG_K         the rows whose scales one group finds, for f16 parts of an operand that lies along k
//   BUNDLE_ROWS_ACROSS_K        the same, for one that lies along its rows
//   BUNDLE_ROWS, STRETCH_STEPS  for scaled TF32, the rows that one group packs, and the steps that it holds at once
//   CONVERTS                    whether the producer converts B to the units' format
//   ROUNDS_BY_TMA               whether TMA rounds B to TF32
//   WIDE_IN_REGISTERS           whether A reaches the instruction through the consumers' registers
//   UNPACKS_WEIGHTS             whether the consumers unpack A from blocks there
//   MULTIPLIES_BF16             whether they unpack it to bf16, or to f16
// The way of the results through local memory to TMA
//   STAGING_BYTES               each consumer's room for them, or 0 if it stores from registers
//   STAGED_COLUMNS              the columns in a strip of 64 rows
//   STAGED_SLOTS                the strips that fit that room
//   STAGED_LINE_BYTES           the length of a strip's lines
// The text of the instruction
//   WGMMA                       whether it is wgmma, or mma.sync
//   INSTRUCTION_DEPTH           its depth, such as "k16"
//   INPUT_TYPES, SUM_TYPE       PTX's names for its types
//   OUTPUT_TYPE                 PTX's name for C's type
//   SUM_CONSTRAINT              the constraint of an accumulator in inline PTX
//   SUMS, SUM_NAMES             the accumulators of a wgmma as operands of inline PTX, and their numbers
//   INPUT_NAMES, MODIFIERS      the numbers of its other operands, and its signs and transposes
// Registers
//   PRODUCER_REGISTERS          the producer's registers, only where it hands some to the consumers
//   CONSUMER_REGISTERS          each consumer's registers after that
//   SPARE_REGISTERS             those that a consumer can fill with loads while it repairs sums

// clang-format off
STATIC_ASSERT(there_is_one_format, SPLIT + HALVES + TF32 + SCALED_TF32 + IS_SHORT + IS_DOUBLE == 1);
STATIC_ASSERT(a_group_is_a_producer_and_its_consumers, GROUP == 128 * (1 + CONSUMERS));
STATIC_ASSERT(consumers_cover_the_rows, CONSUMERS * ROW_BLOCKS * 64 == A_TILE);
STATIC_ASSERT(columns_come_in_eights, COLUMNS == B_TILE * COMPONENTS && B_TILE % 8 == 0);
STATIC_ASSERT(the_producer_has_a_stage_to_fill, READY_STAGES < STAGES);
STATIC_ASSERT(swizzled_blocks_start_on_a_kibibyte, A_BYTES % 1024 == 0 && B_BYTES % 1024 == 0);
STATIC_ASSERT(a_mapped_box_has_at_most_256_rows, IMPLIES(A_MAPPED, A_TILE <= 256));
STATIC_ASSERT(mma_sync_takes_a_from_registers, WGMMA || WIDE_IN_REGISTERS);
STATIC_ASSERT(wgmma_has_no_f64, !(WGMMA && IS_DOUBLE));
STATIC_ASSERT(halves_have_one_block_and_a_packed_b, IMPLIES(HALVES, ROW_BLOCKS == 1 && B_PACKED));
STATIC_ASSERT(scaled_tf32_is_real_and_packed, IMPLIES(SCALED_TF32, COMPONENTS == 1 && A_PACKED && B_PACKED));
STATIC_ASSERT(a_cluster_is_fed_by_tma, IMPLIES(CLUSTER > 1, (A_MAPPED || A_PACKED) && (B_MAPPED || B_PACKED)));
// clang-format on
