//! The tensor family's menu and cost.

mod cost;
mod menu;

pub(crate) use cost::{Costs, seconds};
pub(crate) use menu::menu;
