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
