//! The questions that an entrant can answer now.

use super::open_question::OpenQuestion;
use crate::{
    model::Time,
    record::Oracle,
    writer::{StateCache, state_cache::CacheError},
};
use serde_json::{Value, json};

/// The questions that take forecasts at `now`, as `specs/http.md` describes them.
pub(crate) fn open(cache: &mut StateCache, now: Time) -> Result<Value, CacheError> {
    let live = cache.live()?;
    let open = live
        .iter()
        .filter_map(|id| cache.state.frozen(id))
        .filter(|(state, _)| state.is_taking() && now < state.question.lock);
    let describe = |(state, rules): (&crate::season::QuestionState, _)| {
        let question = &state.question;
        let key = if let Oracle::Key { id, .. } = &question.oracle {
            cache.state.head.answer_keys.get(id)
        } else {
            None
        };
        let plain = OpenQuestion::of(&cache.state, &question.id).map(|open| open.for_program());
        let plain = plain.unwrap_or_default();
        json!({
            "history": plain["history"],
            "cells": plain["cells"],
            "length": plain["length"],
            "items": plain["items"],
            "id": question.id,
            "kind": question.shape.name(),
            "text": question.text,
            "lock": question.lock.to_string(),
            "opens": state.opens_at(rules).map(|time| time.to_string()),
            "release": question.release.to_string(),
            "timeline": key.map(|state| &state.key.timeline),
            "index": state.index,
            "hash": state.hash,
            "record": question,
        })
    };
    Ok(
        json!({ "ledger": cache.state.head.ledger, "questions": open.map(describe).collect::<Vec<_>>() }),
    )
}
