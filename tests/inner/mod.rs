//! Tests that need the crate's private parts. They are compiled into the library's own test binary.

pub(crate) mod anchor;
mod answers;
mod archive;
mod arenas;
mod damaged;
mod dishonest;
mod extract;
mod grade;
mod html;
mod log;
mod operating;
mod project;
mod proofs;
mod properties;
mod recipes;
mod scores;
mod season;
mod ssa;
pub(crate) mod support;
mod unattended;
mod worked;

/// What a dishonest writer logs in place of a record.
pub(crate) type Tamper = dyn FnMut(crate::record::Record, &mut crate::writer::Ledger) -> Vec<crate::record::Record>
    + Send;
