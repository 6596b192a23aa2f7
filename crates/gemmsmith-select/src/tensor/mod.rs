//! The tensor family's menu and cost.

mod cost;
mod menu;

pub(crate) use cost::seconds;
pub(crate) use menu::menu;
