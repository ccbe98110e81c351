//! Extractors and polling.
