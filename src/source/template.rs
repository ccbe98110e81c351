//! The dates in a URL.

use crate::model::Time;

/// `template` with each `{date}`, `{date-1}` or `{date-1:%Y/%m/%d}` filled in.
pub(crate) fn dated(template: &str, now: Time) -> Result<String, String> {
    let mut pieces = template.split('{');
    let mut out = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        if out.ends_with('$') {
            out.extend(["{", piece]);
            continue;
        }
        let filled =
            piece.split_once('}').and_then(|(inside, rest)| Some(date(inside, now)? + rest));
        out += &filled.ok_or(
            "braces in a URL hold a date, such as {date-1:%Y/%m/%d}; write other braces as %7B and %7D",
        )?;
    }
    Ok(out)
}

/// The days that the first date in `template` is from the day of the poll.
pub(super) fn first_offset(template: &str) -> i64 {
    let (_, rest) = template.split_once("{date").unwrap_or_default();
    rest.split([':', '}']).next().and_then(|offset| offset.parse().ok()).unwrap_or(0)
}

fn date(inside: &str, now: Time) -> Option<String> {
    let inside = inside.strip_prefix("date")?;
    let (offset, format) = inside.split_once(':').unwrap_or((inside, "%Y-%m-%d"));
    let days: i16 = match offset {
        "" => 0,
        _ => offset.parse().ok().filter(|_| offset.starts_with(['-', '+']))?,
    };
    let day = now.date().plus(days.into()).to_string();
    let parts = ["%Y", "%m", "%d"].into_iter().zip(day.split('-'));
    let filled = parts.fold(format.to_owned(), |text, (code, part)| text.replace(code, part));
    (filled != format && !filled.contains(['%', '$'])).then_some(filled)
}
