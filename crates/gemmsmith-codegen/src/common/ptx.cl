// ---- PTX. Quoted titles, here and below, are sections of NVIDIA's "Parallel Thread Execution ISA".

#define TEXT_(value) #value
#define TEXT(value) TEXT_(value)

INLINE void sync_warp(void) { asm volatile("bar.warp.sync 0xffffffff;" : : : "memory"); }
#define SYNC_SOME(name, items) asm volatile("bar.sync " #name ", %0;" : : "n"(items) : "memory")

// Tells the compiler that a whole warp holds the same value.
INLINE uint uniform(uint value) {
    asm volatile("shfl.sync.idx.b32 %0, %0, 0, 31, 0xffffffff;" : "+r"(value));
    return value;
}

// The consumers' own barriers come after those of the group and the producer.
INLINE void sync_warpgroup(uint warpgroup) { asm volatile("bar.sync %0, 128;" : : "r"(2 + warpgroup) : "memory"); }

INLINE bool any_in_warpgroup(uint warpgroup, bool vote) {
    uint any = vote;
    asm volatile("{\n.reg .pred any;\n"
                 "setp.ne.u32 any, %0, 0;\n"
                 "bar.red.or.pred any, %1, 128, any;\n"
                 "selp.u32 %0, 1, 0, any;\n}"
                 : "+r"(any)
                 : "r"(2 + warpgroup)
                 : "memory");
    return uniform(any);
}

// The value of the lane whose number differs from this one's in `bits`.
INLINE uint from_lane_across(uint value, uint bits) {
    asm volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, 0xffffffff;" : "+r"(value) : "r"(bits));
    return value;
}

INLINE uint from_lane(uint value, uint lane) {
    asm volatile("shfl.sync.idx.b32 %0, %0, %1, 31, 0xffffffff;" : "+r"(value) : "r"(lane));
    return value;
}

INLINE uint total_in_warp(uint value) {
    asm volatile("redux.sync.add.u32 %0, %0, 0xffffffff;" : "+r"(value));
    return value;
}

INLINE uint least_in_warp(uint value) {
    asm volatile("redux.sync.min.u32 %0, %0, 0xffffffff;" : "+r"(value));
    return value;
}

// The union of the sets of bits that the lanes of a warp hold.
INLINE uint united_in_warp(uint set) {
    asm volatile("redux.sync.or.b32 %0, %0, 0xffffffff;" : "+r"(set));
    return set;
}

INLINE void prefetch_line(const __global void *place) { asm volatile("prefetch.global.L2 [%0];" : : "l"(place)); }

// Hides where a value comes from, so that addresses made from it are not computed ahead and held in registers.
INLINE uint opaque(uint value) {
    asm volatile("" : "+r"(value));
    return value;
}

// Written with a shift, this would make the compiler widen the arithmetic that leads to `low` to 64 bits.
INLINE ulong joined_words(uint low, uint high) {
    ulong both;
    asm("mov.b64 %0, {%1, %2};" : "=l"(both) : "r"(low), "r"(high));
    return both;
}

// An mbarrier completes a phase once it has had its arrivals, and the bytes that it expects ("mbarrier").
INLINE void init_mbarrier(uint mbarrier, uint arrivals) {
    asm volatile("mbarrier.init.shared.b64 [%0], %1;" : : "r"(mbarrier), "r"(arrivals) : "memory");
}

INLINE void arrive_at(uint mbarrier) {
    asm volatile("{\n.reg .b64 state;\nmbarrier.arrive.shared.b64 state, [%0];\n}" : : "r"(mbarrier) : "memory");
}

#if CLUSTER > 1
INLINE void sync_cluster(void) {
    asm volatile("fence.mbarrier_init.release.cluster;\n"
                 "barrier.cluster.arrive.relaxed;\n"
                 "barrier.cluster.wait;"
                 :
                 :
                 : "memory");
}

// Arrives at the same mbarrier of any group of the cluster.
INLINE void arrive_in_group(uint mbarrier, uint rank) {
    asm volatile("{\n.reg .b32 remote;\n"
                 "mapa.shared::cluster.u32 remote, %0, %1;\n"
                 "mbarrier.arrive.shared::cluster.b64 _, [remote];\n}"
                 :
                 : "r"(mbarrier), "r"(rank)
                 : "memory");
}
#endif

#if COMPUTE_CAPABILITY >= 90
#define WAIT "try_wait"
#else
#define WAIT "test_wait"
#endif

INLINE void wait_at(uint mbarrier, uint phase) {
    asm volatile("{\n.reg .pred open;\n"
                 "again:\n"
                 "mbarrier." WAIT ".parity.shared.b64 open, [%0], %1;\n@!open bra again;\n}"
                 :
                 : "r"(mbarrier), "r"(phase)
                 : "memory");
}

// Makes this work-item's writes to local memory visible to wgmma and TMA.
INLINE void fence_async_proxy(void) {
#if COMPUTE_CAPABILITY >= 90
    asm volatile("fence.proxy.async.shared::cta;" : : : "memory");
#endif
}

#if !IS_SHORT
INLINE void copy_element(uint to, const __global Accumulator *from, uint bytes) {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;"
                 :
                 : "r"(to), "l"(from), "n"(sizeof(Accumulator)), "r"(bytes)
                 : "memory");
}
#endif

// Copies by the tensor memory accelerator (TMA), whose bytes count towards an mbarrier.
#define HAS_TMA (COMPUTE_CAPABILITY >= 90)
#if HAS_TMA
// On sm_120 the form for clusters becomes a system call, and older drivers know no other.
#if COMPUTE_CAPABILITY >= 120
#define BULK_DESTINATION "shared::cta"
#else
#define BULK_DESTINATION "shared::cluster"
#endif

INLINE void expect_bytes(uint mbarrier, uint bytes) {
    asm volatile("mbarrier.expect_tx.relaxed.cta.shared::cta.b64 [%0], %1;" : : "r"(mbarrier), "r"(bytes) : "memory");
}

// A multicast copy goes to the same place, and counts towards the same mbarrier, in every group of the cluster.
#define WHOLE_CLUSTER ((ushort)((1 << CLUSTER) - 1))

INLINE void copy_bulk(uint to, const __global void *from, uint bytes, uint mbarrier, bool multicast) {
#if CLUSTER > 1
    if (multicast) {
        asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster "
                     "[%0], [%1], %2, [%3], %4;"
                     :
                     : "r"(to), "l"(from), "r"(bytes), "r"(mbarrier), "h"(WHOLE_CLUSTER)
                     : "memory");
        return;
    }
#endif
    asm volatile("cp.async.bulk." BULK_DESTINATION ".global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];"
                 :
                 : "r"(to), "l"(from), "r"(bytes), "r"(mbarrier)
                 : "memory");
}

// A work-item waits until TMA has read the sources of its stores, in sets: all but the newest `still_open`.
INLINE void close_bulk_copies(void) { asm volatile("cp.async.bulk.commit_group;" : : : "memory"); }
#define AWAIT_BULK_READS(still_open) asm volatile("cp.async.bulk.wait_group.read %0;" : : "n"(still_open) : "memory")
#endif
