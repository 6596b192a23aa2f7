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

/// The code for the types of one byte, if any of these is one.
pub(crate) fn byte_part(elements: &[Element]) -> Option<&'static str> {
    elements.iter().any(|element| element.bytes() == 1).then_some(include_str!("bytes.cl"))
}

/// Includes the code that these types need, after `element.cl`.
pub(crate) fn include(writer: &mut Writer, elements: &[Element]) {
    if let Some(part) = byte_part(elements) {
        writer.include(part);
    }
    if let Some(&format) = elements.iter().find(|element| element.is_blocked()) {
        define!(writer; BLOCK_BYTES = format.bytes());
        writer.include(include_str!("scales.cl"));
        parts_of(format).iter().for_each(|part| writer.include(part));
        writer.include(include_str!("blocks.cl"));
        writer.include(include_str!("quads.cl"));
    }
}

fn parts_of(format: Element) -> &'static [&'static str] {
    const GROUP_SCALES: &str = include_str!("group_scales.cl");
    match format {
        Element::Q4_0 => &[include_str!("q4_0.cl")],
        Element::Q4_1 => &[include_str!("q4_1.cl")],
        Element::Q5_0 => &[include_str!("q5_0.cl")],
        Element::Q5_1 => &[include_str!("q5_1.cl")],
        Element::Q8_0 => &[include_str!("q8_0.cl")],
        Element::Q4K => &[GROUP_SCALES, include_str!("q4_k.cl")],
        Element::Q5K => &[GROUP_SCALES, include_str!("q5_k.cl")],
        Element::Q6K => &[include_str!("q6_k.cl")],
        Element::Mxfp4 => &[include_str!("mxfp4.cl")],
        other => unreachable!("{other} has no part"),
    }
}

/// Includes the code that unpacks weights in blocks into 16-bit values of `multiplied`, on NVIDIA's devices.
pub(crate) fn include_pairs(writer: &mut Writer, multiplied: Element) {
    define!(writer; MULTIPLIES_BF16 = multiplied == Element::Bf16);
    writer.include(include_str!("pairs.cl"));
}
