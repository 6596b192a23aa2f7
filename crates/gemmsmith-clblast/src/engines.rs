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
    let opened = Arc::new(Engine::with_options(context, device, gemmsmith_boundary::drop_in_options())?);
    let mut engines = ENGINES.write();
    Ok(find(&engines).unwrap_or_else(|| {
        engines.push(opened.clone());
        opened
    }))
}

/// Drops the engines; and the caches of CLBlast itself, if it is loaded to serve the other routines.
pub fn clear() -> Result<(), Status> {
    ENGINES.write().clear();
    #[cfg(unix)]
    if let Some(clear) =
        gemmsmith_boundary::original(c"_ZN7clblast10ClearCacheEv", &[c"libclblast.so.1", c"libclblast.so"])
    {
        // SAFETY: the name is that of `clblast::ClearCache()`, which takes nothing and returns a status.
        let clear: extern "C" fn() -> i32 = unsafe { std::mem::transmute(clear) };
        if let code @ ..0 = clear() {
            return Err(Status(code));
        }
    }
    Ok(())
}
