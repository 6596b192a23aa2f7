//! `plan.h`: a launch plan as C macros.

use gemmsmith::{
    Bias, Geometry, Operand, Triangle,
    codegen::Bundle,
    geometry::{Binding, Slot},
};

use super::{SIGNATURE, Target};

/// A C string that holds exactly these bytes, whatever they are.
fn literal(text: &str) -> String {
    let escape = |byte: u8| {
        if byte.is_ascii_alphanumeric() || b" _-.=()@".contains(&byte) {
            char::from(byte).into()
        } else {
            format!("\\{byte:03o}")
        }
    };
    format!("\"{}\"", text.bytes().map(escape).collect::<String>())
}

fn list(items: impl Iterator<Item = String>) -> String {
    items.map(|item| format!(" \\\n    {item},")).collect()
}

fn flag(is_set: bool) -> String {
    u8::from(is_set).to_string()
}

/// The `Layout` of a slot, which is empty if the problem has no use for it.
fn layout(problem: &Geometry, slot: Slot) -> String {
    let Some(Binding { element, footprint, .. }) = problem.binding(slot) else { return "{0}".into() };
    let operand = slot.follows().unwrap_or(Operand::C);
    let ([down, across], stride) = match slot {
        Slot::Bias if problem.signature().epilogue.bias == Some(Bias::Rows) => ([1, 0], 0),
        Slot::Bias => ([0, 1], 0),
        Slot::D => (problem.output_steps(), problem.output_batch_stride()),
        _ => (problem.steps(operand), problem.batch_stride(operand)),
    };
    let [rows, columns] = problem.shape(operand);
    let span = footprint.end();
    let is_listed = problem.is_listed() && slot != Slot::Bias;
    let (stride, length) = if is_listed { (span, span * problem.batch()) } else { (stride, span) };
    let component = element.component().to_string().to_uppercase();
    let is_conjugated = flag(problem.signature().storage[operand as usize].conjugated);
    format!("/* {slot} */ {{{component}, {is_conjugated}, {rows}, {columns}, {down}, {across}, {stride}, {length}}}")
}

pub fn header(bundle: &Bundle, device: &str) -> String {
    let derived = &bundle.derived;
    let problem = &bundle.derived.geometry;
    let program = &bundle.program;
    let key = derived.program_key();
    let epilogue = problem.signature().epilogue;
    let triangle = problem.signature().triangle;
    let launches = bundle.launches.iter().map(|launch| {
        let kernel = launch.kernel;
        format!("{{\"{}\", {}, {}, {}}}", kernel.name, launch.groups, kernel.group_size, kernel.dynamic_local_bytes)
    });
    let rewrites = program.rewrites.iter().map(|[from, to]| format!("{{{}, {}}}", literal(from), literal(to)));
    let definitions = [
        ("DEVICE_NAME", literal(device)),
        ("SOURCE_FILE", literal(Target::of(bundle).source_file)),
        (&format!("IS_{}", problem.element()).to_uppercase(), flag(true)),
        ("COMPONENTS", problem.element().components().to_string()),
        ("BATCH", problem.batch().to_string()),
        ("LISTED", flag(problem.is_listed())),
        ("HAS_BIAS", flag(epilogue.bias.is_some())),
        ("HAS_ACTIVATION", flag(epilogue.activation.is_some())),
        ("ACTIVATION", epilogue.activation.map_or("none".into(), |activation| activation.to_string())),
        ("TAKES_D", flag(key.takes_d())),
        ("TAKES_BIAS", flag(key.takes_bias())),
        ("TAKES_DEVICE_FACTORS", flag(key.takes_device_factors())),
        ("OUTPUT", problem.output_slot().to_string()),
        ("LOWER", flag(triangle == Some(Triangle::Lower))),
        ("UPPER", flag(triangle == Some(Triangle::Upper))),
        ("EXCHANGE_A_AND_B", flag(derived.product.exchanged)),
        ("WORKSPACE_BYTES", derived.workspace.bytes.to_string()),
        ("BUILD_OPTIONS", literal(&program.options)),
        ("CALL_FIELDS", key.call_fields().join(", ")),
        ("INDEX", if derived.wide_indices { "uint64_t" } else { "uint32_t" }.into()),
        ("SIZES", list(bundle.sizes.iter().map(|(name, value)| format!("/* {name} */ {value}")))),
        ("LAYOUTS", list(Slot::ALL.into_iter().map(|slot| layout(problem, slot)))),
        ("LAUNCHES", list(launches)),
        ("REWRITES", list(rewrites)),
    ]
    .map(|(name, value)| format!("#define {name} {value}\n"));
    format!("/* The launch plan of the kernels, {SIGNATURE}. */\n\n{}", definitions.concat())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_device_name_stays_text_in_c() {
        assert_eq!(super::literal("a\"\\\n??/1"), r#""a\042\134\012\077\077\0571""#);
    }
}
