// ---- The producer: one warpgroup that does all the reading of global memory.

#define IN_FLIGHT (STAGES - READY_STAGES)

#if CONVERTS
INLINE void convert_narrow(__local uchar *block, uint item) {
    UNROLL_BY_2 for (uint first = 0; first < B_PLANE_OCTETS; first += 128) {
        const uint unit = first + item, plane_row = unit % B_PLANE_ROWS, octet = unit / B_PLANE_ROWS;
        const uint width = B_ALONG_K ? B_OCTET_RUN : 1;
        if (B_PLANE_OCTETS % 128 != 0 && unit >= B_PLANE_OCTETS) break;
        b_Stored values[OCTET_ELEMENTS];
        UNROLL for (uint i = 0; i < OCTET_ELEMENTS; i += width) {
            const uint at = b_raw_at(plane_row / B_UNFOLDED, OCTET_ELEMENTS * octet + i);
            READ_RUN(__local, b_Stored, values + i, (__local b_Stored *)(block + at), width);
        }
        B_WRITE_OCTET(__local, block + B_RAW_BYTES, plane_row, octet, values);
    }
}
#elif ROUNDS_BY_TMA
// For an operand that TMA cannot bring after all.
INLINE void round_narrow(__local uint *block, uint item) {
    UNROLL_BY_4 for (uint at = item; at < B_RAW_BYTES / 4; at += 128) block[at] = round_to_tf32(as_float(block[at]));
}
#endif

// Hands the oldest stage in flight to the consumers, once its copies have landed.
INLINE void hand_over(Ring ring, Cursor *oldest, bool b_tma, uint item) {
    AWAIT_COPIES(IN_FLIGHT - 1);
#if CONVERTS
    SYNC_SOME(1, 128);
    convert_narrow(stage_at(ring, *oldest) + B_OFFSET, item);
#elif ROUNDS_BY_TMA
    SYNC_SOME(1, 128);
    if (!b_tma) round_narrow((__local uint *)(stage_at(ring, *oldest) + B_OFFSET), item);
#endif
    if (WGMMA) fence_async_proxy();
    sync_warp();
    if (item % 32 == 0) arrive_at(full_mbarrier(ring, *oldest));
    advance(oldest);
}

INLINE void produce(Job job, Ring ring, __local uint *drafts, uint item) {
    const bool a_tma = a_by_tma(job), b_tma = b_by_tma(job), by_hand = !a_tma || !b_tma;
#if A_MAPPED
    if (a_tma) a_write_maps(job, drafts, uniform(item / 32));
#endif
#if B_MAPPED
    if (b_tma) b_write_maps(job, drafts, uniform(item / 32));
#endif
    if (!by_hand && !is_requester(item)) return;

    Cursor newest = {0, 1}, oldest = {0, 0};  // at first every stage is empty
    uint in_flight = 0;
    Work work;
    for (Agenda agenda = agenda_of_group(job.sizes); take(&agenda, job.sizes, &work);) {
        const Tile tile = own_tile(job.sizes, work);
        const Problem problem = problem_of(job, tile.batch);
        const Source a_source = a_open(job, problem, tile), b_source = b_open(job, problem, tile);
        const Index end = problem.k == 0 ? 0 : work.first_step + work.steps;
        ROLLED for (Index step = work.first_step; step < end; step++, advance(&newest)) {
            if (by_hand && in_flight == IN_FLIGHT) hand_over(ring, &oldest, b_tma, item), in_flight--;
            wait_at(empty_mbarrier(ring, newest), newest.phase);
            a_request(job, a_source, step, stage_at(ring, newest), full_mbarrier(ring, newest), a_tma, false, item);
            b_request(job, b_source, step, stage_at(ring, newest) + B_OFFSET, full_mbarrier(ring, newest), b_tma,
                      ring.multicast, item);
            if (by_hand) close_copies(), in_flight++;
            else arrive_at(full_mbarrier(ring, newest));
        }
    }
    // Empty groups of copies push the last ones out.
    for (uint i = in_flight; by_hand && i < IN_FLIGHT; i++) close_copies();
    ROLLED for (; in_flight > 0; in_flight--) hand_over(ring, &oldest, b_tma, item), close_copies();
    // A group must not end while another of its cluster has still to arrive at one of its mbarriers.
    ROLLED for (uint i = 0; ring.multicast && i < STAGES; i++, advance(&newest))
        wait_at(empty_mbarrier(ring, newest), newest.phase);
}
