//! Tests that need the crate's private parts. They are compiled into the library's own test binary.

pub(crate) mod anchor;
mod arenas;
mod extract;
mod html;
pub(crate) mod support;
mod vectors;
