//! Strings of parameters, whole or in part.

use std::{fmt, str::FromStr};

use super::{Family, HyperParams};
use crate::{Error, notation::split_field};

/// Reads `PART_KEY1_KEY2__PART_…` into a family, and a value for each key that is named.
pub(crate) fn read(text: &str) -> Result<(Family, Vec<Option<u32>>), String> {
    let first = text.split('_').next().unwrap_or_default();
    let family =
        Family::ALL.iter().copied().find(|family| family.name().eq_ignore_ascii_case(first)).unwrap_or(Family::Tiled);
    let keys = family.keys();
    let mut values = vec![None; keys.len()];
    if text.eq_ignore_ascii_case(family.name()) {
        return Ok((family, values));
    }
    for section in text.split("__") {
        let mut fields = section.split('_');
        let part = fields.next().unwrap_or_default();
        let start = keys.iter().position(|key| key.part.eq_ignore_ascii_case(part));
        let start = start.ok_or_else(|| {
            let others = Family::ALL.iter().filter(|&&family| family != Family::Tiled);
            let names: Vec<_> = others.map(|family| family.name()).collect();
            format!("{part:?} is not a part: use A, B and C, or one of {}", names.join(", "))
        })?;
        let known = &keys[start..start + keys[start..].iter().take_while(|key| key.part == keys[start].part).count()];
        for (position, field) in fields.enumerate() {
            let (name, value) = split_field(field)?;
            // Files keep the keys in order, so start looking where this one should be.
            let mut places = (position..known.len()).chain(0..known.len());
            let index = places.find(|&index| known[index].name.eq_ignore_ascii_case(name)).ok_or_else(|| {
                let names: Vec<_> = known.iter().map(|key| key.name).collect();
                format!("{part} has no key {name:?}; its keys are {}", names.join(", "))
            })?;
            if !known[index].accepts(value) {
                return Err(format!("{name} of {part} is {value}, but must be {}", known[index].describe_values()));
            }
            if values[start + index].replace(value).is_some() {
                return Err(format!("{name} of {part} is given twice"));
            }
        }
    }
    Ok((family, values))
}

/// The inverse of [`read`].
pub(crate) fn write(family: Family, values: impl IntoIterator<Item = Option<u32>>) -> String {
    let mut text = String::new();
    let mut part = "";
    for (key, value) in family.keys().iter().zip(values).filter_map(|(key, value)| Some((key, value?))) {
        if key.part != part {
            text += if part.is_empty() { "" } else { "__" };
            text += key.part;
            part = key.part;
        }
        text.extend(["_", key.name, &value.to_string()]);
    }
    if text.is_empty() { family.name().into() } else { text }
}

impl FromStr for HyperParams {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let refuse = |reason| Error::syntax("kernel parameters", text, reason);
        let (family, given) = read(text.trim()).map_err(refuse)?;
        let values: Vec<_> = family.keys().iter().zip(&given).map_while(|(key, value)| value.or(key.default)).collect();
        Self::from_values(family, &values).ok_or_else(|| {
            let missing = family.keys().iter().zip(given).filter(|(key, value)| value.or(key.default).is_none());
            let names: Vec<_> = missing.map(|(key, _)| format!("{}_{}", key.part, key.name)).collect();
            refuse(format!("it lacks {}", names.join(", ")))
        })
    }
}

/// Leaves out the optional keys that are off, so that MIOpenGEMM's strings come back as they were.
impl fmt::Display for HyperParams {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let values = self
            .family()
            .keys()
            .iter()
            .zip(self.values())
            .map(|(key, value)| Some(value).filter(|_| key.default != Some(value)));
        formatter.pad(&write(self.family(), values))
    }
}
