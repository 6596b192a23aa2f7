// ---- Tensor maps. OpenCL has no call that makes one, so each group writes its own ("tensormap.replace").

#define ELEMENT_BYTES (128 / DEPTH)
#define REPLACE(field, type, value) SM_90A("tensormap.replace.tile." field ".shared::cta.b1024." type " [%0], " value ";")

// The element type is the unsigned integer of that size, and swizzle mode 3 is that of 128 bytes.
// A whole warp describes a matrix to TMA, in boxes of `box_lines` swizzled lines.
INLINE void write_map(__global uchar *map, __local uint *draft, const __global void *matrix, uint length, uint lines,
                      ulong leading, uint box_lines) {
    const uint lane = get_local_id(0) % 32, at = address_of(draft);
    draft[lane] = 0;
    sync_warp();
    if (lane == 0) {
        asm volatile(REPLACE("global_address", "b64", "%1") REPLACE("rank", "b32", "1")
                     REPLACE("global_dim", "b32", "0, %2") REPLACE("global_dim", "b32", "1, %3")
                     REPLACE("global_stride", "b64", "0, %4")
                     REPLACE("box_dim", "b32", "0, %5") REPLACE("box_dim", "b32", "1, %6")
                     REPLACE("element_stride", "b32", "0, %7") REPLACE("element_stride", "b32", "1, %7")
                     REPLACE("elemtype", "b32", "%8") REPLACE("interleave_layout", "b32", "0")
                     REPLACE("swizzle_mode", "b32", "3") REPLACE("fill_mode", "b32", "0")
                     ::"r"(at), "l"(matrix), "r"(length), "r"(lines), "l"(leading * ELEMENT_BYTES), "r"(DEPTH), "r"(box_lines),
                       "r"(1), "n"(ELEMENT_BYTES / 2) : "memory");
    }
    sync_warp();
    asm volatile(SM_90A("tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned [%0], [%1], 128;")
                 SM_90A("fence.proxy.tensormap::generic.acquire.gpu [%0], 128;") ::"l"(map), "r"(at) : "memory");
    // The fence only starts to drop what TMA remembers of this address. This waits until it has.
    asm volatile("cp.async.bulk.commit_group;\ncp.async.bulk.wait_group.read 0;" ::: "memory");
    sync_warp();
}

// What lies past the matrix's edges arrives as zeros.
INLINE void copy_box(uint to, const __global uchar *map, uint along, uint line, uint mbarrier) {
    asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.tile.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3}], [%4];"
                 ::"r"(to), "l"(map), "r"(along), "r"(line), "r"(mbarrier) : "memory");
}
