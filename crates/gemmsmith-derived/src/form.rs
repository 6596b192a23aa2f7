use gemmsmith_geometry::{Element, Epilogue, Scales, Triangle};

use crate::{Product, residues::Moduli};

/// A [`Product`] without its sizes: all of a problem that the source of its kernels depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Form {
    /// The type in which A and B are multiplied.
    pub element: Element,
    /// The kernels' A and B.
    pub inputs: [InputForm; 2],
    /// The type of C, D and the bias.
    pub output_element: Element,
    /// Whether C is contiguous from column to column.
    pub c_transposed: bool,
    /// Whether a list gives the offsets of a batch's products.
    pub listed: bool,
    /// Whether arrays on the device give their addresses.
    pub has_pointers: bool,
    /// Whether α and β lie on the device.
    pub has_device_factors: bool,
    /// What is done to each whole sum, in the terms of the canonical problem.
    pub epilogue: Epilogue,
    /// The only part of the canonical problem's C that is computed.
    pub triangle: Option<Triangle>,
    /// Whether that triangle's sums are stored in the other one too.
    pub is_mirrored: bool,
    /// Whether the kernels can take a [gate](Product::is_gated).
    pub takes_gate: bool,
    /// The moduli by which the sums are reduced to bytes.
    pub moduli: Option<Moduli>,
}

impl Form {
    /// Whether a general program of this type takes a gate. Those of c32 do, so that they can be the fall-back of residues.
    pub(crate) fn general_takes_gate(&self) -> bool {
        self.element == Element::C32
    }

    /// Whether a finished sum is `α·sum + β·C`, stored in C with no rounding.
    pub fn has_plain_output(&self) -> bool {
        let has_scales = self.inputs.iter().any(|input| input.scales.is_some());
        self.epilogue == Epilogue::default() && !has_scales && self.output_element == self.element.accumulator()
    }
}

/// An [`Input`](crate::Input) without its sizes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct InputForm {
    /// The type of its elements.
    pub element: Element,
    /// Whether it is contiguous along k.
    pub along_k: bool,
    /// Whether its elements are conjugated.
    pub conjugated: bool,
    /// Whether they must be widened before matrix units take them.
    pub is_converted: bool,
    /// Its scales.
    pub scales: Option<Scales>,
}

impl Product {
    /// The product without its sizes.
    #[inline]
    pub fn form(&self) -> Form {
        let input_form = |side: usize| {
            let input = &self.inputs[side];
            InputForm {
                element: input.element,
                along_k: input.along_k,
                conjugated: input.conjugated,
                is_converted: self.converts(side),
                scales: input.scales,
            }
        };
        Form {
            element: self.element,
            inputs: [input_form(0), input_form(1)],
            output_element: self.output_element(),
            c_transposed: self.c_transposed,
            listed: self.listed,
            has_pointers: self.has_pointers,
            has_device_factors: self.has_device_factors,
            epilogue: self.signature.epilogue,
            triangle: self.signature.triangle,
            is_mirrored: self.is_mirrored,
            takes_gate: self.is_gated,
            moduli: self.moduli,
        }
    }
}
