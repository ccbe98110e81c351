//! Polling a source.
