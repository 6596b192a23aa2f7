//! How each type is stored, and the code that reads it.
//!
//! A block format needs a row in [`Element`]'s table, a Rust type for its block, and a part here. `blocks.cl` says what
//! that part provides.

use gemmsmith_geometry::Element;

use crate::writer::{Writer, define};

/// The type in which an element is stored, and the functions that turn it into a sum and back. Weights in blocks are
/// sums already when a loader hands them on.
pub(crate) fn storage_names(element: Element) -> [String; 3] {
    let as_sums = |stored: &str| [stored, "unchanged", "unchanged"].map(String::from);
    let converted = |stored: &str| [stored.into(), format!("widen_{element}"), format!("narrow_{element}")];
    match element {
        _ if element == element.accumulator() => as_sums("Accumulator"),
        _ if element.is_blocked() => as_sums("WeightBlock"),
        _ if element.bytes() == 1 => converted("uchar"),
        _ => converted("ushort"),
    }
}

/// The code that these types need, after `element.cl`.
pub(crate) fn parts(elements: &[Element]) -> Vec<&'static str> {
    let mut parts = Vec::new();
    for element in elements {
        match element {
            Element::I8 | Element::E4m3 | Element::E5m2 => parts.push(include_str!("bytes.cl")),
            Element::Q4_0 => parts.extend([include_str!("blocks.cl"), include_str!("q4_0.cl")]),
            Element::Q8_0 => parts.extend([include_str!("blocks.cl"), include_str!("q8_0.cl")]),
            _ => {}
        }
    }
    parts.dedup();
    parts
}

/// Includes the code that unpacks weights in blocks into 16-bit values of `multiplied`, on NVIDIA's devices.
pub(crate) fn include_pairs(writer: &mut Writer, multiplied: Element) {
    define!(writer; MULTIPLIES_BF16 = multiplied == Element::Bf16);
    writer.include(include_str!("pairs.cl"));
}
