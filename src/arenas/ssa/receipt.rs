//! The bytes that the arena's two signature schemes sign.

use serde::{Deserialize, Serialize};

use super::{
    python::{self, Form},
    time,
};
use crate::{
    input::json::{self, Value},
    log::{PublicKey, Signature},
    model::{Bytes, Hash, Time},
};

const SEAL_DOMAIN: &str = "social-sim-arena/forecast-seal/v1";

/// A forecast that a participant signed and posted.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Posted {
    pub(crate) body: Bytes,
    pub(crate) entrant: String,
    pub(crate) key_id: String,
    pub(crate) request_id: String,
    pub(crate) signed_at: String,
    pub(crate) signature: Signature,
}

/// The arena's signed envelope around a forecast that it collected, with the salt that opens it.
pub(crate) struct Seal<'a> {
    pub(crate) key_id: &'a str,
    pub(crate) received: Time,
    envelope: &'a Value,
    salt: Bytes,
    signature: Signature,
}

impl Posted {
    pub(crate) fn parse(receipt: &Value) -> Option<Self> {
        let header = |name| receipt.get("headers").get(name).as_str().map(String::from);
        Some(Self {
            body: receipt.get("body_b64").as_str()?.parse().ok()?,
            entrant: header("entrant")?,
            key_id: header("key-id")?,
            request_id: header("request-id")?,
            signed_at: header("timestamp")?,
            signature: header("signature")?.parse().ok()?,
        })
    }

    pub(crate) fn message(&self) -> String {
        let body = Hash::of(&self.body.0).to_string();
        let members = [
            ("protocol", "ssa-signed-forecast-v1"),
            ("method", "POST"),
            ("path", "/api/v1/forecasts"),
            ("audience", "ssa-production-v1"),
            ("entrant", &self.entrant),
            ("key_id", &self.key_id),
            ("request_id", &self.request_id),
            ("signed_at", &self.signed_at),
            ("body_sha256", &body),
        ];
        let members = members.map(|(name, text)| (name.to_owned(), Value::String(text.into())));
        python::dumps(&Value::Object(members.into()), Form::Escaped)
    }

    /// Whether `key` signed, as `entrant`, the forecast with this manifest hash.
    pub(crate) fn signs(
        &self,
        key: &PublicKey,
        entrant: &str,
        forecast: &Hash,
    ) -> Result<(), &'static str> {
        if self.entrant != entrant || !key.verifies(self.message().as_bytes(), &self.signature) {
            return Err("the participant's signature does not verify");
        }
        let same = json::parse(&self.body.0).is_ok_and(|body| python::hash(&body) == *forecast);
        if same { Ok(()) } else { Err("the participant signed another forecast") }
    }

    /// The key of this signature in a registration, and whether it has since been revoked.
    pub(crate) fn key(&self, registration: &Value) -> Option<(PublicKey, bool)> {
        let key = registration
            .get("keys")
            .as_array()?
            .iter()
            .find(|key| key.get("id").as_str() == Some(&self.key_id))?;
        Some((
            key.get("public").as_str()?.parse().ok()?,
            key.get("revoked").as_bool() == Some(true),
        ))
    }
}

impl<'a> Seal<'a> {
    pub(crate) fn parse(receipt: &Value, envelope: &'a Value) -> Option<Self> {
        Some(Self {
            key_id: envelope
                .get("key_id")
                .as_str()
                .filter(|_| envelope.get("domain").as_str() == Some(SEAL_DOMAIN))?,
            received: time(envelope.get("received_at"))?,
            envelope,
            salt: receipt.get("commitment_salt").as_str()?.parse().ok()?,
            signature: envelope.get("signature").as_str()?.parse().ok()?,
        })
    }

    /// Whether `key` sealed this file for this round and entrant.
    pub(crate) fn seals(
        &self,
        key: &PublicKey,
        round: &str,
        entrant: &str,
        file: &Value,
    ) -> Result<(), &'static str> {
        if !key.verifies(seal_message(self.envelope, self.received).as_bytes(), &self.signature) {
            return Err("the arena's signature on the envelope does not verify");
        }
        let member = |name| self.envelope.get(name).as_str();
        let commitment =
            Hash::of_parts(&[&self.salt.0, python::dumps(file, Form::Raw).as_bytes()]).to_string();
        let same = [member("round_id"), member("entrant"), member("commitment_sha256")]
            == [round, entrant, &commitment].map(Some);
        if same { Ok(()) } else { Err("the arena sealed another forecast") }
    }
}

pub(crate) fn seal_message(envelope: &Value, received: Time) -> String {
    let mut unsigned = envelope.as_object().cloned().unwrap_or_default();
    unsigned.remove("signature");
    format!(
        "{}.{SEAL_DOMAIN}\n{}",
        received.unix(),
        python::dumps(&Value::Object(unsigned), Form::Raw)
    )
}
