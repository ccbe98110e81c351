//! The bytes that Python's `json.dumps` gives with sorted keys and no spaces.

use crate::{
    input::json::Value,
    model::{
        Hash,
        number::{decimal, shortest_digits},
    },
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    /// Python's default: manifests and participants' signatures.
    Escaped,
    /// `ensure_ascii=False`: the arena's seals.
    Raw,
}

/// The hash that a manifest lists for a file.
pub(crate) fn hash(value: &Value) -> Hash {
    Hash::of(dumps(value, Form::Escaped).as_bytes())
}

pub(crate) fn dumps(value: &Value, form: Form) -> String {
    match value {
        Value::Null => "null".into(),
        Value::Bool(value) => value.to_string(),
        Value::Number(literal) => number(literal),
        Value::String(text) => string(text, form),
        Value::Array(items) => {
            format!(
                "[{}]",
                items.iter().map(|item| dumps(item, form)).collect::<Vec<_>>().join(",")
            )
        }
        Value::Object(members) => {
            let member =
                |(key, value): (&String, &Value)| string(key, form) + ":" + &dumps(value, form);
            format!("{{{}}}", members.iter().map(member).collect::<Vec<_>>().join(","))
        }
    }
}

/// The literal decides: `40` is an integer of any size, and `40.0` is a double.
fn number(literal: &str) -> String {
    if !literal.contains(['.', 'e', 'E']) {
        return if literal == "-0" { "0" } else { literal }.into();
    }
    let value: f64 = literal.parse().unwrap_or(f64::INFINITY);
    let sign = if value.is_sign_negative() { "-" } else { "" };
    if !value.is_finite() {
        return format!("{sign}Infinity");
    }
    let (digits, power) = shortest_digits(value);
    if (-4..16).contains(&power) {
        let plain = decimal(value.abs());
        return format!("{sign}{plain}{}", if plain.contains('.') { "" } else { ".0" });
    }
    let (first, rest) = digits.split_at(1);
    format!("{sign}{first}{}{rest}e{power:+03}", if rest.is_empty() { "" } else { "." })
}

fn string(text: &str, form: Form) -> String {
    let mut out = String::from('"');
    for c in text.chars() {
        match "\"\\\u{8}\u{c}\n\r\t".find(c) {
            Some(short) => out.extend(['\\', char::from(b"\"\\bfnrt"[short])]),
            None if c < ' ' || (c > '~' && form == Form::Escaped) => {
                out.extend(c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")));
            }
            None => out.push(c),
        }
    }
    out + "\""
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::input::json::parse;

    #[test]
    fn numbers_print_as_python_prints_them() {
        let given =
            b"[40,40.0,-0,-0.0,1.50,1E2,0.0001,0.00001,1e15,1e16,1.5e-7,123456789012345678901234]";
        let wanted = "[40,40.0,0,-0.0,1.5,100.0,0.0001,1e-05,1000000000000000.0,1e+16,1.5e-07,123456789012345678901234]";
        assert_eq!(dumps(&parse(given).unwrap(), Form::Escaped), wanted);
    }

    #[test]
    fn the_two_forms_differ_only_beyond_ascii() {
        let value = parse("{\"b\": \"é/\\u007f😀\\n\", \"a\": null}".as_bytes()).unwrap();
        assert_eq!(dumps(&value, Form::Escaped), r#"{"a":null,"b":"\u00e9/\u007f\ud83d\ude00\n"}"#);
        assert_eq!(dumps(&value, Form::Raw), "{\"a\":null,\"b\":\"é/\u{7f}😀\\n\"}");
    }
}
