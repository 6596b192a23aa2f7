// ---- Copies from global to local memory that pass no register, on the devices that have them. Others copy at once.

// A source size of 0 reads nothing. The form that takes a predicate is newer than some drivers.
#define SEND_BYTES(kind, bytes, to, from, row, rows) \
    asm volatile("{\n.reg .pred present;\n.reg .u32 size;\nsetp.lt.s32 present, %2, %3;\nselp.u32 size, " #bytes ", 0, present;\n" \
                 "cp.async." kind ".shared.global.L2::128B [%0], [%1], " #bytes ", size;\n}" \
                 ::"r"(address_of(to)), "l"(from), "r"(row), "r"(rows) : "memory")

// Sends an aligned run. Unless `row < rows`, it reads nothing and writes zeros.
INLINE void send_run(__local Real *to, const __global Stored *from, uint width, int row, int rows) {
#if HAS_ASYNCHRONOUS_COPIES && !IS_F16 && !IS_BF16
    const uint bytes = width * sizeof(Stored);
    if (bytes == 4) SEND_BYTES("ca", 4, to, from, row, rows);
    else if (bytes == 8) SEND_BYTES("ca", 8, to, from, row, rows);
    else SEND_BYTES("cg", 16, to, from, row, rows);
#else
    UNROLL for (uint i = 0; i < 4; i++)
        if (i < width) to[i] = row < rows ? widen(from[i]) : 0;
#endif
}
