// ---- PTX.

#define TEXT_(value) #value
#define TEXT(value) TEXT_(value)

INLINE void sync_warp(void) { asm volatile("bar.warp.sync 0xffffffff;" ::: "memory"); }
#define SYNC_SOME(name, items) asm volatile("bar.sync " #name ", %0;" ::"n"(items) : "memory")

// Tells the compiler that a whole warp holds the same value.
INLINE uint uniform(uint value) {
    asm volatile("shfl.sync.idx.b32 %0, %0, 0, 31, 0xffffffff;" : "+r"(value));
    return value;
}

// The consumers' own barriers come after those of the group, the producer and the reducers.
INLINE void sync_warpgroup(uint warpgroup) { asm volatile("bar.sync %0, 128;" ::"r"(3 + warpgroup) : "memory"); }

INLINE bool any_in_warpgroup(uint warpgroup, bool vote) {
    uint any = vote;
    asm volatile("{\n.reg .pred any;\nsetp.ne.u32 any, %0, 0;\nbar.red.or.pred any, %1, 128, any;\nselp.u32 %0, 1, 0, any;\n}"
                 : "+r"(any) : "r"(3 + warpgroup) : "memory");
    return uniform(any);
}

// Hides where a value comes from, so that addresses made from it are not computed ahead and held in registers.
INLINE uint opaque(uint value) {
    asm volatile("" : "+r"(value));
    return value;
}

INLINE void prepare_gate(uint gate, uint arrivals) {
    asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(gate), "r"(arrivals) : "memory");
}

INLINE void arrive_at(uint gate) {
    asm volatile("{\n.reg .b64 state;\nmbarrier.arrive.shared.b64 state, [%0];\n}" ::"r"(gate) : "memory");
}

#if COMPUTE_CAPABILITY >= 90
#define WAIT "try_wait"
#else
#define WAIT "test_wait"
#endif

INLINE void wait_at(uint gate, uint phase) {
    asm volatile("{\n.reg .pred open;\nagain:\nmbarrier." WAIT ".parity.shared.b64 open, [%0], %1;\n@!open bra again;\n}"
                 ::"r"(gate), "r"(phase) : "memory");
}

// Makes this work-item's writes to local memory visible to wgmma and the copy engine.
INLINE void fence_async(void) {
#if COMPUTE_CAPABILITY >= 90
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
#endif
}

// Asynchronous copies by one work-item. Past `bytes`, they write zeros and read nothing.
INLINE void copy_chunk(uint to, const __global void *from) {
    asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16;" ::"r"(to), "l"(from) : "memory");
}

INLINE void copy_part_of_chunk(uint to, const __global void *from, uint bytes) {
    asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;" ::"r"(to), "l"(from), "r"(bytes) : "memory");
}

#if !IS_F16 && !IS_BF16
INLINE void copy_element(uint to, const __global Stored *from, uint bytes) {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(to), "l"(from), "n"(sizeof(Stored)), "r"(bytes) : "memory");
}
#endif

// Copies by the copy engine, whose bytes count towards a gate.
#define HAS_ENGINE (COMPUTE_CAPABILITY >= 90)
#if HAS_ENGINE
// On sm_120 the form for clusters becomes a system call, and older drivers know no other.
#if COMPUTE_CAPABILITY >= 120
#define BULK_DESTINATION "shared::cta"
#else
#define BULK_DESTINATION "shared::cluster"
#endif

INLINE void expect_bytes(uint gate, uint bytes) {
    asm volatile("mbarrier.expect_tx.relaxed.cta.shared::cta.b64 [%0], %1;" ::"r"(gate), "r"(bytes) : "memory");
}

INLINE void copy_bulk(uint to, const __global void *from, uint bytes, uint gate) {
    expect_bytes(gate, bytes);
    asm volatile("cp.async.bulk." BULK_DESTINATION ".global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];"
                 ::"r"(to), "l"(from), "r"(bytes), "r"(gate) : "memory");
}
#endif

// Four 8 x 8 matrices of 16-bit values. Lanes 8i to 8i + 7 give the lines of matrix i.
INLINE void load_matrices(uint *words, uint line, bool transposed) {
    if (transposed) {
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3]) : "r"(line) : "memory");
    } else {
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3]) : "r"(line) : "memory");
    }
}
