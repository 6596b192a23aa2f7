use anyhow::Result;
use bytesize::ByteSize;
use gemmsmith::{
    Device, Element, Location,
    cuda::Cuda,
    geometry::Dialect,
    geometry::{
        Family,
        architecture::{Architecture, MatrixUnit},
    },
    runtime::OpenCl,
    runtime::{Runtime, driver::Driver},
};
use serde_json::json;

use crate::session::Session;

/// How a device is listed.
struct Listing {
    index: usize,
    /// What `--device` calls it.
    place: String,
    is_default: bool,
}

pub fn run(session: &Session) -> Result<()> {
    if session.back_end() == Dialect::Cuda {
        return list_cuda(session, Some(&session.driver::<Cuda>()?.name()?));
    }
    let outcome = list_opencl(session);
    // Programs take any index in the JSON for an OpenCL device's.
    if session.is_json() || session.named_device().is_some() || Cuda::device_count().is_err() {
        return outcome;
    }
    if let Err(error) = outcome {
        session.note(error);
    }
    list_cuda(session, None)
}

fn list_opencl(session: &Session) -> Result<()> {
    let default = session.named_device().map_or_else(Device::preferred, Device::find)?;
    let platforms = Device::by_platform()?.into_iter().enumerate();
    let devices = platforms.flat_map(|(platform, devices)| {
        devices.into_iter().enumerate().map(move |(number, device)| (format!("{platform}:{number}"), device))
    });
    for (index, (place, device)) in devices.enumerate() {
        let listing = Listing { index, is_default: device == default, place: place.clone() };
        let heading = format!("{index} ({place})");
        list(
            session,
            OpenCl::in_new_context(device).map_err(Into::into),
            &device.platform_name()?,
            &heading,
            &listing,
        )?;
    }
    Ok(())
}

fn list_cuda(session: &Session, default: Option<&str>) -> Result<()> {
    (0..Cuda::device_count()?).try_for_each(|index| {
        let place = format!("cuda:{index}");
        let listing = Listing { index, is_default: default == Some(&place), place };
        list(session, Cuda::primary(index).map_err(Into::into), "CUDA", &listing.place, &listing)
    })
}

fn list(
    session: &Session,
    driver: Result<impl Driver>,
    platform: &str,
    heading: &str,
    listing: &Listing,
) -> Result<()> {
    let &Listing { index, ref place, is_default } = listing;
    let options = session.options().binary_cache(Location::Nowhere).runtime();
    let runtime = match driver.and_then(|driver| Ok(Runtime::with_driver(driver, &options)?)) {
        Ok(runtime) => runtime,
        Err(error) => {
            let json = json!({"index": index, "place": place, "failure": error.to_string()});
            return session.print(&json, format_args!("{heading}: {error}"));
        }
    };
    let profile = runtime.profile();
    let failure = runtime.matrix_units_failure();
    let matrix_types = probe_matrix_unit(&runtime);
    let is_offered = |family: &&Family| match family {
        Family::Cpu => profile.wants_cpu_kernels(),
        Family::Tensor | Family::Stream | Family::Residues => failure.is_none(),
        Family::Matrix => matrix_types.iter().any(|(_, verdict)| verdict.is_ok()),
        Family::Tiled | Family::Skinny => true,
    };
    let families: Vec<_> = Family::ALL.iter().filter(is_offered).map(|family| family.name()).collect();
    let architecture = (!profile.wants_cpu_kernels()).then(|| profile.architecture());
    let kind = format!("{:?}", profile.kind).to_uppercase();
    let json = json!({
        "index": index, "place": place, "device": profile.name, "vendor": profile.vendor, "platform": platform, "driver": profile.driver,
        "kind": kind, "default": is_default, "compute_units": profile.compute_units, "megahertz": profile.megahertz,
        "largest_group": profile.largest_group, "local_bytes": profile.local_bytes, "global_bytes": profile.global_bytes,
        "largest_buffer_bytes": profile.largest_buffer_bytes, "f64": profile.has_f64, "families": families, "no_tensor_because": failure,
        "profile": architecture.map(|architecture| architecture.name),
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
    let mut lines = vec![
        format!("{heading}: {}{}", profile.name, if is_default { "  [default]" } else { "" }),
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
    lines.extend(architecture.map(|Architecture { name, sub_group, registers, .. }| {
        format!("profile {name}: sub-groups of {sub_group}, {registers} registers for each work-item")
    }));
    lines.extend(matrix_types.into_iter().map(|(element, verdict)| match verdict {
        Ok(instruction) => format!("matrix: {instruction} on {element}"),
        Err(reason) => format!("no matrix family on {element}: {reason}"),
    }));
    session.print(&json, lines.join("\n    "))
}

/// For each type of the device's matrix unit, the name of its instruction, or why that cannot be used.
fn probe_matrix_unit(runtime: &Runtime<impl Driver>) -> Vec<(Element, Result<&'static str, String>)> {
    let Some(MatrixUnit { atom, .. }) = runtime.profile().architecture().matrix_unit else { return Vec::new() };
    let types = [Element::F16].into_iter().chain(atom.shape().has_bf16.then_some(Element::Bf16)).chain([Element::I8]);
    types.map(|element| (element, runtime.check_atom(atom, element).map(|()| atom.shape().name))).collect()
}
