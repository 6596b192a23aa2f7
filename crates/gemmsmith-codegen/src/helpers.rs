//! Programs for the kernels of other crates, which are written as the generator's own are.

use gemmsmith_geometry::{DeviceProfile, Dialect, Element};

use crate::{
    Program, dialect,
    formats::{self, storage_names},
};

impl Program {
    /// A program of `code`, in the device's dialect.
    pub fn for_device(profile: &DeviceProfile, code: &str) -> Self {
        let options = dialect::options(profile.dialect, profile.build_capability());
        Self { source: [dialect::prelude(profile.dialect), code].join("\n"), options, ..Self::default() }
    }

    /// The same, for code on one type. It may use `basics.cl` and `element.cl`, with `Stored`, `widen` and `narrow`.
    pub fn for_element(profile: &DeviceProfile, element: Element, constants: &[(&str, usize)], code: &str) -> Self {
        let own = [
            ("IS_DOUBLE", usize::from(element.is_double())),
            ("IS_INTEGER", element.is_integer().into()),
            ("COMPONENTS", element.components()),
            ("COMPUTE_CAPABILITY", profile.compute_capability.unwrap_or(0) as usize),
            ("WIDE_INDICES", 1),
            ("UNROLL_LOOPS", 1),
        ];
        let numbers = own.iter().chain(constants).map(|&(name, value)| (name, value.to_string()));
        let names = ["Stored", "widen", "narrow"].into_iter().zip(storage_names(element));
        let definitions: String =
            numbers.chain(names).map(|(name, value)| format!("#define {name} {value}\n")).collect();
        let parts = [&definitions, include_str!("common/basics.cl"), include_str!("common/element.cl"), code];
        Self::for_device(profile, &parts.join("\n"))
    }

    /// Sets the cap of a `CAPPED_KERNEL` where that takes a build option.
    pub fn cap_registers(&mut self, dialect: Dialect, compute_capability: Option<u32>, registers: usize) {
        if dialect == Dialect::OpenCl && compute_capability.is_some() {
            self.options = format!("-cl-nv-maxrregcount={registers}");
        }
    }

    /// Defines `NAME_Stored`, `NAME_widen` and `NAME_narrow` for the real parts of each element, whatever the type of the sums.
    pub fn part_storage<const N: usize>(named: [(&str, Element); N]) -> String {
        let definitions = named.map(|(name, element)| {
            let [stored, widen, narrow] = storage_names(element.component());
            let stored = match element.component() {
                Element::F32 => "float",
                Element::F64 => "double",
                _ => &stored,
            };
            format!("#define {name}_Stored {stored}\n#define {name}_widen {widen}\n#define {name}_narrow {narrow}\n")
        });
        formats::byte_part(&named.map(|(_, element)| element)).unwrap_or_default().to_owned() + &definitions.concat()
    }
}
