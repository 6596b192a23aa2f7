/// Why parameters cannot compute a problem on a device, and what to change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum NotDerivable {
    /// A field holds a value that its key does not accept.
    #[error("{key} cannot be {value}")]
    #[non_exhaustive]
    Value {
        /// The key.
        key: &'static str,
        /// Its value.
        value: u32,
    },
    /// The device lacks a feature.
    #[error("the device does not offer {0}")]
    Unsupported(&'static str),
    /// The kernel needs more of something than the device has.
    #[error("the kernel needs {needed} {what}, and the limit is {limit}")]
    #[non_exhaustive]
    Limit {
        /// What is short.
        what: &'static str,
        /// How many the kernel needs.
        needed: usize,
        /// How many there are.
        limit: usize,
    },
    /// The workspace is capped below what the kernels need.
    #[error(
        "the kernels need {needed} bytes of workspace, and {allowed} are allowed: raise the cap, or pack and split less"
    )]
    #[non_exhaustive]
    Workspace {
        /// Bytes needed.
        needed: usize,
        /// Bytes allowed.
        allowed: usize,
    },
    /// No group has this size and skew.
    #[error("a group of MAC{size} cannot have the shape SKW{skew}: move SKW towards 10, or raise MAC")]
    #[non_exhaustive]
    GroupShape {
        /// Work-items in the group.
        size: usize,
        /// Its skew.
        skew: usize,
    },
    /// Vectors do not divide the contiguous side of an operand's local tile.
    #[error("vectors of {width} do not divide the contiguous side, {length}, of {operand}'s tile: lower its VEW")]
    #[non_exhaustive]
    VectorWidth {
        /// The operand.
        operand: gemmsmith_geometry::Operand,
        /// Its vector width.
        width: usize,
        /// The side that the vectors run along.
        length: usize,
    },
    /// The group cannot share the loads of a local tile evenly.
    #[error(
        "{items} work-items cannot share the {loads} loads of {operand}'s tile evenly: raise UNR or MIC, or lower VEW or MAC"
    )]
    #[non_exhaustive]
    UnevenLoads {
        /// The operand.
        operand: gemmsmith_geometry::Operand,
        /// Loads in one tile.
        loads: usize,
        /// Work-items in the group.
        items: usize,
    },
    /// Two keys, or a key and the element type, do not go together.
    #[error("{0}")]
    Conflict(&'static str),
}

impl NotDerivable {
    pub(crate) fn unless_within(what: &'static str, needed: usize, limit: usize) -> Result<(), Self> {
        if needed > limit { Err(Self::Limit { what, needed, limit }) } else { Ok(()) }
    }

    pub(crate) fn conflict_if(conflict: bool, message: &'static str) -> Result<(), Self> {
        if conflict { Err(Self::Conflict(message)) } else { Ok(()) }
    }
}
