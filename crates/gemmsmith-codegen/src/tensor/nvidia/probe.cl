// Multiplies matrices of ones and twos at the far end of LOCAL_BYTES of local memory. Every sum must be 32.

__kernel __attribute__((reqd_work_group_size(128, 1, 1))) void probe(__global float *results) {
    __local uint memory[LOCAL_BYTES / 4] __attribute__((aligned(128)));
    EXIT_UNTIL_REWRITTEN;
    const uint item = get_local_id(0);
    const uint ones = 0x3f803f80;
    const uint twos = 0x40004000;
    __local uint *narrow = memory + LOCAL_BYTES / 4 - 128;
    narrow[item] = twos;
    float sums[4] = {0};
#if WGMMA
    asm volatile("fence.proxy.async.shared::cta;" : : : "memory");
    barrier(CLK_LOCAL_MEM_FENCE);
    const ulong descriptor = upsample(8u, ((uint)(size_t)narrow >> 4 & 0x3fff) | 8u << 16);
    asm volatile(
        SM_90A("wgmma.fence.sync.aligned;") SM_90A(
            "wgmma.mma_async.sync.aligned.m64n8k16.f32.bf16.bf16 {%0, %1, %2, %3}, {%4, %4, %4, %4}, %5, 1, 1, 1, 0;")
            SM_90A("wgmma.commit_group.sync.aligned;") SM_90A("wgmma.wait_group.sync.aligned 0;")
                 : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
                 : "r"(ones), "l"(descriptor)
                 : "memory");
#else
    barrier(CLK_LOCAL_MEM_FENCE);
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 "
                 "{%0, %1, %2, %3}, {%4, %4, %4, %4}, {%5, %5}, {%0, %1, %2, %3};"
                 : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
                 : "r"(ones), "r"(narrow[127 - item]));
#endif
    vstore4((float4)(sums[0], sums[1], sums[2], sums[3]), item, results);
}
