// ---- What NVIDIA's asynchronous copies to local memory need. Other devices copy at once, with nothing to wait for.

#define HAS_ASYNCHRONOUS_COPIES (COMPUTE_CAPABILITY >= 80)

#if HAS_ASYNCHRONOUS_COPIES
INLINE uint address_of(const __local void *pointer) { return LOCAL_ADDRESS(pointer); }

// A work-item waits for its copies in sets: all but the newest `still_open`.
INLINE void close_copies(void) { asm volatile("cp.async.commit_group;" : : : "memory"); }
#define AWAIT_COPIES(still_open) asm volatile("cp.async.wait_group %0;" : : "n"(still_open) : "memory")
#else
INLINE void close_copies(void) {}
#define AWAIT_COPIES(still_open)
#endif
