//! A device's rates. OpenCL reports few of them, so the rest are estimated from its kind and size.

use gemmsmith_derived::{Input, Product};
use gemmsmith_geometry::{Accuracy, DeviceKind, DeviceProfile, Element, Geometry};
use serde::{Deserialize, Serialize};

use crate::Coefficients;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Machine<'a> {
    pub coefficients: &'a Coefficients,
    /// Whether the calls have a β that is not 0.
    pub reads_c: bool,
    pub is_cpu: bool,
    pub units: f64,
    pub hertz: f64,
    /// Multiply-adds of one compute unit in one cycle, in the precision of the problem's sums.
    pub lanes: f64,
    /// The same on its matrix units, for 16-bit operands.
    pub matrix_lanes: f64,
    /// Bytes a second from memory, and from the last cache, for the whole device.
    pub memory_rate: f64,
    pub cache_rate: f64,
    pub cache_bytes: f64,
    /// Local memory of one compute unit.
    pub local_bytes: f64,
    /// Seconds that a launch adds to a stream of them.
    pub launch: f64,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub(crate) struct Costs {
    /// Seconds between one kernel of a GPU and the next.
    launch: f64,
    /// Bytes that a compute unit gets from the last cache in a cycle, and its share of what stays in that cache.
    cache_rate: f64,
    cache_bytes_per_unit: f64,
}

impl<'a> Machine<'a> {
    pub fn new(profile: &DeviceProfile, element: Element, coefficients: &'a Coefficients) -> Self {
        let costs = &coefficients.machine;
        let (is_cpu, units) = (profile.kind == DeviceKind::Cpu, profile.compute_units.max(1) as f64);
        let hertz = 1e6 * profile.megahertz.max(500) as f64;
        // Lanes for f32 and f64, matrix lanes, bytes from memory, and local KiB: each for one unit and one cycle.
        let [single, double, matrix_lanes, memory, local] = match profile.compute_capability {
            _ if is_cpu => [profile.vector_bytes as f64 / 2.0, profile.vector_bytes as f64 / 4.0, 0.0, 4.0, 1024.0],
            // The parts with more memory have a later, faster kind.
            Some(90 | 100) if profile.global_bytes > 90 << 30 => [128.0, 64.0, 2048.0, 17.5, 228.0],
            Some(90 | 100) => [128.0, 64.0, 2048.0, 12.0, 228.0],
            Some(80) => [64.0, 32.0, 1024.0, 10.0, 164.0],
            Some(86..) => [128.0, 2.0, 256.0, 5.0, 100.0],
            _ => [64.0, 8.0, 0.0, 5.0, 64.0],
        };
        Self {
            coefficients,
            reads_c: false,
            is_cpu,
            units,
            hertz,
            lanes: if element.component() == Element::F64 { double } else { single },
            matrix_lanes,
            memory_rate: memory * units * hertz,
            cache_rate: if is_cpu { 8.0 } else { costs.cache_rate } * units * hertz,
            cache_bytes: units * if is_cpu { 1e6 } else { costs.cache_bytes_per_unit },
            local_bytes: local * 1024.0,
            launch: if is_cpu { 20e-6 } else { costs.launch },
        }
    }

    /// Seconds to move A, B and C.
    pub fn stream_operands(&self, product: &Product) -> f64 {
        let [a, b, c] = operand_bytes(product);
        let once = a + b + c;
        self.stream(once) * if self.reads_c { 1.0 + c / once } else { 1.0 }
    }

    /// Seconds to move each of `bytes` once. What fits the cache is there already, in a stream of calls.
    pub fn stream(&self, bytes: f64) -> f64 {
        let missed = (2.0 * bytes / self.cache_bytes - 1.0).clamp(0.0, 1.0);
        bytes * (missed / self.memory_rate + (1.0 - missed) / self.cache_rate)
    }
}

/// The bytes of A, B and C.
pub(crate) fn operand_bytes(product: &Product) -> [f64; 3] {
    let input = |input: Input| [input.rows, product.k, input.matrices, input.element.bytes()];
    let ([a, b], share) = (product.inputs, if product.signature.triangle.is_some() { 0.5 } else { 1.0 });
    let [a, b, c] = [input(a), input(b), [a.rows, b.rows, product.batch, product.output_element().bytes()]]
        .map(|factors| factors.iter().map(|&factor| factor as f64).product::<f64>());
    [a, b, share * c]
}

/// The limits that no kernel passes, as far as they can be estimated from a profile.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Roofline {
    /// Floating-point operations a second.
    pub flops: f64,
    /// Bytes a second from memory.
    pub bandwidth: f64,
    /// The bytes that the problem must move.
    pub bytes: f64,
    /// The shortest time that the two allow.
    pub seconds: f64,
}

impl Roofline {
    /// The roofline of a problem in an accuracy mode.
    pub fn new(geometry: &Geometry, profile: &DeviceProfile, accuracy: Accuracy) -> Self {
        let machine = Machine::new(profile, geometry.element(), Coefficients::of(profile));
        let matrix_lanes = match (geometry.signature().multiplied().component(), accuracy) {
            _ if profile.nvidia_units.is_none() => 0.0,
            (Element::F32, Accuracy::Ieee) => 0.0,
            (Element::F32, Accuracy::Tf32) => machine.matrix_lanes / 2.0,
            (Element::F32, _) => machine.matrix_lanes / 6.0,
            (Element::F64, _) => 2.0 * machine.lanes,
            (Element::F16 | Element::Bf16, _) => machine.matrix_lanes,
            _ => 0.0,
        };
        let flops = 2.0 * machine.lanes.max(matrix_lanes) * machine.units * machine.hertz;
        let bytes: f64 = operand_bytes(&Product::new(geometry)).iter().sum();
        Self {
            flops,
            bandwidth: machine.memory_rate,
            bytes,
            seconds: (geometry.flops() / flops).max(bytes / machine.memory_rate),
        }
    }
}
