//! What makes an entrant's forecasts.

use std::{fmt, str::FromStr};

use super::{ParseError, serde_as_string};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum EntrantKind {
    Model,
    Agent,
    Person,
}

impl EntrantKind {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Model => "model",
            Self::Agent => "agent",
            Self::Person => "person",
        }
    }
}

impl FromStr for EntrantKind {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let mut kinds = [Self::Model, Self::Agent, Self::Person].into_iter();
        let unknown = || ParseError::new(text, "one of model, agent and person");
        kinds.find(|kind| kind.name() == text).ok_or_else(unknown)
    }
}

impl fmt::Display for EntrantKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

serde_as_string!(EntrantKind);
