//! What each part of the cost model is fitted by: the fields of the files in `coefficients/`. All are positive.

use serde::{Deserialize, Serialize};

/// Those of the device.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub(crate) struct MachineCosts {
    /// Seconds between one kernel of a GPU and the next.
    pub launch: f64,
    /// Bytes that a compute unit gets from the last cache in a cycle, and its share of what stays in that cache.
    pub cache_rate: f64,
    pub cache_bytes_per_unit: f64,
}

/// Those of the waves of groups that all GPU families share.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub(crate) struct WaveCosts {
    /// Cycles for a group to publish its partial sums and count itself in.
    pub arrival_cycles: f64,
    /// Cycles for each round of loads in a reduction, and for each byte that its one group reads.
    pub reduction_round_cycles: f64,
    pub reduction_byte_cycles: f64,
    /// Partial sums are written and read again, mostly in the cache.
    pub partial_traffic: f64,
    /// Cycles for a compute unit to start a group, however small it is.
    pub dispatch_cycles: f64,
    /// What a byte of C costs more than one that is read, in passes through the cache.
    pub write_traffic: f64,
    /// With others idle, a compute unit fetches this many times its share of the cache's rate.
    pub lone_unit_speedup: f64,
    /// Memory is read at full speed only in long runs; each costs as much as this many bytes more.
    pub run_overhead_bytes: f64,
    /// How much slower than a plain copy a kernel that prepares an operand moves its bytes.
    pub preparation_slowness: f64,
    /// Seconds that the driver takes to enqueue a kernel.
    pub opencl_launch: f64,
    pub cuda_launch: f64,
    /// Seconds that a call through CUDA takes the host, beside those.
    pub cuda_call: f64,
    /// The share of the gap between kernels that a dependent launch leaves, in the families with no figure of their own.
    pub dependent_launch_share: f64,
    /// Seconds between one kernel of a graph and the next.
    pub graph_launch: f64,
}

/// Those of the tiled family.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub(crate) struct TiledCosts {
    /// Issue slots for a vector read from local memory.
    pub read_issue: f64,
    /// Issue slots for moving one value from global to local memory, through a register and straight.
    pub load_issue: f64,
    pub guarded_load_issue: f64,
    pub transpose_issue: f64,
    pub send_issue: f64,
    pub unaligned_send_issue: f64,
    pub transposed_send_issue: f64,
    /// What a 16-bit value costs more, on its way in or out.
    pub conversion_issue: f64,
    pub step_issue: f64,
    pub store_issue: f64,
    pub unaligned_store_issue: f64,
    /// What a sum costs more where C is read, and with an activation.
    pub read_c_issue: f64,
    pub activation_issue: f64,
    /// Issue slots for the rest of a tile.
    pub setup_issue: f64,
    /// Cycles that a lone warp takes for each instruction.
    pub warp_cycles: f64,
    /// The shortest step, when operands are fetched one step ahead and when they are sent two.
    pub load_latency: f64,
    pub send_latency: f64,
    pub setup_latency: f64,
    /// Cycles that a work-item waits for each of its values of C, since no load of those passes a store.
    pub read_c_latency: f64,
    /// Registers beside the sums, the operands of one multiply and the loads in flight.
    pub spare_registers: f64,
    /// What a step costs more for each register file's worth of values that does not fit.
    pub spill_cost: f64,
    /// A pipelined kernel's step, in its fast loop and in the one that misaligned operands take; and an asynchronous one's.
    pub pipelined_gain: f64,
    pub unpipelined_loss: f64,
    pub asynchronous_gain: f64,
    /// What copying an operand costs, in passes over its bytes.
    pub preparation_traffic: f64,
    /// Cycles of the multiply-add lanes for each issue slot.
    pub issue_cycles: f64,
}

/// Those of the skinny family.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub(crate) struct SkinnyCosts {
    /// Issue slots for each value of the wide operand, for each of the narrow one, and for a read from local memory.
    pub wide_issue: f64,
    pub guarded_wide_issue: f64,
    pub narrow_issue: f64,
    pub staged_read_issue: f64,
    pub step_issue: f64,
    /// Issue slots for each sum that meets others in local memory, and for each that is stored.
    pub join_issue: f64,
    pub deliver_issue: f64,
    pub setup_issue: f64,
    pub warp_cycles: f64,
    pub load_latency: f64,
    /// What a step waits longer for each run of values of 16 bits or fewer that it loads.
    pub short_run_latency: f64,
    /// The same, for each run of values of 64 bits or more.
    pub long_run_latency: f64,
    /// Cycles before the first step and after the last.
    pub setup_latency: f64,
    /// Cycles for each depth lane that one work-item adds up.
    pub lane_cycles: f64,
    /// Registers beside the values that are live.
    pub spare_registers: f64,
}

/// Those of the tensor family.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub(crate) struct TensorCosts {
    /// The share of their peak that the units sustain, under each instruction.
    pub wgmma_share: f64,
    pub split_wgmma_share: f64,
    pub halves_wgmma_share: f64,
    pub tf32_wgmma_share: f64,
    pub scaled_tf32_wgmma_share: f64,
    pub fp8_wgmma_share: f64,
    pub mma_share: f64,
    /// That of `mma.sync` where f32 is split into parts, which gives it two independent chains of instructions.
    pub mma_parts_share: f64,
    /// That of f64.
    pub double_share: f64,
    /// The same in c64.
    pub complex_double_share: f64,
    /// Cycles of a consumer's step outside the units: fixed, to bring the wide operand to registers, and for each column.
    pub consumer_cycles: f64,
    pub fragment_cycles: f64,
    pub scaled_fragment_cycles: f64,
    pub unpacking_cycles: f64,
    /// How much longer that takes where the scales are not f16 values.
    pub f32_unpacking_slowness: f64,
    pub promotion_cycles: f64,
    /// Cycles for a warpgroup on `mma.sync` to load one line of the narrow operand.
    pub mma_line_cycles: f64,
    /// The same in c64.
    pub complex_double_line_cycles: f64,
    /// Cycles of the producer's step: fixed, and for each line that it copies or converts.
    pub producer_cycles: f64,
    pub straddling_line_cycles: f64,
    pub packed_line_cycles: f64,
    pub chunk_line_cycles: f64,
    pub element_line_cycles: f64,
    pub short_element_line_cycles: f64,
    pub double_element_line_cycles: f64,
    pub starved_element_line_cycles: f64,
    pub convert_line_cycles: f64,
    pub complex_convert_line_cycles: f64,
    /// How much of that work, for each row and of the producer's, holds the units up.
    pub fragment_share: f64,
    pub mapped_fragment_share: f64,
    pub producer_share: f64,
    /// Cycles from a request to its data, which the stages in flight share.
    pub fetch_latency: f64,
    /// Cycles for each line of a stage to arrive, and what one past the edge of a mapped operand adds.
    pub arrival_line_cycles: f64,
    pub missing_line_cycles: f64,
    pub start_cycles: f64,
    pub map_cycles: f64,
    /// Cycles to finish a tile: fixed, and for each of its elements.
    pub tile_cycles: f64,
    pub store_cycles: f64,
    pub unaligned_store_cycles: f64,
    pub complex_store_cycles: f64,
    pub staged_store_cycles: f64,
    /// Cycles for each element to undo its scales.
    pub unscaling_cycles: f64,
    pub scaled_tf32_unscaling_cycles: f64,
    /// What those cost more if the wide operand is B, since a warp then writes shorter runs: as is, and in 16 bits.
    pub transposed_store_cycles: f64,
    pub short_transposed_store_cycles: f64,
    pub unaligned_transposed_store_cycles: f64,
    /// What those cost more where C is read, and for each element with a bias, and with an activation.
    pub read_c_cycles: f64,
    pub load_cycles: f64,
    pub unaligned_load_cycles: f64,
    pub scaled_tf32_load_cycles: f64,
    pub bias_cycles: f64,
    pub activation_cycles: f64,
    /// A factor on those, where the sums leave too few registers for all the loads to be in flight.
    pub crowding: f64,
    /// What each element costs more in a tile at the edge, whose loads of C are guarded one by one.
    pub edge_load_cycles: f64,
    /// Cycles for each word of a tile, to hand its sums on and to take another's over.
    pub relay_cycles: f64,
    /// How much longer relayed steps take, since their groups are at different places in k and share less in the cache.
    pub relay_slowness: f64,
    /// Cycles for each word of a shared tile, to store it as a part.
    pub part_cycles: f64,
    /// How much longer a step takes in a cluster, whose groups wait for each other.
    pub cluster_slowness: f64,
    /// The same with three consumers of 16-bit operands, and what the epilogue of f64 costs over that of f32.
    pub third_consumer_slowness: f64,
    pub double_finish: f64,
    /// The share of a step's time that is left where a lone warpgroup splits its next values while the units multiply.
    pub splitting_ahead_share: f64,
    /// The share of the gap between kernels that a dependent launch leaves.
    pub dependent_launch_share: f64,
    /// How much longer weights in blocks take to pack than their bytes take to move.
    pub block_packing_slowness: f64,
    /// The same for scaled TF32, whose operands are large enough to be packed at the full rate of the memory.
    pub scaled_tf32_packing_slowness: f64,
    /// Asynchronous copies reach further than the cache's rate for ordinary loads: TMA's, and the producer's own.
    pub fetch_discount: f64,
    pub direct_fetch_discount: f64,
}

/// Those of the matrix family.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub(crate) struct MatrixCosts {
    /// The share of the units' peak that a loop of their instructions reaches.
    pub unit_share: f64,
    /// Issue slots for moving one value from global to local memory: as it lies, across k, and by itself.
    pub load_issue: f64,
    pub transposed_load_issue: f64,
    pub guarded_load_issue: f64,
    /// Issue slots for each word of a fragment, for each sum that is stored, and for the rest of a tile.
    pub read_issue: f64,
    pub store_issue: f64,
    pub setup_issue: f64,
    /// Cycles that a lone sub-group takes for each instruction.
    pub warp_cycles: f64,
    /// The shortest step, and the cycles before the first and after the last.
    pub load_latency: f64,
    pub setup_latency: f64,
    /// Registers beside the values that are live.
    pub spare_registers: f64,
}

/// Those of the stream family.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub(crate) struct StreamCosts {
    /// Cycles of the producer for each line that TMA brings, and for each chunk that it copies: at once, and value by value.
    pub line_cycles: f64,
    pub chunk_cycles: f64,
    pub misaligned_chunk_cycles: f64,
    /// Cycles for each chunk of a stage to arrive.
    pub arrival_chunk_cycles: f64,
    /// Issue slots to unpack a weight with f16 arithmetic, and with the f32 arithmetic that bf16 and most scales need.
    pub f16_weight_issue: f64,
    pub bf16_weight_issue: f64,
    /// Where the sums are scaled: issue slots to unpack a level, to scale an atom's sums, and to decode its groups' scales.
    pub level_issue: f64,
    pub scaling_issue: f64,
    pub group_issue: f64,
    /// Issue slots for each `ldmatrix` and each `mma.sync`, and for the rest of a step.
    pub fragment_issue: f64,
    pub atom_issue: f64,
    pub step_issue: f64,
    /// Issue slots for each sum that meets others in local memory, for each that is stored, and for the rest of a tile.
    pub join_issue: f64,
    pub deliver_issue: f64,
    pub setup_issue: f64,
    /// Cycles that a lone warp takes for each instruction.
    pub warp_cycles: f64,
    /// Cycles from a request to its data, which the stages share.
    pub fetch_latency: f64,
    /// Cycles before the first step and after the last.
    pub setup_latency: f64,
    /// The steps' worth of time that the first takes to arrive, and the last to be multiplied.
    pub ramp_steps: f64,
    /// Registers beside the values that are live.
    pub spare_registers: f64,
    /// The share of the gap between kernels that a dependent launch leaves.
    pub dependent_launch_share: f64,
    /// Asynchronous copies reach further than the cache's rate for ordinary loads.
    pub fetch_discount: f64,
}

/// Those of the residues family.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub(crate) struct ResidueCosts {
    /// The share of the units' peak that its i8 products sustain.
    pub product_share: f64,
    /// What it costs to reduce and store one of their sums, in multiply-adds.
    pub store_depth: f64,
    /// How much slower than a plain copy its own kernels move their bytes.
    pub measure_slowness: f64,
    pub split_slowness: f64,
    pub join_slowness: f64,
    /// Seconds that each launch takes the device beside its work, and that a call takes the host beside its launches.
    pub launch: f64,
    pub host: f64,
}

/// Those of the cpu family.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub(crate) struct CpuCosts {
    /// Cycles to fetch one vector of A from beyond the core's own caches, and to transpose it.
    pub fetch_cycles: f64,
    pub transpose_cycles: f64,
    /// Cycles for each element of B that is copied one by one, and for each sum that is stored by itself.
    pub element_cycles: f64,
    pub group_cycles: f64,
}

/// Those of cuBLAS.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub(crate) struct CublasCosts {
    /// Seconds that a call takes in a graph beside its work, and what it takes more outside one.
    pub graph_launch: f64,
    pub stream_gap: f64,
    /// Seconds that a call takes the host.
    pub host: f64,
    /// The share of the lanes' peak that its tiles of 128, 64 and 32 a side reach.
    pub large_tile_share: f64,
    pub medium_tile_share: f64,
    pub small_tile_share: f64,
    /// What a complex multiply-add costs, in real ones.
    pub complex_products: f64,
    /// What it costs to store a sum, and more where C is read, in multiply-adds.
    pub store_issue: f64,
    pub read_c_issue: f64,
    /// Cycles that a lone group takes for each value of k.
    pub depth_cycles: f64,
    /// Seconds for the kernel that adds slices, and the passes over their partial sums.
    pub reduction: f64,
    pub partial_traffic: f64,
    /// How much slower than a plain copy its tiles move the operands.
    pub memory_slowness: f64,
    /// The same for a product with one column, and what each further column adds.
    pub vector_slowness: f64,
    pub column_slowness: f64,
    /// Cycles that such a product waits for each value of k.
    pub chain_cycles: f64,
    /// In TF32, the share of the units' peak that it reaches: if an operand lies along k, if neither does, and if the lines
    /// of either are not aligned.
    pub tf32_share: f64,
    pub tf32_across_share: f64,
    pub tf32_unaligned_share: f64,
    /// What it costs there to store a sum, in multiply-adds, and how much slower than a plain copy it moves the operands.
    pub tf32_store_issue: f64,
    pub tf32_memory_slowness: f64,
    /// In f64, the share of the units' peak that it reaches, and what it costs to store a sum, in multiply-adds.
    pub double_share: f64,
    pub double_store_issue: f64,
}
