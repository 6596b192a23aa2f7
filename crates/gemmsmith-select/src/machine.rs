//! A device's rates. Drivers report few of them, so the rest are those of its architecture, or measured.

use gemmsmith_derived::{Derived, Grid, Input, Product};
use gemmsmith_geometry::{Accuracy, DeviceProfile, Element, Geometry, Signature, architecture::Architecture};

use crate::Coefficients;

/// The units of Hopper and of Blackwell for data centres reach their peak only through instructions of their own.
const MMA_SYNC_SHARE_OF_LATER_UNITS: f64 = 0.62;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Machine<'a> {
    pub coefficients: &'a Coefficients,
    /// Whether the calls have a β that is not 0.
    pub reads_c: bool,
    pub architecture: &'static Architecture,
    /// Whether the cpu family suits it.
    pub is_cpu: bool,
    /// Cores, which the model calls compute units.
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
    /// Seconds that a launch adds to a stream of them.
    pub launch: f64,
}

/// What one core does in a cycle: multiply-adds of f32, of f64 and on its matrix units, and bytes from memory.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Rates {
    pub single: f64,
    pub double: f64,
    pub matrix: f64,
    pub memory: f64,
}

impl Rates {
    pub fn of(profile: &DeviceProfile) -> Self {
        if profile.wants_cpu_kernels() {
            let single = profile.vector_bytes as f64 / 2.0;
            return Self { single, double: single / 2.0, matrix: 0.0, memory: 4.0 };
        }
        let Architecture { name, core, matrix_unit, .. } = profile.architecture();
        // The parts with more memory have a later, faster kind.
        let has_later_memory = *name == "sm_90" && profile.global_bytes >> 30 >= 90;
        let lacks_own_instruction =
            matches!(*name, "sm_90" | "sm_100") && profile.nvidia_units.is_some_and(|units| !units.has_wgmma);
        let matrix_share = if lacks_own_instruction { MMA_SYNC_SHARE_OF_LATER_UNITS } else { 1.0 };
        Self {
            single: core.lanes[0],
            // Where the lanes have no f64, a driver may still emulate it.
            double: core.lanes[1].max(1.0),
            matrix: matrix_unit.map_or(0.0, |unit| matrix_share * unit.lanes),
            memory: if has_later_memory { 17.5 } else { core.memory_rate },
        }
    }

    /// With their names in a tuning file.
    pub fn by_name(&mut self) -> [(&'static str, &mut f64); 4] {
        [
            ("f32", &mut self.single),
            ("f64", &mut self.double),
            ("matrix", &mut self.matrix),
            ("memory", &mut self.memory),
        ]
    }
}

impl<'a> Machine<'a> {
    pub fn new(profile: &DeviceProfile, element: Element, coefficients: &'a Coefficients, rates: Rates) -> Self {
        let costs = &coefficients.machine;
        let is_cpu = profile.wants_cpu_kernels();
        let units = profile.cores() as f64;
        let hertz = 1e6 * profile.megahertz.max(500) as f64;
        Self {
            coefficients,
            reads_c: false,
            architecture: profile.architecture(),
            is_cpu,
            units,
            hertz,
            lanes: if element.is_double() { rates.double } else { rates.single },
            matrix_lanes: rates.matrix,
            memory_rate: rates.memory * units * hertz,
            cache_rate: if is_cpu { 8.0 } else { costs.cache_rate } * units * hertz,
            cache_bytes: units * if is_cpu { 1e6 } else { costs.cache_bytes_per_unit },
            launch: if is_cpu { 20e-6 } else { costs.launch },
        }
    }

    /// The most multiply-adds of a problem that one compute unit can do in a cycle, by any arithmetic that a mode allows.
    pub fn peak_lanes(&self, signature: &Signature, profile: &DeviceProfile, accuracy: Accuracy) -> f64 {
        let multiplied = signature.multiplied();
        let has_units_for_bytes =
            profile.nvidia_units.is_some() && (multiplied.is_integer() || profile.compute_capability >= Some(89));
        let on_matrix_units = match (multiplied.component(), accuracy) {
            _ if signature.has_byte_inputs() && has_units_for_bytes => 2.0 * self.matrix_lanes,
            (Element::F16 | Element::Bf16 | Element::I8, _) => self.matrix_lanes,
            _ if profile.nvidia_units.is_none() => 0.0,
            (Element::F32, Accuracy::Ieee) => 0.0,
            (Element::F32, Accuracy::Tf32) if signature.elements()[..2] == [Element::F32; 2] => self.matrix_lanes,
            (Element::F32, Accuracy::Tf32) => self.matrix_lanes / 2.0,
            (Element::F32, Accuracy::Fast) => self.matrix_lanes / 3.0,
            (Element::F32, _) => self.matrix_lanes / 6.0,
            (Element::F64, _) => 2.0 * self.lanes,
            _ => 0.0,
        };
        self.lanes.max(on_matrix_units)
    }

    /// The lanes that a group occupies, which are a whole sub-group's however few work-items it has.
    pub fn occupied_lanes(&self, grid: &Grid) -> f64 {
        grid.group_size.max(self.architecture.sub_group) as f64
    }

    /// The registers that each work-item of a kernel can have.
    pub fn most_registers(&self, derived: &Derived) -> f64 {
        self.architecture.registers as f64 * if derived.has_large_registers() { 2.0 } else { 1.0 }
    }

    /// Cycles of a compute unit for each work-item of a group to issue some instructions.
    pub fn issue_cycles(&self, instructions: f64, grid: &Grid) -> f64 {
        instructions * self.occupied_lanes(grid) / self.lanes
    }

    /// Seconds to move A, B and C.
    pub fn stream_operands(&self, product: &Product) -> f64 {
        let [a, b, c] = operand_bytes(product);
        let once = a + b + c;
        // A model reads its weights once for each token, so no cache has those.
        let seconds =
            if product.blocked_side().is_some() && !self.is_cpu { once / self.memory_rate } else { self.stream(once) };
        seconds * if self.reads_c { 1.0 + c / once } else { 1.0 }
    }

    /// Seconds to move each of `bytes` once. What fits the cache is there already, in a stream of calls.
    pub fn stream(&self, bytes: f64) -> f64 {
        let missed = (2.0 * bytes / self.cache_bytes - 1.0).clamp(0.0, 1.0);
        bytes * (missed / self.memory_rate + (1.0 - missed) / self.cache_rate)
    }
}

/// The bytes of A, B and C.
pub(crate) fn operand_bytes(product: &Product) -> [f64; 3] {
    let input = |input: Input| [input.rows, input.element.bytes_of(product.k), input.matrices];
    let [a, b] = product.inputs;
    let share = if product.signature.triangle.is_some() && !product.is_mirrored { 0.5 } else { 1.0 };
    let [a, b, c] = [input(a), input(b), [a.rows, product.output_element().bytes_of(b.rows), product.batch]]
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
    /// The seconds that a launch takes, which no call is quicker than.
    pub launch: f64,
}

impl Roofline {
    /// The roofline of a problem in an accuracy mode.
    pub fn new(geometry: &Geometry, profile: &DeviceProfile, accuracy: Accuracy) -> Self {
        let machine = Machine::new(profile, geometry.element(), Coefficients::of(profile), Rates::of(profile));
        let flops = 2.0 * machine.peak_lanes(geometry.signature(), profile, accuracy) * machine.units * machine.hertz;
        let bytes: f64 = operand_bytes(&Product::new(geometry)).iter().sum();
        Self {
            flops,
            bandwidth: machine.memory_rate,
            bytes,
            seconds: (geometry.flops() / flops).max(bytes / machine.memory_rate),
            launch: machine.launch,
        }
    }
}
