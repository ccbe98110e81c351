//! What an audit has to say, one fact at a time.

use serde::{Deserialize, Serialize};

use super::Code;
use crate::model::Grade;

/// One place where the evidence falls short of proof, or a note about it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct Finding {
    /// How far the evidence goes here.
    pub grade: Grade,
    /// The cause.
    pub code: Code,
    /// The question concerned, if there is one.
    pub question: Option<String>,
    /// The entrant concerned, if there is one.
    pub entrant: Option<String>,
    /// The index of the ledger record concerned, if there is one.
    pub record: Option<u64>,
    /// The particulars. It may quote the ledger, so treat it as untrusted text.
    pub message: String,
}

impl Code {
    pub(crate) fn graded(self, grade: Grade, message: impl Into<String>) -> Finding {
        Finding {
            grade,
            code: self,
            question: None,
            entrant: None,
            record: None,
            message: message.into(),
        }
    }

    pub(crate) fn failed(self, message: impl Into<String>) -> Finding {
        self.graded(Grade::Failed, message)
    }

    pub(crate) fn unproven(self, message: impl Into<String>) -> Finding {
        self.graded(Grade::Unproven, message)
    }

    pub(crate) fn attested(self, message: impl Into<String>) -> Finding {
        self.graded(Grade::Attested, message)
    }

    /// For a code without a claim, which changes no grade.
    pub(crate) fn note(self, message: impl Into<String>) -> Finding {
        self.graded(Grade::Proven, message)
    }
}

impl Finding {
    pub(crate) fn on(self, question: &str) -> Self {
        Self { question: Some(question.into()), ..self }
    }

    pub(crate) fn by(self, entrant: &str) -> Self {
        Self { entrant: Some(entrant.into()), ..self }
    }

    pub(crate) fn at(self, record: u64) -> Self {
        Self { record: Some(record), ..self }
    }

    /// Withdraws an accusation that evidence which could not be read might answer.
    pub(crate) fn unless_explained_by(mut self, missing: Option<&str>) -> Self {
        if let (Grade::Failed, Some(missing)) = (self.grade, missing) {
            self.grade = Grade::Unproven;
            self.message = format!("{}; but {missing}, which may explain it", self.message);
        }
        self
    }
}
