// ---- The ring of stages between the producer and the consumers.

#define B_OFFSET A_BYTES
#define STAGE_BYTES (A_BYTES + B_BYTES)

// A stage has an mbarrier whose phase ends when it is full, and one whose phase ends when it is empty. The groups of a
// cluster `multicast` the narrow operand, if TMA brings both. A stage must then be empty in all of them.
typedef struct {
    __local uchar *stages;
    uint mbarriers;
    bool multicast;
} Ring;
typedef struct {
    uint stage, phase;
} Cursor;

INLINE __local uchar *stage_at(Ring ring, Cursor cursor) { return ring.stages + cursor.stage * STAGE_BYTES; }
INLINE uint full_mbarrier(Ring ring, Cursor cursor) { return ring.mbarriers + 8 * cursor.stage; }
INLINE uint empty_mbarrier(Ring ring, Cursor cursor) { return ring.mbarriers + 8 * (STAGES + cursor.stage); }

INLINE void advance(Cursor *cursor) {
    cursor->stage++;
    if (cursor->stage == STAGES) {
        cursor->stage = 0;
        cursor->phase ^= 1;
    }
}

INLINE Cursor before(Cursor cursor) {
    const Cursor earlier = {(cursor.stage == 0 ? STAGES : cursor.stage) - 1, cursor.phase ^ (cursor.stage == 0)};
    return earlier;
}

// All of the group calls this before it uses the ring. The counts are the arrivals that end each mbarrier's phase.
INLINE void init_ring(Ring ring, uint full_arrivals, uint empty_arrivals) {
    const uint item = get_local_id(0);
    if (item < STAGES) {
        const Cursor cursor = {item, 0};
        init_mbarrier(full_mbarrier(ring, cursor), full_arrivals);
        init_mbarrier(empty_mbarrier(ring, cursor), empty_arrivals);
        fence_async_proxy();
    }
    barrier(CLK_LOCAL_MEM_FENCE);
}

INLINE Cursor first_to_consume(void) {
    const Cursor cursor = {0, 0};
    return cursor;
}

// A wait for phase 1 of a new mbarrier ends at once, so the producer finds every stage empty at first.
INLINE Cursor first_to_fill(void) {
    const Cursor cursor = {0, 1};
    return cursor;
}

INLINE void await_full(Ring ring, Cursor cursor) { wait_at(full_mbarrier(ring, cursor), cursor.phase); }
INLINE void await_empty(Ring ring, Cursor cursor) { wait_at(empty_mbarrier(ring, cursor), cursor.phase); }
