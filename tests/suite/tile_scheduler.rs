//! The tile scheduler of the tensor family. Only a GPU runs its kernels, and a fault in their relay would hang that GPU.

use std::fmt::Write;

use gemmsmith::{
    derived::{Kernel, derive},
    geometry::{DeviceProfile, Family},
    tune::{Signatures, Soak},
};
use gemmsmith_tests::output_of_c_program;

#[test]
fn groups_do_every_step_once_and_wait_only_for_sums_that_are_handed_on() {
    let profile = DeviceProfile::hopper();
    let mut schedules = String::new();
    for seed in 0..200 {
        let soak = Soak::draw(Signatures::General, seed, Family::Tensor, &profile, 3000, 24).unwrap();
        for (geometry, _) in &soak.calls {
            let derived = derive(geometry, &soak.params, &profile).unwrap();
            let Kernel::Tensor(kernel) = derived.kernel else { panic!("{} is not of the family", soak.params) };
            let tiles = derived.grid.tile_count;
            let steps = derived.grid.steps;
            let schedule = kernel.schedule(&derived.grid);
            writeln!(schedules, "{} {tiles} {} {steps} {}", schedule.groups, schedule.slices, schedule.uncut_units)
                .unwrap();
        }
    }

    let relays = output_of_c_program("tile_scheduler.c", &schedules);

    assert_eq!(relays.lines().count(), schedules.lines().count());
    let with_relays = relays.lines().filter(|&count| count != "0").count();
    assert!(with_relays > 100, "only {with_relays} schedules relay any unit");
}
