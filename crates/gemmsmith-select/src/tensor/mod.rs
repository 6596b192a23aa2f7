//! The tensor family's menu and cost.

mod cost;
mod menu;
mod mma_sync_menu;

pub(crate) use cost::estimate;
pub(crate) use menu::{for_planes, menu, scaled_tf32_menu};
