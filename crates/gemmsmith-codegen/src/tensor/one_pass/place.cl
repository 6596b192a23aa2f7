// ---- A work-item's part in a bundle: one row, and one octet of each step.

STATIC_ASSERT(a_group_has_an_item_for_each_octet_of_a_step, HELPER_GROUP == BUNDLE_ROWS * OCTETS);

// Its values in the steps that it holds at once.
typedef float Stretch[STRETCH_STEPS][8];

typedef struct {
    Index bundle;  // counted over all of the operand's matrices
    Index matrix, span;
    Index row;  // in the matrix
    uint row_in_bundle, octet;
} BundlePlace;

// The groups of a bundle are neighbours, so that they run together. Neighbouring work-items run along the contiguous side.
INLINE BundlePlace place_in_bundle(bool along_k, Index group, Index spans, Index bundles) {
    const uint item = get_local_id(0);
    BundlePlace place;
    place.bundle = group / spans;
    place.span = group % spans;
    place.matrix = place.bundle / bundles;
    place.row_in_bundle = along_k ? item / OCTETS : item % BUNDLE_ROWS;
    place.octet = along_k ? item % OCTETS : item / BUNDLE_ROWS;
    place.row = place.bundle % bundles * BUNDLE_ROWS + place.row_in_bundle;
    return place;
}

// All of the group calls this. Each work-item gets what all those of its row have found.
INLINE Extremes across_row(Extremes own, __local Extremes *found, BundlePlace place) {
    found[place.octet * BUNDLE_ROWS + place.row_in_bundle] = own;
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    UNROLL for (uint octet = 0; octet < OCTETS; octet++)
        own = merged(own, found[octet * BUNDLE_ROWS + place.row_in_bundle]);
    return own;
}
