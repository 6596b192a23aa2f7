//! CLBlast's interface has no handle, so the engines live here: one for each context and device.

use std::sync::Arc;

use gemmsmith::{Engine, runtime::QueueRef};
use parking_lot::RwLock;

use crate::status::Status;

/// An engine retains its context, so no other can come to have the same address.
static ENGINES: RwLock<Vec<Arc<Engine>>> = RwLock::new(Vec::new());

pub fn of(queue: QueueRef<'_>) -> Result<Arc<Engine>, Status> {
    let (context, device) = (queue.context()?, queue.device()?);
    let find = |engines: &[Arc<Engine>]| {
        engines.iter().find(|engine| engine.context() == context && engine.runtime().device() == device).cloned()
    };
    if let Some(engine) = find(&ENGINES.read()) {
        return Ok(engine);
    }
    // Opening one may compile a probe, which must not hold up calls in other contexts.
    let (opened, mut engines) = (Arc::new(Engine::new(context, device)?), ENGINES.write());
    Ok(find(&engines).unwrap_or_else(|| {
        engines.push(opened.clone());
        opened
    }))
}

/// Drops the engines; and the caches of CLBlast itself, if it is loaded behind us to serve the other routines.
pub fn clear() -> Result<(), Status> {
    ENGINES.write().clear();
    #[cfg(unix)]
    // SAFETY: the name is that of `clblast::ClearCache()`, which takes nothing and returns a status.
    unsafe {
        let next = libc::dlsym(libc::RTLD_NEXT, c"_ZN7clblast10ClearCacheEv".as_ptr());
        if let Some(code @ ..0) =
            std::mem::transmute::<*mut libc::c_void, Option<extern "C" fn() -> i32>>(next).map(|clear| clear())
        {
            return Err(Status(code));
        }
    }
    Ok(())
}
