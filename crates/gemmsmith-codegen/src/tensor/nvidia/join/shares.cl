// ---- Which group joins each share of a tile. Share i belongs to the group that has slice i, which waits at the tile's
// counter until all the parts are stored. Nothing promises that the groups run together, so an owner that waits too long
// abandons its share. So does one that has other work to do. The group that arrives last joins the abandoned shares.
//
// The counter's low half counts arrivals. Its high half has a bit for each abandoned share.

#define MOST_SHARES 16
#define FIRST_SHARE_BIT 16
// A poll takes about half a microsecond. The groups of one wave seldom end more than a few microseconds apart.
#define MOST_POLLS_FOR_PARTS 24

INLINE uint arrivals_in(uint state) { return state % (1 << FIRST_SHARE_BIT); }

// The last group to arrive resets the counter, which then stays 0 until the next launch.
INLINE bool shows_all_parts(uint state, uint slices) { return state == 0 || arrivals_in(state) == slices; }

// Counts a group's part, and returns the set of shares that the group must join. If there are any, all of the tile's parts
// have been stored. `own` is the bit of the group's own share, or 0 if it has none.
INLINE uint arrive_for_shares(__global uint *counter, uint slices, uint own, bool may_wait) {
    const uint abandoned = own << FIRST_SHARE_BIT;
    uint state = add_to_counter(counter, may_wait ? 1 : 1 + abandoned);
    if (arrivals_in(state) == slices) {
        reset_counter(counter);
        return own | state >> FIRST_SHARE_BIT;
    }
    if (own == 0 || !may_wait) return 0;

    ROLLED for (uint polls = 0; polls < MOST_POLLS_FOR_PARTS && !shows_all_parts(state, slices); polls++)
        state = read_counter(counter);
    // The bit is set only if no group has arrived since the last read, so the last group to arrive cannot miss it.
    ROLLED while (!shows_all_parts(state, slices)) {
        const uint expected = state;
        state = compare_and_swap(counter, expected, expected + abandoned);
        if (state == expected) return 0;
    }
    return own;
}
