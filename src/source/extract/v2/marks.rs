//! Footnote marks and flags, which stand beside a figure and are no part of it. Every format writes
//! raised text as `^{text}`.

use std::borrow::Cow;

use crate::source::extract::flags::Flags;

/// Stands where formatting changes between two digits. Either may be a footnote's.
pub(super) const SEAM: &str = "^{}";
/// Provisional, revised, estimated and forecast, which may touch their figure.
const LETTERS: [&str; 4] = ["p", "r", "e", "f"];
const WORDS: [&str; 8] =
    ["prelim", "preliminary", "provisional", "revised", "estimate", "estimated", "flash", "final"];
/// Eurostat puts up to four of these after a space.
const EUROSTAT_LETTERS: &str = "bcdefinprsuz";
/// These would change what the digits mean.
const MAGNITUDES: [&str; 10] =
    ["k", "m", "mn", "bn", "tn", "000", "thousand", "million", "billion", "trillion"];
const MAX_MARKS: usize = 8;

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Style {
    #[default]
    Plain,
    Raised,
    /// Not shown, or struck out.
    Hidden,
}

/// Adds a run of a workbook's cell to the text before it.
pub(super) fn write_run(text: &mut String, run: &str, style: Style) {
    match style {
        Style::Hidden => {}
        Style::Raised if run.trim().is_empty() => text.push_str(run),
        Style::Raised => text.extend(["^{", run.trim(), "}"]),
        Style::Plain => {
            let is_digit = |c: char| c.is_ascii_digit();
            if text.ends_with(is_digit) && run.starts_with(is_digit) {
                text.push_str(SEAM);
            }
            text.push_str(run);
        }
    }
}

/// The ways in which a setting may name a cell: as it is and without its footnote marks. Raised
/// text may also be named in line, or as version 1 wrote it.
pub(super) fn spellings(cell: &str) -> Vec<Cow<'_, str>> {
    let mut all = vec![unraised(cell)];
    let bare = without_note(&all[0]);
    if !bare.is_empty() && bare.len() < all[0].len() {
        all.push(bare.to_owned().into());
    }
    if cell.contains("^{") {
        let closed = cell.replace(SEAM, "").replace('}', "");
        all.extend([closed.replace("^{", "").into(), closed.replace("^{", "^").into()]);
    }
    all
}

/// A label without a last `*`, `¹`, `[1]` or `[note 1]`. Other brackets may hold a unit.
fn without_note(label: &str) -> &str {
    let is_note = |inside: &str| {
        let inside = inside.to_lowercase();
        inside.starts_with("note")
            || inside.len() == 1 && inside.starts_with(char::is_alphabetic)
            || inside.bytes().all(|b| b.is_ascii_digit())
    };
    let bracketed = label.strip_suffix(']').and_then(|rest| rest.rsplit_once('['));
    let label = bracketed.filter(|(_, inside)| is_note(inside)).map_or(label, |(before, _)| before);
    let is_unit = label.ends_with("m²") || label.ends_with("m³");
    if is_unit { label } else { label.trim_end().trim_end_matches(is_symbol).trim_end() }
}

/// What a cell says under its own font, if that changes it. The font holds for the first `unstyled`
/// bytes, after which runs have their own. A whole cell counts as raised only if it numbers a footnote.
pub(super) fn in_font(text: &str, unstyled: usize, font: Style) -> Option<String> {
    let (first, runs) = text.split_at_checked(unstyled).filter(|_| font != Style::Plain)?;
    if font == Style::Raised && runs.is_empty() && !is_note_number(first.trim()) {
        return None;
    }
    let mut marked = String::new();
    write_run(&mut marked, first, font);
    Some(marked + runs.strip_prefix(SEAM).unwrap_or(runs))
}

pub(super) fn is_note_number(text: &str) -> bool {
    (1..=2).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// A cell without its raised text.
pub(super) fn unraised(cell: &str) -> Cow<'_, str> {
    let Some((first, rest)) = cell.split_once("^{") else { return cell.into() };
    let after = rest.split("^{").map(|piece| piece.split_once('}').map_or("", |(_, after)| after));
    [first].into_iter().chain(after).collect::<String>().trim().to_owned().into()
}

/// Whether the setting `marks` may list this. It must not be able to cut a number short.
pub(in crate::source::extract) fn can_be_a_mark(mark: &str) -> bool {
    !mark.trim().is_empty() && !mark.contains(|c: char| c.is_numeric() || "+-.,".contains(c))
}

pub(super) fn is_symbol(c: char) -> bool {
    let is_raised = matches!(c, '¹' | '²' | '³' | '⁰' | 'ⁱ' | '⁴'..='⁹' | '⁽' | '⁾' | 'ⁿ');
    let is_raised_letter = matches!(c, 'ʰ'..='ʸ' | 'ˡ'..='ˣ' | 'ᴬ'..='ᵡ' | 'ᶜ' | 'ᶠ');
    is_raised || is_raised_letter || "*†‡§".contains(c)
}

/// Whether a word, in lower case, is a flag wherever it stands.
pub(super) fn is_flag_word(word: &str) -> bool {
    LETTERS.contains(&word) || WORDS.contains(&word)
}

/// Whether a cell holds flags and nothing else.
pub(super) fn is_only_flags(cell: &str, own: &[String]) -> bool {
    let beside_a_figure = format!("0 {cell}");
    !cell.is_empty() && split(&beside_a_figure, own, "").0 == "0"
}

/// What is left of a value's cell without the marks at its ends, and those marks. `own` are the
/// extractor's further marks. Nothing is taken from the `unit`.
pub(super) fn split<'a>(cell: &'a str, own: &[String], unit: &str) -> (&'a str, Flags) {
    let mut flags = Flags::default();
    let mut rest = cell;
    for _ in 0..MAX_MARKS {
        let last = || last_mark(rest, own).filter(|_| unit.is_empty() || !rest.ends_with(unit));
        let first = || first_mark(rest).filter(|_| unit.is_empty() || !rest.starts_with(unit));
        let Some((mark, left)) = last().or_else(first) else { break };
        flags.add(mark);
        rest = left.trim();
    }
    (rest, flags)
}

/// The mark at the end of `text`, and what stands before it.
fn last_mark<'a>(text: &'a str, own: &[String]) -> Option<(&'a str, &'a str)> {
    if let Some(before) = own.iter().find_map(|mark| text.strip_suffix(mark.as_str())) {
        return Some((&text[before.len()..], before));
    }
    for (open, close) in BRACKETS {
        if let Some((before, mark)) = text.strip_suffix(close).and_then(|t| t.rsplit_once(open)) {
            return is_enclosed_mark(open, mark, before).then_some((mark, before));
        }
    }
    // American offices write a footnote as "2/".
    if let Some((before, mark)) = text.rsplit_once(' ')
        && mark.strip_suffix('/').is_some_and(is_note_number)
    {
        return Some((mark, before));
    }
    let before = text.trim_end_matches(is_symbol);
    if before.len() < text.len() {
        return Some((&text[before.len()..], before));
    }
    let before = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let word = &text[before.len()..];
    let is_eurostat = before.ends_with(char::is_whitespace)
        && (1..=4).contains(&word.len())
        && word.chars().all(|c| EUROSTAT_LETTERS.contains(c))
        && !MAGNITUDES.contains(&word);
    (is_eurostat || is_flag_word(&word.to_lowercase())).then_some((word, before))
}

/// The mark at the start of `text`, and what stands after it.
fn first_mark(text: &str) -> Option<(&str, &str)> {
    for (open, close) in BRACKETS {
        if let Some((mark, after)) = text.strip_prefix(open).and_then(|t| t.split_once(close)) {
            return is_enclosed_mark(open, mark, after).then_some((mark, after));
        }
    }
    let after = text.trim_start_matches(is_symbol);
    let after = if after.len() < text.len() { after } else { text.strip_prefix(['p', 'r'])? };
    (!after.starts_with(char::is_alphabetic)).then(|| (&text[..text.len() - after.len()], after))
}

pub(super) const BRACKETS: [(&str, char); 3] = [("^{", '}'), ("(", ')'), ("[", ']')];

/// `rest` is what the cell holds besides.
fn is_enclosed_mark(open: &str, mark: &str, rest: &str) -> bool {
    let mark = mark.trim();
    let says_something = mark.contains(|c: char| c.is_alphanumeric() || is_symbol(c));
    let is_digit = |c: char| c.is_ascii_digit();
    let may_be_a_figure =
        mark.contains(is_digit) && (mark.contains('.') || !mark.starts_with(char::is_alphabetic));
    // Raised decimals, as on a price tag, are part of their figure.
    let is_fraction = mark.starts_with(['.', ','])
        || open == "^{" && (mark.contains('.') || rest.ends_with(['.', ',']));
    let is_magnitude = open != "^{" && MAGNITUDES.contains(&&*mark.to_lowercase());
    let stands_alone = open != "^{" && !rest.contains(is_digit);
    says_something && !is_magnitude && !(may_be_a_figure && (is_fraction || stands_alone))
}
