// Lets the body of a graph's conditional node run just if a word on the device is not 0.

extern "C" __device__ __cudart_builtin__ void cudaGraphSetConditional(ulong condition, uint value);

KERNEL(1) void set_condition(ulong condition, const uint *gate) { cudaGraphSetConditional(condition, *gate != 0); }
