// ---- The f16 scales of weights in blocks.

// CPUs' drivers have an instruction for a vector of f16, and may convert a single one in software.
#if defined __OPENCL_VERSION__ && (defined __x86_64__ || defined __aarch64__)
INLINE float widen_scale(ushort bits) {
    const ushort4 copies = bits;
    return vload_half4(0, (const half *)&copies).s0;
}
#else
#define widen_scale widen_f16
#endif
