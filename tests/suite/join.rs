//! The protocol by which the tensor family's groups share the join of a tile. On a GPU, timing decides which paths run.

use gemmsmith_tests::output_of_c_program;

#[test]
fn each_share_is_joined_once_and_after_all_parts_however_few_groups_run_together() {
    let outcomes = output_of_c_program("shares.c", "");

    let counts: Vec<usize> = outcomes.split_whitespace().map(|count| count.parse().unwrap()).collect();
    assert!(counts.len() == 3 && counts.iter().all(|&count| count > 100), "an outcome is too rare: {outcomes}");
}
