// ---- Where the producer finds a tile of an operand.

typedef struct {
    const __global uchar *origin;
    uint first, count;  // rows
    uint matrix;
    bool aligned;
} Source;

// Each tensor map has a warp of the producer to itself, so that all are written at once. Its first work-item then uses
// it. Maps 0 and 1 are those of the two inputs, and 2 and 3 those of their last, partial tiles.
#define REQUESTERS (A_HAS_EDGE_MAP || B_HAS_EDGE_MAP ? 4 : 2)
INLINE bool is_requester(uint item) { return item % 32 == 0 && item / 32 < REQUESTERS; }
