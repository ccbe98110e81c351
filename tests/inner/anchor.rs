//! Timestamps, headers and timelocks against real data.
