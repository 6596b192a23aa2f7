// ---- The switches of the residues family. Its program has no main kernel: see `residues` in the crate of derivations.
//
// The proof
//   FAST                        whether each row and column must be accurate, or else each element
//   MAGNITUDE_PLANES            the i8 products that bound the sums of magnitudes
//   SAMPLED_ROWS                the rows of each operand whose sums are tried first
// The moduli, and tables with an entry for each modulus or for each number of them
//   FEWEST_MODULI, MOST_MODULI  the numbers among which the device chooses
//   MODULUS_TABLE               each one's `Modulus`
//   NORM_BITS_TABLE             for each number, the bits of a row's norm once it is scaled to integers
//   PROVED_BITS_TABLE           those of them that the proof may count on
//   BASIS_TABLE                 its `Basis`
//   LIMBS                       the 16-bit limbs of the product of all the moduli
// The layout
//   BUNDLE_ROWS                 the rows that a group reads at once
//   ROW_UNIT                    the rows of planes are padded to a multiple of this
//   NORMS_BYTES, VERDICT_BYTES  the room for one `RowNorms`, and for the `Verdict`
//   PANEL_FIELDS                the fields of `Panel`

STATIC_ASSERT(all_kernels_have_one_group_size, GROUP == 256 && HELPER_GROUP == GROUP);
STATIC_ASSERT(a_work_item_reads_eight_values_of_a_step, BUNDLE_ROWS *DEPTH == 8 * GROUP);
STATIC_ASSERT(rows_change_places_within_a_bundle, BUNDLE_ROWS == 16 && ROW_UNIT % BUNDLE_ROWS == 0);
STATIC_ASSERT(a_sum_fits_128_bits, LIMBS <= 8);
