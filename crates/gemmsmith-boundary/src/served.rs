//! Which types the stand-ins may serve.

use std::{fmt, str::FromStr, sync::LazyLock};

use gemmsmith::Element;

/// A set of types, written as `f32,c32`, `all` or `none`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ServedTypes(Vec<Element>);

impl ServedTypes {
    /// The environment variable that holds it.
    pub const VARIABLE: &str = "GEMMSMITH_SERVE";

    /// That of this process. Whoever sets the variable wants less to be served, so a value that is not understood serves nothing.
    pub fn of_process() -> &'static Self {
        static TYPES: LazyLock<ServedTypes> = LazyLock::new(|| {
            let text = std::env::var_os(ServedTypes::VARIABLE).unwrap_or_default();
            text.to_string_lossy().parse().unwrap_or_else(|error| {
                tracing::warn!("serving nothing, because of {}: {error}", ServedTypes::VARIABLE);
                ServedTypes(Vec::new())
            })
        });
        &TYPES
    }

    /// Whether calls with inputs of this type may be served.
    pub fn contains(&self, element: Element) -> bool {
        self.0.contains(&element)
    }
}

impl FromStr for ServedTypes {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parse = |name: &str| {
            let element = name.trim().parse().ok().filter(|element| Element::UNIFORM.contains(element));
            element.ok_or_else(|| {
                format!("{name:?} is not one of {}; give some of those, all or none", Self(Element::UNIFORM.into()))
            })
        };
        match text.trim().to_lowercase().as_str() {
            "" | "all" => Ok(Self(Element::UNIFORM.into())),
            "none" => Ok(Self(Vec::new())),
            list => list.split(',').map(parse).collect::<Result<_, _>>().map(Self),
        }
    }
}

impl fmt::Display for ServedTypes {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.0.iter().map(Element::to_string).collect();
        formatter.pad(&if names.is_empty() { "none".into() } else { names.join(",") })
    }
}
