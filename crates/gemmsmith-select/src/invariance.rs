//! The one order along k that invariant results have.

use gemmsmith_derived::{
    Order,
    tensor::{DEEPEST_TRUNCATED_SUM, Format},
};
use gemmsmith_geometry::{Accuracy, Element, params::tensor::Atom};

use crate::{Selector, cpu, tiled};

impl Selector<'_> {
    /// The order of the problem's invariant results. It depends on the device, the types, the accuracy mode and k, and on nothing
    /// else. It is the fastest that some kernel has with no workspace, in every layout.
    pub(crate) fn invariant_order(&self) -> Order {
        let product = self.shape.product();
        let serial = Order::Serial { is_padded: !product.k.is_multiple_of(tiled::usual_depth(product)) };
        if product.element.is_integer() {
            Order::Exact
        } else if self.profile.wants_cpu_kernels() {
            cpu::invariant_depth(product, self.profile).map_or(serial, |depth| Order::InSteps { depth })
        } else {
            self.order_on_matrix_units().unwrap_or(serial)
        }
    }

    fn order_on_matrix_units(&self) -> Option<Order> {
        let product = self.shape.product();
        let accuracy = self.policy.accuracy;
        if matches!(product.element, Element::F16 | Element::Bf16) {
            let atom = self.profile.architecture().matrix_unit?.atom;
            let has_type = product.element == Element::F16 || atom.shape().has_bf16;
            // The tensor family widens fp8 only in the workspace.
            let has_fp8 = product.inputs.iter().any(|input| input.element.is_fp8());
            let order =
                if self.profile.nvidia_units.is_some() && !has_fp8 { Order::NvidiaK16 } else { Order::Atoms(atom) };
            return (has_type && product.k <= DEEPEST_TRUNCATED_SUM).then_some(order);
        }
        let units = self.profile.nvidia_units?;
        if product.element.is_double() {
            return Some(Order::Tensor(Format::Double, Atom::MmaSync));
        }
        // A smaller type beside f32 reaches the units only through the workspace.
        let needs_packing = product.converts(0) || product.converts(1);
        let format = if accuracy == Accuracy::Tf32 { Format::Tf32 } else { Format::Split };
        let atom = if units.has_wgmma { Atom::Wgmma } else { Atom::MmaSync };
        (self.has_faster_units() && !needs_packing).then_some(Order::Tensor(format, atom))
    }
}
