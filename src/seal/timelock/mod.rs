//! age encryption to a drand round.
