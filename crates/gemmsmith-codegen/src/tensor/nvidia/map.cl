// ---- Tensor maps. OpenCL has no call that makes one, so each group writes its own ("tensormap.replace").

#if defined __CUDACC_VER_MAJOR__ && __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ < 1206
#error "this kernel needs NVRTC 12.6 or later: earlier versions take a tensor map's stride in other units"
#endif

// A strided batch of matrices, each of `lines` lines. Sizes count elements, and steps count bytes.
typedef struct {
    const __global void *origin;
    uint length, lines, matrices;
    ulong line_step, matrix_step;
} Mapped;

INLINE Mapped mapped(Job job, const __global void *origin, uint element_bytes, Index length, Index lines, Index leading,
                     Index stride) {
    const Index matrices = stride == 0 ? 1 : job.sizes.tile_count / job.sizes.matrix_tiles;
    const Mapped batch = {origin,
                          (uint)length,
                          (uint)lines,
                          (uint)matrices,
                          (ulong)leading * element_bytes,
                          (ulong)stride * element_bytes};
    return batch;
}

#define IS_MAPPABLE(origin, leading, stride) \
    (!WIDE_INDICES && !LISTED && !job.sizes.has_pointers && \
     IS_ALIGNED(origin, (leading) | (stride), 16 / sizeof *(origin)))

// A group has two maps of each input, and then one of the output for each consumer.
#define INPUT_MAPS 4
INLINE __global uchar *map_of(Job job, uint number) {
    return job.workspace + job.sizes.maps + ((INPUT_MAPS + CONSUMERS) * get_group_id(0) + number) * 128;
}

#define REPLACE(field, type, value) \
    SM_90A("tensormap.replace.tile." field ".shared::cta.b1024." type " [%0], " value ";")

INLINE void draft_map(__local uint *draft, Mapped batch, uint box_length, uint box_lines) {
    const uint lane = get_local_id(0) % 32;
    draft[lane] = 0;
    sync_warp();
    if (lane != 0) return;
    // clang-format off
    asm volatile(REPLACE("global_address", "b64", "%1")
                 REPLACE("rank", "b32", "2")
                 REPLACE("global_dim", "b32", "0, %2")
                 REPLACE("global_dim", "b32", "1, %3")
                 REPLACE("global_dim", "b32", "2, %4")
                 REPLACE("global_stride", "b64", "0, %5")
                 REPLACE("global_stride", "b64", "1, %6")
                 REPLACE("box_dim", "b32", "0, %7")
                 REPLACE("box_dim", "b32", "1, %8")
                 REPLACE("box_dim", "b32", "2, %9")
                 REPLACE("element_stride", "b32", "0, %9")
                 REPLACE("element_stride", "b32", "1, %9")
                 REPLACE("element_stride", "b32", "2, %9")
                 REPLACE("interleave_layout", "b32", "0")
                 REPLACE("fill_mode", "b32", "0")
                 :
                 : "r"(address_of(draft)), "l"(batch.origin), "r"(batch.length), "r"(batch.lines), "r"(batch.matrices),
                   "l"(batch.line_step), "l"(batch.matrix_step), "r"(box_length), "r"(box_lines), "r"(1)
                 : "memory");
    // clang-format on
}

INLINE void publish_map(__global uchar *map, __local uint *draft) {
    sync_warp();
#define PUBLISH "tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned"
    asm volatile(SM_90A(PUBLISH " [%0], [%1], 128;") SM_90A("fence.proxy.tensormap::generic.acquire.gpu [%0], 128;")
                 :
                 : "l"(map), "r"(address_of(draft))
                 : "memory");
    // The fence only starts to drop what TMA remembers of this address. This waits until it has.
    close_bulk_copies();
    AWAIT_BULK_READS(0);
    sync_warp();
}

// A whole warp describes a batch to TMA, in boxes of swizzled lines. The element type is the unsigned integer of that
// size, or else TF32, to which TMA then rounds. Swizzle modes 1, 2 and 3 are for lines of 32, 64 and 128 bytes.
#define ELEMENT_TYPE(element_bytes, rounds) ((rounds) ? 11 : (int)(element_bytes) / 2)
#define WRITE_MAP(map, draft, batch, element_bytes, rounds, line_bytes, box_lines) \
    do { \
        draft_map(draft, batch, (line_bytes) / (element_bytes), box_lines); \
        if (get_local_id(0) % 32 == 0) \
            asm volatile(REPLACE("elemtype", "b32", "%1") REPLACE("swizzle_mode", "b32", "%2") \
                         : \
                         : "r"(address_of(draft)), "n"(ELEMENT_TYPE(element_bytes, rounds)), \
                           "n"(LESSER((line_bytes) / 32, 3)) \
                         : "memory"); \
        publish_map(map, draft); \
    } while (0)

typedef struct {
    uint along, line, matrix;
} Corner;

// What lies past the matrix's edges arrives as zeros.
INLINE void load_box(uint to, const __global uchar *map, Corner corner, uint mbarrier, bool multicast) {
#define LOAD_BOX "cp.async.bulk.tensor.3d.shared::cluster.global.tile.mbarrier::complete_tx::bytes"
#if CLUSTER > 1
    if (multicast) {
        asm volatile(LOAD_BOX ".multicast::cluster [%0], [%1, {%2, %3, %4}], [%5], %6;"
                     :
                     : "r"(to), "l"(map), "r"(corner.along), "r"(corner.line), "r"(corner.matrix), "r"(mbarrier),
                       "h"(WHOLE_CLUSTER)
                     : "memory");
        return;
    }
#endif
    asm volatile(LOAD_BOX " [%0], [%1, {%2, %3, %4}], [%5];"
                 :
                 : "r"(to), "l"(map), "r"(corner.along), "r"(corner.line), "r"(corner.matrix), "r"(mbarrier)
                 : "memory");
}

// Chunks of 16 bytes that lie past the matrix's edges are left out.
INLINE void store_box(const __global uchar *map, Corner corner, uint from) {
    asm volatile("cp.async.bulk.tensor.3d.global.shared::cta.tile.bulk_group [%0, {%1, %2, %3}], [%4];"
                 :
                 : "l"(map), "r"(corner.along), "r"(corner.line), "r"(corner.matrix), "r"(from)
                 : "memory");
}
