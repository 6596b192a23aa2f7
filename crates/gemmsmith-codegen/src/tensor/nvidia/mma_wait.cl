// ---- The end of a step on mma.sync.

// TMA's writes are not ordered after loads that are still on their way.
INLINE void await_products(Real sums[ROW_BLOCKS][BLOCK_SUMS]) {
    if (A_MAPPED || B_MAPPED || A_PACKED || B_PACKED) fence_async_proxy();
}
