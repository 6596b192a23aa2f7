//! CLBlast's interface has no handle, so the engines live here: one for each context and device.
//!
//! An engine keeps its context alive, and OpenCL does not tell when a program has released one. Nor do the counts of
//! references, which include an unknown number of the engine's own. So an engine that lies unused while others are opened
//! is closed. If its context then turns out to be alive, the next engine there is kept for longer.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering},
};

use gemmsmith::{
    Context, Device, Engine,
    runtime::{ContextRef, QueueRef},
};
use parking_lot::RwLock;

use crate::status::Status;

/// A context's first engine is closed once more than this many others have been opened since its last use.
const FIRST_PATIENCE: u64 = 2;
/// Each time that a context's engine is reopened, its patience is multiplied by this. So that happens only a few times.
const PATIENCE_GROWTH: u64 = 8;

/// A context and a device that have had an engine.
struct Slot {
    /// It is retained, so no other can come to have the same address.
    context: Context,
    device: Device,
    /// `None` once it has been closed.
    engine: Option<Arc<Engine>>,
    /// [`Engines::opened`] when it was last used.
    last_use: AtomicU64,
    /// How many other engines may be opened while this one lies unused.
    patience: u64,
}

struct Engines {
    slots: Vec<Slot>,
    /// How many engines have been opened so far. It is the clock by which slots age.
    opened: u64,
}

static ENGINES: RwLock<Engines> = RwLock::new(Engines { slots: Vec::new(), opened: 0 });

impl Engines {
    fn position(&self, context: ContextRef<'_>, device: Device) -> Option<usize> {
        self.slots.iter().position(|slot| ContextRef::from(&slot.context) == context && slot.device == device)
    }

    fn find(&self, context: ContextRef<'_>, device: Device) -> Option<Arc<Engine>> {
        let slot = &self.slots[self.position(context, device)?];
        slot.last_use.store(self.opened, Ordering::Relaxed);
        slot.engine.clone()
    }

    fn add(&mut self, engine: Arc<Engine>) -> Result<(), Status> {
        self.opened += 1;
        self.close_unused();
        let context = engine.context();
        let device = engine.runtime().device();
        let earlier = self.position(context, device).map(|index| self.slots.swap_remove(index));
        let patience = earlier.map_or(FIRST_PATIENCE, |slot| slot.patience.saturating_mul(PATIENCE_GROWTH));
        let context = Context::retain(context)?;
        self.slots.push(Slot { context, device, engine: Some(engine), last_use: self.opened.into(), patience });
        Ok(())
    }

    fn close_unused(&mut self) {
        for slot in &mut self.slots {
            if self.opened - *slot.last_use.get_mut() > slot.patience {
                slot.engine = None;
            }
        }
        let addresses: Vec<_> = self.slots.iter().map(|slot| ContextRef::from(&slot.context).raw()).collect();
        self.slots.retain(|slot| {
            let ours = addresses.iter().filter(|&&address| address == ContextRef::from(&slot.context).raw()).count();
            slot.engine.is_some() || slot.context.references().is_ok_and(|references| references > ours)
        });
    }
}

pub fn of(queue: QueueRef<'_>) -> Result<Arc<Engine>, Status> {
    let context = queue.context()?;
    let device = queue.device()?;
    if let Some(engine) = ENGINES.read().find(context, device) {
        return Ok(engine);
    }
    // Opening one may compile a probe, which must not hold up calls in other contexts.
    let opened = Arc::new(Engine::with_options(context, device, gemmsmith_boundary::stand_in_options())?);
    let mut engines = ENGINES.write();
    match engines.find(context, device) {
        Some(engine) => Ok(engine),
        None => engines.add(opened.clone()).map(|()| opened),
    }
}

/// Drops the engines; and the caches of CLBlast itself, if it is loaded to serve the other routines.
pub fn clear() -> Result<(), Status> {
    ENGINES.write().slots.clear();
    #[cfg(unix)]
    if let Some(clear) = crate::original::original(c"_ZN7clblast10ClearCacheEv") {
        // SAFETY: the name is that of `clblast::ClearCache()`, which takes nothing and returns a status.
        let clear: extern "C" fn() -> i32 = unsafe { std::mem::transmute(clear) };
        if let code @ ..0 = clear() {
            return Err(Status(code));
        }
    }
    Ok(())
}
