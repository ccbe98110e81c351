//! Tests that need the crate's private parts. They are compiled into the library's own test binary.

pub(crate) mod anchor;
mod arenas;
mod extract;
mod html;
pub(crate) mod support;
mod vectors;

/// What a dishonest writer logs in place of a record.
pub(crate) type Tamper = dyn FnMut(crate::record::Record, &mut crate::operate::Ledger) -> Vec<crate::record::Record>
    + Send;
