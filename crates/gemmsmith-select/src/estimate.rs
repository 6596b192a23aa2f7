use gemmsmith_geometry::Dialect;

/// The seconds that one call is predicted to take, among many of its kind.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Estimate {
    /// When the host makes the calls back to back. A small problem is then bound by the host.
    pub in_stream: f64,
    /// When they are replayed from a CUDA graph with ordinary edges, which leaves only the device's share.
    pub in_graph: f64,
}

impl Estimate {
    /// One that is the same either way.
    pub(crate) fn of(seconds: f64) -> Self {
        Self { in_stream: seconds, in_graph: seconds }
    }

    pub(crate) fn times(self, factor: f64) -> Self {
        Self { in_stream: factor * self.in_stream, in_graph: factor * self.in_graph }
    }

    /// One of the two.
    pub fn seconds(self, is_in_graph: bool) -> f64 {
        if is_in_graph { self.in_graph } else { self.in_stream }
    }

    /// What kernels are compared by. A call gets the same kernels inside and outside graphs, which only CUDA has.
    pub fn overall(self, dialect: Dialect) -> f64 {
        if dialect == Dialect::Cuda { 0.5 * (self.in_stream + self.in_graph) } else { self.in_stream }
    }
}
