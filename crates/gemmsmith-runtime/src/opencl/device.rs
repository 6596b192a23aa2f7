use std::{ffi::OsString, ptr::null_mut, sync::OnceLock};

use cl3::device as cl;
use gemmsmith_geometry::DeviceKind;

use super::api::{Raw, call, query, query_text};
use crate::Error;

const NO_PLATFORM: i32 = -1001;

/// An OpenCL device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Device(Raw);

// SAFETY: a device's id is a name that any thread may use.
unsafe impl Send for Device {}
// SAFETY: as for `Send`.
unsafe impl Sync for Device {}

impl From<opencl3::device::Device> for Device {
    fn from(device: opencl3::device::Device) -> Self {
        Self(device.id())
    }
}

impl Device {
    /// The devices of each platform. A platform that fails is logged and counts as empty.
    ///
    /// # Errors
    /// If there is no OpenCL library, or no device at all.
    pub fn by_platform() -> Result<Vec<Vec<Self>>, Error> {
        // Some drivers set themselves up on the first query, and not safely from two threads.
        static FIRST_QUERY: parking_lot::Mutex<()> = parking_lot::Mutex::new(());
        let _alone = FIRST_QUERY.lock();
        drop(Self::loader_environment());
        let platforms = match list(|room, ids, count| call!(clGetPlatformIDs(room, ids, count))) {
            Err(Error::OpenCl { code: NO_PLATFORM, .. }) => Vec::new(),
            other => other?,
        };
        let devices_of = |platform| {
            let ids =
                list(|room, ids, count| call!(clGetDeviceIDs(platform, cl::CL_DEVICE_TYPE_ALL, room, ids, count)));
            ids.inspect_err(|error| tracing::info!(%error, "skipping a platform"))
                .unwrap_or_default()
                .into_iter()
                .map(Self)
                .collect()
        };
        let devices: Vec<Vec<Self>> = platforms.iter().copied().map(devices_of).collect();
        if devices.iter().any(|of_platform| !of_platform.is_empty()) {
            return Ok(devices);
        }
        let drivers: Vec<_> = platforms.into_iter().filter_map(|platform| name_of_platform(platform).ok()).collect();
        Err(if drivers.is_empty() { Error::NoDevice } else { Error::DriversWithoutDevices { drivers } })
    }

    /// The variables that a child process needs in order to see the same devices. Khronos's loader cuts its list of
    /// drivers up in place, so this is what the list was before the first query.
    pub fn loader_environment() -> impl Iterator<Item = (&'static str, &'static OsString)> {
        const DRIVERS: &str = "OCL_ICD_FILENAMES";
        static AT_FIRST: OnceLock<Option<OsString>> = OnceLock::new();
        AT_FIRST.get_or_init(|| std::env::var_os(DRIVERS)).iter().map(|list| (DRIVERS, list))
    }

    /// The device that `GEMMSMITH_DEVICE` [names](Self::find); else the best GPU; else a CPU.
    ///
    /// # Errors
    /// If there is no such device.
    pub fn preferred() -> Result<Self, Error> {
        if let Some(wanted) = std::env::var_os("GEMMSMITH_DEVICE").filter(|wanted| !wanted.is_empty()) {
            return Self::find(&wanted.to_string_lossy());
        }
        let rated = Self::by_platform()?.concat().into_iter().filter_map(|device| {
            let profile = device.profile().ok()?;
            let discrete = query!(clGetDeviceInfo(device.0, cl::CL_DEVICE_HOST_UNIFIED_MEMORY) -> u32) == Ok(0);
            Some(((profile.kind == DeviceKind::Gpu, discrete, profile.cores() * profile.megahertz), device))
        });
        rated.rev().max_by_key(|&(rating, _)| rating).map(|(_, device)| device).ok_or(Error::NoDevice)
    }

    /// Finds a device by its index among all, by `PLATFORM:DEVICE`, or by a part of its name.
    ///
    /// # Errors
    /// If none matches, or devices of different names do.
    pub fn find(wanted: &str) -> Result<Self, Error> {
        let platforms = Self::by_platform()?;
        let all: Vec<_> =
            platforms.concat().into_iter().map(|device| (device, device.name().unwrap_or_default())).collect();
        let text = wanted.trim().to_lowercase();
        let by_index = || all.get(text.parse::<usize>().ok()?).map(|(device, _)| *device);
        let by_pair = || {
            let (platform, device) = text.split_once(':')?;
            platforms.get(platform.parse::<usize>().ok()?)?.get(device.parse::<usize>().ok()?).copied()
        };
        let by_name = || {
            // A short number is a mistaken index, not part of a model's name.
            let mut matches = all.iter().filter(|(_, name)| {
                text.parse::<u8>().map_or(true, |index| index > 99) && name.to_lowercase().contains(&text)
            });
            let (device, name) = matches.next()?;
            matches.all(|(_, other)| other == name).then_some(*device)
        };
        by_index().or_else(by_pair).or_else(by_name).ok_or_else(|| Error::UnknownDevice {
            wanted: wanted.into(),
            known: all.iter().enumerate().map(|(index, (_, name))| format!("{index} ({name})")).collect(),
        })
    }

    /// Wraps a raw id.
    ///
    /// # Safety
    /// It must be a live `cl_device_id`.
    pub unsafe fn from_raw(raw: *mut std::ffi::c_void) -> Self {
        Self(raw)
    }

    /// The raw id.
    pub fn raw(self) -> *mut std::ffi::c_void {
        self.0
    }

    /// The device's name.
    ///
    /// # Errors
    /// If the driver refuses the query.
    pub fn name(self) -> Result<String, Error> {
        query_text!(clGetDeviceInfo(self.0, cl::CL_DEVICE_NAME))
    }

    /// The identifier that other interfaces know the device by, from `cl_khr_device_uuid`.
    ///
    /// # Errors
    /// If the driver lacks that extension.
    pub fn uuid(self) -> Result<[u8; 16], Error> {
        query!(clGetDeviceInfo(self.0, cl::CL_DEVICE_UUID_KHR) -> [u8; 16])
    }

    /// Whether it works in the host's own memory, as CPUs and integrated GPUs do.
    ///
    /// # Errors
    /// If the driver refuses the query.
    pub fn shares_host_memory(self) -> Result<bool, Error> {
        Ok(query!(clGetDeviceInfo(self.0, cl::CL_DEVICE_HOST_UNIFIED_MEMORY) -> u32)? != 0)
    }

    /// The name of its platform.
    ///
    /// # Errors
    /// If the driver refuses the query.
    pub fn platform_name(self) -> Result<String, Error> {
        name_of_platform(query!(clGetDeviceInfo(self.0, cl::CL_DEVICE_PLATFORM) -> Raw)?)
    }
}

fn name_of_platform(platform: Raw) -> Result<String, Error> {
    query_text!(clGetPlatformInfo(platform, cl3::platform::CL_PLATFORM_NAME))
}

/// Asks how many handles there are, and then for them.
fn list(ask: impl Fn(u32, *mut Raw, *mut u32) -> Result<(), Error>) -> Result<Vec<Raw>, Error> {
    let mut count = 0;
    ask(0, null_mut(), &raw mut count)?;
    let mut handles = vec![null_mut(); count as usize];
    if count > 0 {
        ask(count, handles.as_mut_ptr(), null_mut())?;
    }
    Ok(handles)
}
