//! Which of the shared flags each subcommand uses. Its help lists only those, though it accepts them all.

use clap::{Arg, Command};

const OUTPUT: &str = "json verbose quiet log";
const DEVICE: &str = "device profile";
/// What decides the kernel that a call gets.
const CHOICE: &str = "cache no_cache accuracy invariant atomics workspace beta";
/// The rest of what describes a call that is timed or checked.
const CALL: &str = "alpha offsets seed csv";

/// The names of the shared flags that a subcommand uses, given as `bench` or `cache list`.
pub fn flags_of(subcommand: &str) -> Vec<&'static str> {
    let groups: &[&str] = match subcommand {
        "run" => &["profile cache no_cache accuracy invariant workspace"],
        "devices" => &[DEVICE],
        "tune" => &[DEVICE, "cache no_cache accuracy atomics workspace beta", CALL],
        "calibrate" => &[DEVICE, "cache accuracy workspace beta seed"],
        "warm" => &[DEVICE, CHOICE, "seed"],
        "bench" | "check" => &[DEVICE, CHOICE, CALL],
        "explain" | "emit" => &[DEVICE, CHOICE],
        "compare" => &["csv"],
        "soak" => &[DEVICE, "workspace seed"],
        "cache list" => &["device cache"],
        "cache bench" | "cache check" | "runcache" => &[DEVICE, "cache accuracy workspace beta", CALL],
        "cache merge" | "cache import" => &["cache"],
        "cache prune" => &["device cache accuracy workspace beta"],
        _ => return Vec::new(),
    };
    groups.iter().chain([&OUTPUT]).flat_map(|group| group.split(' ')).collect()
}

/// Hides the shared flags, and shows them again in each subcommand that uses them.
pub fn with_own_flags(command: Command) -> Command {
    let shared: Vec<_> = command.get_arguments().filter(|flag| flag.is_global_set()).cloned().collect();
    show_in_subcommands(command.mut_args(|flag| flag.hide(true)), "", &shared)
}

fn show_in_subcommands(command: Command, prefix: &str, shared: &[Arg]) -> Command {
    command.mut_subcommands(|subcommand| {
        let name = format!("{prefix}{}", subcommand.get_name());
        let used = flags_of(&name);
        let shown = shared.iter().filter(|flag| used.contains(&flag.get_id().as_str()));
        show_in_subcommands(subcommand.args(shown), &format!("{name} "), shared)
    })
}
