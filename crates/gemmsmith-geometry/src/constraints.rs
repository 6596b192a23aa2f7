use std::{fmt, str::FromStr};

use crate::{Error, Family, Geometry, HyperParams, params::text};

/// Marks constraints that are stated for the problem with A and B exchanged.
const REFLECTED: &str = "__reflected";

/// A partial string of parameters, such as `C_ICE1`, `A_WOS0__B_WOS0` or just `skinny`.
///
/// It admits the parameters of its own family that agree with it. The empty string, the default, admits everything.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Constraints(Option<Pins>);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Pins {
    family: Family,
    values: Vec<Option<u32>>,
    /// The mirror image of a skew depends on the group's size. With that left open, the pins stay as they were
    /// given, and parameters are reflected to meet them.
    reflected: bool,
}

impl Constraints {
    /// Whether everything is admitted.
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// The only family that is admitted.
    pub fn family(&self) -> Option<Family> {
        self.0.as_ref().map(|pins| pins.family)
    }

    /// Whether the parameters agree with these constraints.
    pub fn admit(&self, params: &HyperParams) -> bool {
        self.is_empty() || self.impose(params) == Some(*params)
    }

    /// The parameters with every pinned key overwritten; `None` if they are of another family.
    pub fn impose(&self, params: &HyperParams) -> Option<HyperParams> {
        let Some(pins) = &self.0 else { return Some(*params) };
        if params.family() != pins.family {
            return None;
        }
        let orient = |params: HyperParams| if pins.reflected { params.reflected() } else { params };
        let values: Vec<_> =
            orient(*params).values().into_iter().zip(&pins.values).map(|(value, pin)| pin.unwrap_or(value)).collect();
        HyperParams::from_values(pins.family, &values).map(orient)
    }

    /// The constraints that admit exactly the reflections of what these admit.
    #[must_use]
    pub fn reflected(&self) -> Self {
        Self(
            self.0
                .as_ref()
                .map(|pins| pins.mirror_image().unwrap_or_else(|| Pins { reflected: !pins.reflected, ..pins.clone() })),
        )
    }

    /// Carries constraints from `geometry` to its canonical form, or back.
    #[must_use]
    pub fn reflected_for(&self, geometry: &Geometry) -> Self {
        if geometry.is_reflected() { self.reflected() } else { self.clone() }
    }
}

impl Pins {
    fn mirror_image(&self) -> Option<Self> {
        let keys = self.family.keys();
        let pin = |part: &str, name: &str| {
            keys.iter().position(|key| key.part == part && key.name == name).and_then(|index| self.values[index])
        };
        if self.reflected || pin("C", "SKW").is_some() && pin("C", "MAC").is_none() {
            return None;
        }
        let filled: Vec<_> = keys.iter().zip(&self.values).map(|(key, pin)| pin.unwrap_or(key.ladder[0])).collect();
        let mirrored = keys.iter().zip(HyperParams::from_values(self.family, &filled)?.reflected().values()).map(
            |(key, value)| {
                let origin = match key.part {
                    "A" => "B",
                    "B" => "A",
                    part => part,
                };
                pin(origin, key.name).map(|_| value)
            },
        );
        let values: Vec<_> = mirrored.collect();
        let valid = keys.iter().zip(&values).all(|(key, value)| value.is_none_or(|value| key.accepts(value)));
        valid.then_some(Self { values, ..*self })
    }
}

impl FromStr for Constraints {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let text = text.trim();
        if text.is_empty() {
            return Ok(Self::default());
        }
        let bare = text.strip_suffix(REFLECTED);
        let (family, values) =
            text::read(bare.unwrap_or(text)).map_err(|reason| Error::syntax("constraints", text, reason))?;
        let given = Self(Some(Pins { family, values, reflected: false }));
        Ok(if bare.is_some() { given.reflected() } else { given })
    }
}

impl fmt::Display for Constraints {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(pins) = &self.0 else { return Ok(()) };
        let mark = if pins.reflected { REFLECTED } else { "" };
        write!(formatter, "{}{mark}", text::write(pins.family, pins.values.iter().copied()))
    }
}
