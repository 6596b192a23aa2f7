// ---- Copies from global to local memory that pass no register, on the devices that have them. Others copy at once.

// A source size of 0 reads nothing. The form that takes a predicate is newer than some drivers.
#define SEND_BYTES(kind, bytes, to, from, row, rows) \
    asm volatile("{\n.reg .pred present;\n.reg .u32 size;\nsetp.lt.s32 present, %2, %3;\nselp.u32 size, " #bytes \
                 ", 0, present;\n" \
                 "cp.async." kind ".shared.global.L2::128B [%0], [%1], " #bytes ", size;\n}" \
                 : \
                 : "r"(address_of(to)), "l"(from), "r"(row), "r"(rows) \
                 : "memory")
