//! The tensor kernels that the model chooses from where `mma.sync` is the only instruction.
//!
//! Every warp loads all of the narrow operand from local memory, so large tiles give each warp two blocks of rows. No
//! warpgroup can hand registers to another there, which keeps the tiles narrower than Hopper's.

use gemmsmith_derived::Product;
use gemmsmith_geometry::{
    Accuracy, Element,
    params::tensor::{
        Feed::{Direct, Packed},
        Tensor,
    },
};

use super::menu::{changed, crowded, tall, tile, tiles};

/// These make 17 programs. The last one needs more local memory than the GPUs for desktops have.
fn for_single_precision() -> Vec<Tensor> {
    let direct = tiles([[128, 32], [128, 64], [192, 64]], [Direct; 2]);
    direct.chain([crowded([64, 32], 2), tall([256, 64], [Packed; 2])]).collect()
}

fn for_fast() -> Vec<Tensor> {
    let halves = [tile([128, 64], [Direct, Packed]), tile([128, 96], [Direct, Packed]), tile([128, 96], [Packed; 2])];
    let split = tiles([[128, 32], [128, 64]], [Direct; 2]).chain([crowded([64, 32], 2)]);
    split.chain(halves.map(|params| changed(params, |params| params.halves = true))).collect()
}

fn for_tf32() -> Vec<Tensor> {
    let direct = tiles([[128, 32], [128, 64]], [Direct; 2]);
    direct.chain([crowded([64, 32], 2), tall([256, 64], [Direct, Packed])]).collect()
}

fn for_16_bits() -> Vec<Tensor> {
    let small = tiles([[64, 64], [128, 32], [128, 64], [128, 128]], [Direct; 2]);
    let large = [tall([256, 64], [Direct; 2]), tall([256, 96], [Direct; 2]), tall([256, 96], [Packed; 2])];
    [crowded([64, 16], 3), crowded([128, 16], 2)].into_iter().chain(small).chain(large).collect()
}

/// The kernels for a type. `None` for f64, which has those of Hopper, since it runs on `mma.sync` there too.
pub(super) fn for_type(product: &Product, accuracy: Accuracy) -> Option<Vec<Tensor>> {
    Some(match product.element.component() {
        Element::F64 => return None,
        Element::F32 if accuracy == Accuracy::Tf32 => for_tf32(),
        Element::F32 if accuracy == Accuracy::Fast => for_fast(),
        Element::F32 => for_single_precision(),
        _ if product.signature.has_byte_inputs() => {
            let of_bytes = for_16_bits().into_iter().map(|params| changed(params, |params| params.bytes = true));
            for_16_bits().into_iter().chain(of_bytes).collect()
        }
        _ => for_16_bits(),
    })
}

pub(super) fn for_scaled_tf32() -> Vec<Tensor> {
    vec![tall([256, 64], [Packed; 2]), tall([256, 96], [Packed; 2])]
}
