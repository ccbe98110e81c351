//! What `benches/` and `fuzz/` need from inside the crate. Nothing here is a promise.

pub mod aged;
pub mod bench;
pub mod fuzz;
pub mod workbook;
