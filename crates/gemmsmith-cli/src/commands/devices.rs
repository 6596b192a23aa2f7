use anyhow::Result;
use bytesize::ByteSize;
use gemmsmith::{
    Context, Device,
    geometry::{DeviceKind, Family},
    runtime::{Runtime, RuntimeOptions},
};
use serde_json::json;

use crate::session::Session;

pub fn run(session: &Session) -> Result<()> {
    let default = session.named_device().map_or_else(Device::preferred, Device::find)?;
    let platforms = Device::by_platform()?.into_iter().enumerate();
    let devices = platforms.flat_map(|(platform, devices)| {
        devices.into_iter().enumerate().map(move |(number, device)| (format!("{platform}:{number}"), device))
    });
    for (index, (place, device)) in devices.enumerate() {
        match Context::new(device).and_then(|context| Runtime::new(&context, device, &RuntimeOptions::default())) {
            Ok(runtime) => describe(session, &runtime, index, &place, device == default)?,
            Err(error) => session.print(
                &json!({"index": index, "place": place, "failure": error.to_string()}),
                format_args!("{index} ({place}): {error}"),
            )?,
        }
    }
    Ok(())
}

fn describe(session: &Session, runtime: &Runtime, index: usize, place: &str, is_default: bool) -> Result<()> {
    let (profile, platform, failure) =
        (runtime.profile(), runtime.device().platform_name()?, runtime.matrix_units_failure());
    let is_offered = |family: &&Family| match family {
        Family::Cpu => profile.kind == DeviceKind::Cpu,
        Family::Tensor => failure.is_none(),
        _ => true,
    };
    let families: Vec<_> = Family::ALL.iter().filter(is_offered).map(|family| family.name()).collect();
    let kind = format!("{:?}", profile.kind).to_uppercase();
    let json = json!({
        "index": index, "place": place, "device": profile.name, "vendor": profile.vendor, "platform": platform, "driver": profile.driver,
        "kind": kind, "default": is_default, "compute_units": profile.compute_units, "megahertz": profile.megahertz,
        "largest_group": profile.largest_group, "local_bytes": profile.local_bytes, "global_bytes": profile.global_bytes,
        "largest_buffer_bytes": profile.largest_buffer_bytes, "f64": profile.has_f64, "families": families, "no_tensor_because": failure,
    });

    let [local, global, buffer] =
        [profile.local_bytes, profile.global_bytes, profile.largest_buffer_bytes].map(|bytes| ByteSize(bytes as u64));
    let units = |units: gemmsmith::geometry::NvidiaUnits| {
        format!(
            "tensor: mma.sync{}, with {} of local memory",
            if units.has_wgmma { " and wgmma" } else { "" },
            ByteSize(units.local_bytes as u64)
        )
    };
    let lines = [
        format!("{index} ({place}): {}{}", profile.name, if is_default { "  [default]" } else { "" }),
        format!("{kind} on {platform}, driver {}", profile.driver),
        format!(
            "{} compute units at {} MHz, groups of up to {}, {}f64",
            profile.compute_units,
            profile.megahertz,
            profile.largest_group,
            if profile.has_f64 { "" } else { "no " }
        ),
        format!("{global} of memory, buffers of up to {buffer}, {local} of local memory"),
        format!("families: {}", families.join(", ")),
        profile.nvidia_units.map_or_else(|| format!("no tensor family: {}", failure.unwrap_or_default()), units),
    ];
    session.print(&json, lines.join("\n    "))
}
