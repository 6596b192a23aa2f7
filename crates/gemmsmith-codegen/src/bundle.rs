use std::fmt;

use gemmsmith_derived::{Derived, Launch};

use crate::Program;

/// All that another host program needs in order to compute one problem: the kernels, and how to launch them.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Bundle {
    /// What it was generated from.
    pub derived: Derived,
    /// The kernels.
    pub program: Program,
    /// The launches, each after those that it waits for.
    pub launches: Vec<Launch>,
    /// The fields of the kernels' `Sizes` argument, in order.
    pub sizes: Vec<(&'static str, usize)>,
}

/// The launch plan, one launch to a line, and then the sizes.
impl fmt::Display for Bundle {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Launch { kernel, groups, waits_for, .. } in &self.launches {
            let waits: Vec<_> = self.launches[waits_for.clone()].iter().map(|launch| launch.kernel.name).collect();
            let after = if waits.is_empty() { String::new() } else { format!(", after {}", waits.join(" and ")) };
            writeln!(formatter, "{}: {groups} groups of {}{after}", kernel.name, kernel.group_size)?;
        }
        let sizes: Vec<_> = self.sizes.iter().map(|(name, value)| format!("{name}={value}")).collect();
        write!(formatter, "sizes: {}", sizes.join(" "))
    }
}
