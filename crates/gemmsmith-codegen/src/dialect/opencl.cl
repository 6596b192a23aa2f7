// ---- What the kernels need to be OpenCL C.

#define INLINE static inline __attribute__((always_inline))
#define UNLIKELY(condition) (condition)
// CUDA's `long` has only 32 bits on Windows, so the signed integer of 64 bits has a name of its own.
#define Long long

// Left to itself, Intel's compiler may take wider sub-groups, whose work-items have fewer registers.
#ifdef REQUIRED_SUB_GROUP
#define KERNEL(items) \
    __kernel __attribute__((reqd_work_group_size(items, 1, 1), intel_reqd_sub_group_size(REQUIRED_SUB_GROUP)))
#else
#define KERNEL(items) __kernel __attribute__((reqd_work_group_size(items, 1, 1)))
#endif

// An embedded profile may lack 64-bit integers. This reads the low half of each that the host passes in a structure,
// which holds any offset on such a device, and the bits of an f32.
#if defined(__EMBEDDED_PROFILE__) && !defined(cles_khr_int64)
typedef uint LowHalf __attribute__((aligned(8)));
#define ulong LowHalf
#endif

// Kernels whose registers are capped so that `groups` of them fit a compute unit. The host sets the cap, by a build
// option or in the PTX. NVIDIA's compiler ignores the option if a kernel states the size of its group.
#define CAPPED_KERNEL(items, groups) __kernel
#define PERSISTENT_KERNEL(items, groups) KERNEL(items)

// The counters are the first bytes of the workspace.
#define COUNTERS_OFFSET(call) (call).workspace

// CUDA's dependent launches wait here for the kernels before them. An OpenCL queue never starts a kernel early.
#define follow_earlier_kernels() (void)0

// Declares a kernel's local memory.
#define SHARED __local
#define LARGE_SHARED(name, bytes) __local uchar name[bytes] __attribute__((aligned(1024)))
#define LOCAL_ADDRESS(pointer) ((uint)(size_t)(pointer))

#define pair(first, second) ((uint2)(first, second))
#define COMPLEX_OF(Part) JOIN(Part, 2)

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#ifdef cl_khr_int64_base_atomics
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#endif

INLINE float widen_f16(ushort value) { return vload_half(0, (const half *)&value); }
INLINE ushort narrow_f16(float value) {
    ushort bits;
    vstore_half_rte(value, 0, (half *)&bits);
    return bits;
}
