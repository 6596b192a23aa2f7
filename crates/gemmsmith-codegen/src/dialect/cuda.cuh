// ---- What the kernels, which are written in OpenCL C, need to be CUDA C++.

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
#define ulong unsigned long long
typedef long long Long;

#define INLINE static __device__ __forceinline__
#define UNLIKELY(condition) __builtin_expect((condition) != 0, 0)
#define KERNEL(items) extern "C" __global__ __launch_bounds__(items)

// Kernels whose registers are capped so that `groups` of them fit a multiprocessor.
#define CAPPED_KERNEL(items, groups) extern "C" __global__ __launch_bounds__(items, groups)
#if CLUSTER > 1
#define PERSISTENT_KERNEL(items, groups) CAPPED_KERNEL(items, groups) __cluster_dims__(CLUSTER, 1, 1)
#else
#define PERSISTENT_KERNEL CAPPED_KERNEL
#endif

// A dependent launch may start before the work ahead of it has ended, and must touch no memory until it has waited. The
// assembler would move loads through `restrict` pointers above that wait.
#if DEPENDENT_LAUNCHES
#define follow_earlier_kernels() asm volatile("griddepcontrol.wait;\ngriddepcontrol.launch_dependents;" ::: "memory")
#define restrict
#else
#define follow_earlier_kernels() (void)0
#define restrict __restrict__
#endif

// The counters lie at the workspace's pointer. Its offset may then reach into another allocation, which lasts for one call.
#define COUNTERS_OFFSET(call) 0

// Declares a kernel's shared memory. More than 48 KiB must be asked for by the launch.
#define SHARED __shared__
#define LARGE_SHARED(name, bytes) extern __shared__ __align__(1024) uchar name[]
#define LOCAL_ADDRESS(pointer) ((uint)__cvta_generic_to_shared(pointer))

#define __global
#define __local
#define __constant static __device__ const
#define INFINITY __int_as_float(0x7f800000)

#define get_local_id(dimension) threadIdx.x
#define get_group_id(dimension) blockIdx.x
#define get_num_groups(dimension) gridDim.x
#define get_global_id(dimension) ((size_t)blockIdx.x * blockDim.x + threadIdx.x)
#define get_global_size(dimension) ((size_t)gridDim.x * blockDim.x)
#define barrier(fences) __syncthreads()
#define atomic_add atomicAdd
#define atomic_min atomicMin
#define atomic_max atomicMax
#define atomic_xchg atomicExch
#define atomic_cmpxchg(place, expected, value) atomicCAS((uint *)(place), expected, value)
#define atom_cmpxchg(place, expected, value) atomicCAS((ulong *)(place), expected, value)

#define as_float __uint_as_float
#define as_uint __float_as_uint
#define as_double __longlong_as_double
#define as_ulong __double_as_longlong
#define mad fma
#define native_exp2 exp2f
#define native_divide __fdividef
#define clamp(value, least, most) min(max(value, least), most)
#define upsample(high, low) ((ulong)(high) << 32 | (uint)(low))
INLINE int mul_hi(int left, int right) { return __mulhi(left, right); }
INLINE Long clz(Long value) { return __clzll(value); }
INLINE Long convert_long_rte(float value) { return __float2ll_rn(value); }
INLINE Long convert_long_rte(double value) { return __double2ll_rn(value); }

#define pair make_uint2
INLINE uint2 operator+(uint2 left, uint2 right) { return pair(left.x + right.x, left.y + right.y); }
INLINE uint2 operator*(uint2 left, uint2 right) { return pair(left.x * right.x, left.y * right.y); }

// As much of an OpenCL vector of two as the kernels use. A scalar fills both parts.
template <typename Part> struct __align__(2 * sizeof(Part)) Parts {
    Part x, y;
    Parts() = default;
    __device__ Parts(Part both) : x(both), y(both) {}
    __device__ Parts(Part real, Part imaginary) : x(real), y(imaginary) {}
    __device__ Parts operator+(Parts other) const { return {x + other.x, y + other.y}; }
    __device__ Parts operator*(Part factor) const { return {x * factor, y * factor}; }
    __device__ void operator+=(Parts other) { *this = *this + other; }
};
#define COMPLEX_OF(Part) Parts<Part>

INLINE float widen_f16(ushort bits) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
}
INLINE ushort narrow_f16(float value) {
    ushort bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
}

// NVRTC targets sm_90a itself, so nothing is rewritten.
#define SM_90A(instruction) instruction "\n"
#define EXIT_UNTIL_REWRITTEN
