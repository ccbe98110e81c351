//! A season that runs unattended, through ordinary bad luck.

mod ageing;
mod arena;
mod mishaps;
mod simulation;
