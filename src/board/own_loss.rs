//! The losses of a personal record. Each kind of forecast has its own, and they are never added up.

use crate::model::Shape;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum OwnLoss {
    Brier,
    Crps,
    Energy,
    Overlap,
    DaysOff,
}

impl OwnLoss {
    pub(crate) fn of(shape: &Shape) -> Self {
        match shape {
            Shape::Binary => Self::Brier,
            Shape::Number => Self::Crps,
            Shape::Profile(_) => Self::Energy,
            Shape::Ranking { .. } => Self::Overlap,
            Shape::Date => Self::DaysOff,
        }
    }

    /// The name and the decimals of its column on a board.
    pub(crate) const fn column(self) -> (&'static str, usize) {
        match self {
            Self::Brier => ("brier", 4),
            Self::Crps => ("crps", 4),
            Self::Energy => ("energy", 4),
            Self::Overlap => ("rank_loss", 4),
            Self::DaysOff => ("days_off", 1),
        }
    }

    pub(crate) fn title(self) -> &'static str {
        match self {
            Self::Brier => "Brier score",
            Self::Crps => "CRPS",
            Self::Energy => "energy score",
            Self::Overlap => "ranking loss",
            Self::DaysOff => "error in days",
        }
    }

    /// What a forecast costs that is kept from being scored, if its loss has a limit.
    pub(crate) fn worst(self) -> Option<f64> {
        matches!(self, Self::Brier | Self::Overlap).then_some(1.0)
    }
}
