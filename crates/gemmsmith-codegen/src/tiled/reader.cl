// Where a work-item finds its piece of an operand.
typedef struct {
    const __global Stored *first;
    Index leading;
    int rows_left;
    bool whole;  // the tile has all of its rows, and vectors are aligned
} Reader;
