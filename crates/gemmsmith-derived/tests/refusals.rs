//! Each refusal says what to change, and what is accepted has the sizes that it should.

use gemmsmith_derived::{Derived, NotDerivable, Reduction, derive};
use gemmsmith_geometry::{Constraints, DeviceKind, DeviceProfile, HyperParams};

const TILED: &str = "A_MIC4_PAD1_PLU0_LIW0_MIW1_WOS0_VEW1__B_MIC2_PAD1_PLU1_LIW0_MIW1_WOS0_VEW1__\
    C_UNR16_GAL2_PUN1_ICE1_IWI0_SZT0_MAD0_NAW64_UFO0_MAC64_SKW10_AFI0_MIA0";
const SKINNY: &str = "skinny_SID0_ROW4_COL8_RLN32_KLN8_RUN2_STG1_ICE4_FUS0";
const TENSOR: &str = "tensor_SID0_ATM1_TFM0_WGS2_ROW1_COL128_STG4_RDY2_WFE1_NFE2_RES1_BND8_ICE1";
const STREAM: &str = "stream_SID0_ROW2_COL8_RSG2_KSG4_UNR256_STG3_ICE1";

/// Derives `base`, with the keys that `changes` names overwritten.
fn attempt(problem: &str, base: &str, changes: &str, profile: &DeviceProfile) -> Result<Derived, NotDerivable> {
    let params = changes.parse::<Constraints>().unwrap().impose(&base.parse().unwrap()).unwrap();
    derive(&problem.parse().unwrap(), &params, profile)
}

#[test]
fn refusals_name_the_cause() {
    let mut plain = DeviceProfile::generic(DeviceKind::Gpu);
    let hopper = DeviceProfile::hopper();
    plain.has_f64 = false;
    let cases = [
        ("64x64x64:f64", TILED, "", &plain, "cl_khr_fp64"),
        ("64x64x64", TILED, "C_MAC4_SKW13", &plain, "move SKW towards 10"),
        ("64x64x64", TILED, "C_UNR1", &plain, "cannot share the 32 loads of A's tile"),
        ("64x64x64:TN", TILED, "A_VEW4__C_UNR2", &plain, "vectors of 4 do not divide"),
        ("64x64x64", TILED, "A_MIC16__C_UNR128_MAC256", &plain, "bytes of local memory, and the limit is 65536"),
        ("m64_n64_k64_ws9", TILED, "A_WOS2", &plain, "16384 bytes of workspace, and 36 are allowed"),
        ("64x64x64", TILED, "C_WRP16", &plain, "change WRP"),
        ("64x64x64", TILED, "C_RES2", &plain, "set RES0"),
        ("64x8x640", SKINNY, "skinny_FUS1", &plain, "set FUS0"),
        ("64x8x640", SKINNY, "skinny_KLN16", &plain, "512 work-items in a group"),
        ("64x8x640", SKINNY, "skinny_ROW8_COL32", &plain, "registers"),
        ("64x64x64", TENSOR, "", &plain, "matrix units"),
        ("64x64x64:f64", TENSOR, "", &hopper, "wgmma has no f64 form"),
        ("64x64x64:f16", TENSOR, "tensor_TFM1", &hopper, "f32 only"),
        ("64x64x64", TENSOR, "tensor_NFE1", &hopper, "must be split"),
        ("64x64x64", TENSOR, "tensor_STG8", &hopper, "local memory"),
        ("64x64x64", TENSOR, "tensor_COL256", &hopper, "registers for each work-item"),
        ("64x64x64:f16", TENSOR, "tensor_WGS3_COL256", &hopper, "154 registers for one wgmma"),
        ("64x64x64:f64", TENSOR, "tensor_ATM0_COL16_NFE0_RES3", &hopper, "64 registers for one f64 mma"),
        ("64x64x500000:bf16", TENSOR, "", &hopper, "raise ICE"),
        ("m4096_n4096_k4096_ws1000000", TENSOR, "", &hopper, "workspace"),
        ("64x8x640:TN:f16", STREAM, "", &plain, "matrix units"),
        ("64x8x640:TN", STREAM, "", &hopper, "both in f16 or in bf16"),
        ("64x8x640:NN:f16", STREAM, "", &hopper, "contiguous along k"),
        ("64x8x640:TN:f16", STREAM, "stream_UNR64", &hopper, "at least 32 times KSG"),
        ("64x8x512:TN:q4_k-f16-f16", STREAM, "stream_UNR128", &hopper, "whole number of blocks"),
        ("64x8x640:TN:f16", STREAM, "stream_ROW4_COL64_RSG4", &hopper, "registers"),
    ];
    for (problem, base, changes, profile, cause) in cases {
        let message = attempt(problem, base, changes, profile).unwrap_err().to_string();
        assert!(message.contains(cause), "{problem} {changes}: {message}");
    }
}

#[test]
fn a_field_set_by_hand_is_checked() {
    let HyperParams::Skinny(mut params) = SKINNY.parse().unwrap() else { panic!("{SKINNY} is skinny") };
    params.rows = 0;
    let refusal = derive(&"8x8x8".parse().unwrap(), &HyperParams::Skinny(params), &DeviceProfile::hopper());
    assert_eq!(refusal.unwrap_err().to_string(), "ROW cannot be 0");
}

#[test]
fn a_tight_cap_gets_the_workspace_of_miopengemm() {
    let profile = DeviceProfile::generic(DeviceKind::Gpu);
    // A's lines grow to 16j + 3, and B is padded to whole tiles of 16.
    let elements = 115 * 50 + 48 * 50;
    let derived = attempt(&format!("m100_n40_k50_ws{elements}"), TILED, "A_WOS1__B_WOS2__C_ICE2", &profile).unwrap();
    assert_eq!((derived.workspace.bytes, derived.reduction), (4 * elements, Reduction::Atomic));
    assert_eq!(attempt("100x40x50", TILED, "C_ICE2", &profile).unwrap().reduction, Reduction::Separate);
}

#[test]
fn indices_widen_before_they_would_overflow() {
    for base in [TILED, SKINNY, TENSOR] {
        let is_wide = |problem| attempt(problem, base, "", &DeviceProfile::hopper()).unwrap().wide_indices;
        assert!(!is_wide("m100_n20_k40_lda50000000"), "{base}");
        assert!(is_wide("m100_n20_k40_lda60000000") && is_wide("m9_n9_k9_batch3_strideC1100000000"), "{base}");
    }
}

#[test]
fn stream_k_divides_a_wave_and_what_is_left_after_it_and_slices_no_tile() {
    let derived = attempt("2560x1792x4096", TENSOR, "tensor_ICE32", &DeviceProfile::hopper()).unwrap();
    let gemmsmith_derived::Kernel::Tensor(kernel) = derived.kernel else { panic!("{TENSOR} is a tensor kernel") };
    assert_eq!((derived.grid.tile_count, derived.grid.groups, derived.grid.slices), (280, 132, 1));
    assert_eq!((kernel.schedule(&derived.grid).uncut_units, kernel.schedule(&derived.grid).relayed_units), (132, 148));
}
