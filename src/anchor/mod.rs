//! Bitcoin time: OpenTimestamps proofs, calendars and block headers.
