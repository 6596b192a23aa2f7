//! A model of cuBLAS in f32 and f64, real and complex, and the margin by which ours must be ahead for the stand-in to serve a call.

use gemmsmith_derived::{Derived, Product};
use serde::{Deserialize, Serialize};

use crate::{
    Estimate, Selector,
    machine::{Machine, operand_bytes},
    waves::{is_aligned, overlapped},
};

/// The least predicted speed over cuBLAS at which a call is served on Hopper. Together the two models are wrong by about a
/// tenth.
pub const LEAST_MARGIN: f64 = 1.1;

/// A calibration times no f64. cuBLAS cannot pass the units' peak, but our own estimate may be out by this much.
const UNTIMED_DOUBLE_MARGIN: f64 = 2.0;

/// Up to this many rows or columns, cuBLAS has kernels that only stream the other operand.
const NARROW_SIDE: usize = 4;
/// Its slices of k are no shorter than this.
const SHORTEST_SLICE: f64 = 32.0;
/// Its narrow kernels give one thread no more of k than this.
const LONGEST_CHAIN: f64 = 4096.0;
/// With fewer rows or columns than this, to scale and pack the operands takes longer than all of cuBLAS's TF32.
const SHORTEST_TF32_SIDE: usize = 768;
/// With a shorter k than this, the traffic of C binds both libraries' TF32, and the models mistake which is ahead.
const SHORTEST_TF32_K: usize = 1280;

/// The arithmetic that a program lets cuBLAS use for f32.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum CublasMath {
    /// f32 FMA.
    #[default]
    Plain,
    /// TF32 on the matrix units.
    Tf32,
}

impl CublasMath {
    /// Both.
    pub const ALL: [Self; 2] = [Self::Plain, Self::Tf32];

    /// What a calibration calls it.
    pub fn name(self) -> &'static str {
        ["plain", "tf32"][self as usize]
    }

    /// Whether the model of cuBLAS holds for this m, n and k. Any other call is passed on.
    pub fn is_modelled(self, [m, n, k]: [usize; 3]) -> bool {
        self.is_plain() || (m.min(n) >= SHORTEST_TF32_SIDE && k >= SHORTEST_TF32_K)
    }

    /// Whether the stand-in would serve such a call with these kernels. In f64, ours are only level with cuBLAS's.
    pub fn may_be_served_by(self, kernels: &Derived) -> bool {
        match self {
            Self::Plain => !kernels.product.element.is_double() || kernels.residue_panels().is_some(),
            Self::Tf32 => kernels.params.is_scaled_tf32(),
        }
    }

    pub(crate) fn is_plain(&self) -> bool {
        *self == Self::Plain
    }
}

impl Selector<'_> {
    /// The time that cuBLAS would take. The fit leans towards short times, so that a doubtful call is passed on.
    pub fn cublas_estimate(&self, math: CublasMath) -> Estimate {
        let product = self.shape.product();
        let machine = &self.machine;
        let costs = &machine.coefficients.cublas;
        let memory = machine.stream_operands(product);
        let narrow_side = product.inputs[0].rows.min(product.inputs[1].rows);
        let kernels = if math == CublasMath::Tf32 {
            overlapped(tf32_seconds(product, machine), memory * costs.tf32_memory_slowness)
        } else if product.element.is_double() {
            overlapped(double_seconds(product, machine), memory)
        } else if narrow_side <= NARROW_SIDE {
            let slowness = costs.vector_slowness + costs.column_slowness * narrow_side.saturating_sub(1) as f64;
            memory * slowness + (product.k as f64).min(LONGEST_CHAIN) * costs.chain_cycles / machine.hertz
        } else {
            let tiles = [(128, costs.large_tile_share), (64, costs.medium_tile_share), (32, costs.small_tile_share)];
            let times = tiles.map(|(side, share)| tiled_seconds(product, machine, side, share));
            overlapped(times.into_iter().fold(f64::INFINITY, f64::min), memory * costs.memory_slowness)
        };
        let in_graph = costs.graph_launch + kernels;
        // Only its GEMM spends time on the host to choose a kernel.
        let host = if product.signature.triangle.is_some() { 0.0 } else { costs.host };
        Estimate { in_stream: overlapped(in_graph + costs.stream_gap, host), in_graph }
    }

    /// The predicted speed over cuBLAS of kernels with this estimate: the lesser of that inside a graph and that outside.
    pub fn speed_over_cublas(&self, ours: Estimate, math: CublasMath) -> f64 {
        let theirs = self.cublas_estimate(math);
        (theirs.in_stream / ours.in_stream).min(theirs.in_graph / ours.in_graph)
    }

    /// The least such speed at which a call is served; `None` if cuBLAS has not been timed on this GPU.
    pub fn cublas_margin(&self, math: CublasMath) -> Option<f64> {
        let calibrated = self.policy.calibration.as_ref().and_then(|calibration| calibration.margins[math as usize]);
        let is_hopper = self.profile.is_hopper();
        let is_untimed = self.shape.product().element.is_double() && !is_hopper;
        let margin = calibrated.or(is_hopper.then_some(LEAST_MARGIN))?;
        Some(if is_untimed { margin * UNTIMED_DOUBLE_MARGIN } else { margin })
    }
}

/// The time of a large product in TF32. Only large ones are ever served, so the last wave's idle units are left out.
fn tf32_seconds(product: &Product, machine: &Machine) -> f64 {
    let costs = &machine.coefficients.cublas;
    // TMA needs lines that start on 16 bytes, and wgmma cannot transpose TF32 in local memory.
    let share = if !product.inputs.iter().all(|input| is_aligned(input, 4)) {
        costs.tf32_unaligned_share
    } else if product.inputs.iter().any(|input| input.along_k) {
        costs.tf32_share
    } else {
        costs.tf32_across_share
    };
    let [rows, columns] = product.shape().map(|length| length.next_multiple_of(64) as f64);
    let sums = product.batch as f64 * rows * columns * if product.signature.triangle.is_some() { 0.5 } else { 1.0 };
    let rate = share * machine.matrix_lanes / 2.0 * machine.units * machine.hertz;
    sums * (product.k as f64 + costs.tf32_store_issue) / rate
}

/// The same in f64. cuBLAS computes all of a Gram matrix.
fn double_seconds(product: &Product, machine: &Machine) -> f64 {
    let costs = &machine.coefficients.cublas;
    let [rows, columns] = product.shape().map(|length| length as f64);
    let sums = product.batch as f64 * rows * columns * if product.signature.triangle.is_some() { 0.5 } else { 1.0 };
    let rate = costs.double_share * 2.0 * machine.lanes * machine.units * machine.hertz;
    sums * product.real_products() as f64 * (product.k as f64 + costs.double_store_issue) / rate
}

/// The time of square tiles whose loop reaches `share` of the lanes' peak: with k whole, or split to fill the device.
fn tiled_seconds(product: &Product, machine: &Machine, side: usize, share: f64) -> f64 {
    let costs = &machine.coefficients.cublas;
    let [down, across] = product.shape().map(|length| length.div_ceil(side) as f64);
    let is_triangle = product.signature.triangle.is_some();
    let tiles = product.batch as f64 * if is_triangle { down * (across + 1.0) / 2.0 } else { down * across };
    let k = product.k as f64;
    let components = product.element.components() as f64;
    let products = if product.element.is_complex() { costs.complex_products } else { 1.0 };
    let ending = costs.store_issue + if machine.reads_c { costs.read_c_issue } else { 0.0 };
    let with_slices = |slices: f64| {
        let waves = (tiles * slices / machine.units).ceil();
        let issue = waves * (side * side) as f64 * (k / slices * products + ending) / (machine.lanes * share);
        overlapped(issue, k / slices * components * costs.depth_cycles) / machine.hertz
    };

    let filling = (2.0 * machine.units / tiles).min(k / SHORTEST_SLICE).floor();
    if filling < 2.0 || product.batch > 1 || is_triangle {
        return with_slices(1.0);
    }
    let reduction = costs.reduction + costs.partial_traffic * machine.stream(filling * operand_bytes(product)[2]);
    with_slices(1.0).min(with_slices(filling) + reduction)
}
