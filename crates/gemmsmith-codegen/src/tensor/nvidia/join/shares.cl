// ---- Which group joins each share of a tile. The groups of the first slices own a share each, and wait at the tile's
// counter for all of its parts. Nothing promises that the groups run together, so an owner that waits too long hands its
// share to the group that arrives last. So does one that has other work to do.
//
// The counter's low half counts arrivals. Its high half has a bit for each share that has been handed over.

#define MOST_SHARES 16
#define FIRST_SHARE_BIT 16
// A poll takes about half a microsecond. The groups of one wave seldom end more than a few microseconds apart.
#define MOST_POLLS_FOR_PARTS 24

INLINE uint arrivals_in(uint count) { return count % (1 << FIRST_SHARE_BIT); }

// The last group to arrive resets the counter, which then stays 0 until the next launch.
INLINE bool shows_all_parts(uint count, uint slices) { return count == 0 || arrivals_in(count) == slices; }

// Counts a group's part, and returns the set of shares that the group must join. If there are any, all of the tile's parts
// have been stored. `own` is the bit of the group's own share, or 0 if it has none.
INLINE uint arrive_for_shares(__global uint *counter, uint slices, uint own, bool may_wait) {
    const uint handed_over = own << FIRST_SHARE_BIT;
    uint count = add_to_counter(counter, may_wait ? 1 : 1 + handed_over);
    if (arrivals_in(count) == slices) {
        reset_counter(counter);
        return own | count >> FIRST_SHARE_BIT;
    }
    if (own == 0 || !may_wait) return 0;

    ROLLED for (uint polls = 0; polls < MOST_POLLS_FOR_PARTS && !shows_all_parts(count, slices); polls++)
        count = read_counter(counter);
    // The hand-over takes effect only if no group has arrived meanwhile, so the last one cannot miss it.
    ROLLED while (!shows_all_parts(count, slices)) {
        const uint expected = count;
        count = compare_and_swap(counter, expected, expected + handed_over);
        if (count == expected) return 0;
    }
    return own;
}
