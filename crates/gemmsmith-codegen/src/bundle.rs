use std::fmt;

use gemmsmith_derived::Derived;

/// A program and the launches that compute one problem. Only [`generate`](crate::generate) makes one, and nothing
/// changes it, so its kernels are known to stay inside their operands.
#[derive(Clone, Debug, PartialEq)]
pub struct Bundle(pub(crate) Contents);

impl std::ops::Deref for Bundle {
    type Target = Contents;

    fn deref(&self) -> &Contents {
        &self.0
    }
}

/// What a [`Bundle`] holds.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Contents {
    /// What it was generated from.
    pub derived: Derived,
    /// The kernels.
    pub program: Program,
    /// The launches, each after those that it waits for. The last one waits, directly or not, for all the others.
    pub launches: Vec<Launch>,
    /// The fields of the kernels' `Sizes` argument, in order.
    pub sizes: Vec<(&'static str, usize)>,
}

/// What a driver needs to build the kernels. Many problems share one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Program {
    /// OpenCL C; or CUDA C++, if it was derived for a CUDA device.
    pub source: String,
    /// Build options.
    pub options: String,
    /// Replacements `[from, to]` to make in the built program's binary, which is then built again.
    pub rewrites: Vec<[String; 2]>,
}

impl Program {
    /// Applies [`rewrites`](Self::rewrites) to a binary that is text.
    pub fn rewrite(&self, binary: &str) -> String {
        self.rewrites.iter().fold(binary.to_owned(), |text, [from, to]| text.replace(from, to))
    }

    /// What a rewrite looks for, and `binary` lacks. Built without that rewrite, the program may silently do nothing.
    pub fn missed_rewrite(&self, binary: &str) -> Option<&str> {
        self.rewrites.iter().map(|[from, _]| from.as_str()).find(|from| !binary.contains(from))
    }
}

/// One launch of a kernel, over one dimension.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Launch {
    /// The kernel's name.
    pub name: &'static str,
    /// Its part in the product.
    pub role: Role,
    /// Work-groups; never 0.
    pub groups: usize,
    /// Work-items in each.
    pub group_size: usize,
    /// The earlier launches that must be complete first.
    pub waits_for: Vec<usize>,
    /// The local memory that the launch must provide, beside what the kernel declares.
    pub dynamic_local_bytes: usize,
    /// Whether it may start before the work ahead of it has ended, because it waits for that itself (CUDA's
    /// programmatic dependent launch).
    pub is_dependent: bool,
}

/// A kernel's part in the product.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// Copies operands to the workspace.
    Prepare,
    /// Scales C by β; it may be skipped when β is 1.
    Scale,
    /// Multiplies.
    Multiply,
    /// Adds partial sums into C.
    Reduce,
}

impl Contents {
    /// The kernels' `Sizes` argument.
    pub fn size_bytes(&self) -> Vec<u8> {
        let values = self.sizes.iter().map(|&(_, value)| value);
        if self.derived.wide_indices {
            values.flat_map(|value| (value as u64).to_ne_bytes()).collect()
        } else {
            values.flat_map(|value| (value as u32).to_ne_bytes()).collect()
        }
    }
}

/// The launch plan, one launch to a line, and then the sizes.
impl fmt::Display for Bundle {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        for launch in &self.launches {
            let waits: Vec<_> = launch.waits_for.iter().map(|&index| self.launches[index].name).collect();
            let after = if waits.is_empty() { String::new() } else { format!(", after {}", waits.join(" and ")) };
            writeln!(formatter, "{}: {} groups of {}{after}", launch.name, launch.groups, launch.group_size)?;
        }
        let sizes: Vec<_> = self.sizes.iter().map(|(name, value)| format!("{name}={value}")).collect();
        write!(formatter, "sizes: {}", sizes.join(" "))
    }
}
