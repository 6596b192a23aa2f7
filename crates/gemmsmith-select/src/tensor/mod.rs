//! The tensor family's menu and cost.

mod cost;
mod menu;

pub(crate) use cost::estimate;
pub(crate) use menu::menu;
