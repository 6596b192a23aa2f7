// ---- The switches of every family. The generator has defined them above, with flags as 0 or 1. `SIDE_` and `side_` stand
// for `A_` and `B_`, or `a_` and `b_`. Those are the kernels' operands, which may be the caller's the other way round.
//
// Types
//   IS_DOUBLE, IS_INTEGER       the type of the accumulators, which is f32 otherwise
//   COMPONENTS                  2 for complex types, and 1 for real ones
//   side_Stored, c_Stored       the type in memory
//   side_widen, c_widen         from that type to an accumulator
//   c_narrow                    from an accumulator to C's type
//   SIDE_IS_SHORT, C_IS_SHORT   whether the type in memory is narrower than the accumulators'
//   SIDE_BLOCK_LENGTH           the values in a block of weights, or 1
//   BLOCK_BYTES                 the size of such a block, if either operand has them
// The problem
//   IS_GENERAL                  whether the epilogue, the triangle and the conjugates are arguments: see `Sizes`
//   SIDE_ALONG_K                whether the main loop reads the operand in place, and it is contiguous along k
//   SIDE_CONJUGATED             whether it is conjugated, in a program that is not general
//   C_TRANSPOSED                whether C is contiguous along B's side; not defined if that is an argument
//   LISTED                      whether each product of the batch has an entry in a list
//   TAKES_GATE                  whether a word in the workspace may say how many products of the batch are wanted
//   WIDE_INDICES                whether indices take 64 bits
// The epilogue
//   TAKES_BIAS                  whether the kernels have an argument for the bias
//   TAKES_D                     whether they have one for the result, which may be C again
//   TAKES_DEVICE_FACTORS        whether they have two for alpha and beta in global memory
//   IS_MODULAR                  whether each sum leaves as one byte: its residue modulo its plane's modulus
//   PLANE_MODULI                then, that modulus and its reciprocal for each product of the batch
//   SIDE_SCALED                 whether the operand has scales
//   SCALED_BY_ROWS              whether those are one for each row, or one for each matrix
// The division of the work
//   SIDE_TILE                   the rows of the operand that a group multiplies
//   DEPTH                       the values of k in one step
//   GROUP, HELPER_GROUP         the work-items in a group of the main kernel, and of the others
//   SEPARATE_REDUCTION          whether a kernel of its own adds the partial sums of split k
//   FUSED_REDUCTION             whether the last group of each tile does
//   ATOMIC_REDUCTION            whether each group adds its own to C
// The arguments
//   CALL_FIELDS, SIZE_FIELDS    the fields of `Call` and of `Sizes`
//   SIZES                       the argument `sizes`, with constants for the fields that are compiled in
// The device
//   COMPUTE_CAPABILITY          NVIDIA's, such as 90, or 0
//   REQUIRED_SUB_GROUP          the size of a sub-group, on Intel's GPUs only
//   DEPENDENT_LAUNCHES          whether CUDA may start a kernel before the one ahead of it has ended
//   UNROLL_LOOPS                whether UNROLL unrolls

// OpenCL C 1.2 has no static assertion. Every compiler refuses an array of negative size, and names it.
#define STATIC_ASSERT(name, condition) typedef char assert_##name[(condition) ? 1 : -1]
#define IMPLIES(premise, conclusion) (!(premise) || (conclusion))

STATIC_ASSERT(at_most_one_reduction, SEPARATE_REDUCTION + FUSED_REDUCTION + ATOMIC_REDUCTION <= 1);
STATIC_ASSERT(integers_are_real, IMPLIES(IS_INTEGER, COMPONENTS == 1));
