//! What a reader sees of a web page: no hidden text, and footnote marks set apart from figures.

use html5gum::{HtmlString, StartTag, Token};

use super::marks::{self, SEAM, Style};
use crate::{
    input::InputError,
    source::extract::html::{attribute, tokens},
};

const CELL_BOUNDS: [&str; 7] = ["table", "tr", "td", "th", "thead", "tbody", "tfoot"];
const WITHOUT_END: [&str; 8] = ["br", "img", "hr", "input", "meta", "link", "wbr", "col"];
const UNSEEN: [&str; 7] = ["script", "style", "noscript", "template", "del", "s", "strike"];
const HIDING_CLASSES: [&str; 6] =
    ["sr-only", "visually-hidden", "visuallyhidden", "screen-reader-text", "sortkey", "offscreen"];
const BLOCKS: [&str; 16] = [
    "p", "div", "li", "tr", "table", "h1", "h2", "h3", "h4", "h5", "h6", "title", "pre", "section",
    "dt", "dd",
];

/// A link on a page, as it is written.
pub(crate) struct Link {
    pub(crate) href: String,
    pub(crate) text: String,
}

/// The same tokens without what is hidden, and with raised text written as `^{text}`.
pub(super) fn visible(tokens: impl Iterator<Item = Token>) -> impl Iterator<Item = Token> {
    let mut filter = Filter::default();
    tokens.flat_map(move |token| filter.take(token)).flatten()
}

/// The text of a page, with a line for each paragraph, and without what is raised.
pub(super) fn lines(page: &str) -> Result<String, InputError> {
    let mut text = String::new();
    for token in visible(tokens(page)?) {
        let name = match &token {
            Token::StartTag(tag) => &tag.name,
            Token::EndTag(tag) => &tag.name,
            Token::String(part) => {
                String::from_utf8_lossy(part).chars().for_each(|c| write(&mut text, c));
                continue;
            }
            _ => continue,
        };
        if is_any(name, &BLOCKS) {
            text.push('\n');
        } else if is_any(name, &["br", "td", "th"]) {
            write(&mut text, ' ');
        }
    }
    let mut pieces = text.split("^{");
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (raised, after) = piece.split_once('}').unwrap_or(("", piece));
        // Raised decimals leave a seam, so that their figure is not read without them.
        let is_digit = |c: char| c.is_ascii_digit();
        let is_fraction = match plain.strip_suffix(['.', ',']) {
            Some(before) => before.ends_with(is_digit) && raised.starts_with(is_digit),
            None => plain.ends_with(is_digit) && raised.starts_with(['.', ',']),
        };
        plain.extend((raised.is_empty() || is_fraction).then_some(SEAM));
        marks::write_run(&mut plain, after, Style::Plain);
    }
    Ok(plain)
}

/// The page's `base`, if it names one, and its links in order.
pub(crate) fn links(page: &str) -> Result<(Option<String>, Vec<Link>), InputError> {
    let mut base = None;
    let mut links: Vec<Link> = Vec::new();
    let mut is_inside = false;
    for token in tokens(page)? {
        match token {
            Token::StartTag(tag) if tag.name == b"base" && base.is_none() => {
                base = attribute(&tag, "href").map(String::from);
            }
            Token::StartTag(tag) if tag.name == b"a" => {
                let href = attribute(&tag, "href").map(|href| href.trim().to_owned());
                is_inside = href.is_some();
                links.extend(href.map(|href| Link { href, text: String::new() }));
            }
            Token::EndTag(tag) if tag.name == b"a" => is_inside = false,
            Token::String(part) => {
                let Some(link) = links.last_mut().filter(|_| is_inside) else { continue };
                String::from_utf8_lossy(&part).chars().for_each(|c| write(&mut link.text, c));
            }
            _ => {}
        }
    }
    Ok((base, links))
}

/// Writes a run of white space as one space.
fn write(text: &mut String, c: char) {
    if !c.is_whitespace() {
        text.push(c);
    } else if !text.is_empty() && !text.ends_with([' ', '\n']) {
        text.push(' ');
    }
}

#[derive(Default)]
struct Filter {
    hidden: Option<Inside>,
    raised: Option<Inside>,
    /// The last two bytes of text, and whether a tag has come since.
    tail: [u8; 2],
    after_tag: bool,
}

/// An element whose end is awaited. No tree is built, so only tags of its own name are counted.
struct Inside {
    name: HtmlString,
    depth: usize,
}

impl Filter {
    fn take(&mut self, token: Token) -> [Option<Token>; 2] {
        let (name, start) = match &token {
            Token::StartTag(tag) => (&tag.name, Some(tag)),
            Token::EndTag(tag) => (&tag.name, None),
            Token::String(_) if self.hidden.is_some() => return [None, None],
            Token::String(part) => return [self.seam(part), Some(token)],
            _ => return [None, None],
        };
        let is_in_template = self.hidden.as_ref().is_some_and(|inside| inside.name == b"template");
        // A whole row or table that is hidden shifts no column, and a tab may show it.
        if is_any(name, &CELL_BOUNDS) && !is_in_template {
            let closing = self.raised.is_some().then(|| text("}"));
            *self = Self::default();
            if is_any(name, &["td", "th"]) && start.is_some_and(is_taken_out) {
                self.hidden = Some(Inside { name: name.clone(), depth: 1 });
                return [closing, None];
            }
            return [closing, Some(token)];
        }
        self.after_tag = true;
        if self.hidden.is_some() {
            self.hidden.take_if(|inside| inside.ends_with(name, start.is_some()));
            return [None, None];
        }
        let opens = start.filter(|tag| !tag.self_closing && !is_any(name, &WITHOUT_END));
        let inside = || Some(Inside { name: name.clone(), depth: 1 });
        if opens.is_some_and(is_hidden) {
            self.hidden = inside();
            return [None, None];
        }
        if self.raised.is_some() {
            let ended = self.raised.take_if(|inside| inside.ends_with(name, start.is_some()));
            self.tail = [0; 2];
            return [ended.map(|_| text("}")), None];
        }
        if opens.is_some_and(is_raised) {
            self.raised = inside();
            return [Some(text("^{")), None];
        }
        if is_any(name, &BLOCKS) || *name == b"br" {
            self.tail = [0; 2];
        }
        // The table's reader would mark a `sup` once more.
        [None, (*name != b"sup").then_some(token)]
    }

    /// A style sheet may raise or hide any element, so digits are never joined across a tag. Nor
    /// are three digits taken for the next group of thousands.
    fn seam(&mut self, part: &[u8]) -> Option<Token> {
        let digits = |text: &[u8]| text.iter().take_while(|byte| byte.is_ascii_digit()).count();
        let splits_digits = match self.tail {
            [_, b'0'..=b'9'] => digits(part) > 0 || digits(part.trim_ascii_start()) == 3,
            [b'0'..=b'9', b' ' | b'\n' | b','] => digits(part.trim_ascii_start()) == 3,
            _ => false,
        };
        let is_seam = splits_digits && self.after_tag && self.raised.is_none();
        part.iter().rev().take(2).rev().for_each(|byte| self.tail = [self.tail[1], *byte]);
        self.after_tag = false;
        is_seam.then(|| text(SEAM))
    }
}

impl Inside {
    fn ends_with(&mut self, name: &HtmlString, is_start: bool) -> bool {
        if *name == self.name {
            self.depth = if is_start { self.depth + 1 } else { self.depth - 1 };
        }
        self.depth == 0
    }
}

fn is_hidden(tag: &StartTag<()>) -> bool {
    let unseen_styles = ["visibility:hidden", "color:transparent", "text-decoration:line-through"];
    is_any(&tag.name, &UNSEEN)
        || is_taken_out(tag)
        || has_style(tag, &unseen_styles)
        || has_class(tag, |class| HIDING_CLASSES.contains(&class))
}

/// Whether an element takes up no room on the page.
fn is_taken_out(tag: &StartTag<()>) -> bool {
    // As in "hidden md:inline" and "d-none d-md-block", which a wide screen shows.
    let is_responsive =
        has_class(tag, |class| class.contains(':') || class.starts_with("d-") && class != "d-none");
    attribute(tag, "hidden").is_some()
        || has_style(tag, &["display:none"])
        || !is_responsive && has_class(tag, |class| ["hidden", "d-none"].contains(&class))
}

fn is_raised(tag: &StartTag<()>) -> bool {
    let is_inline = is_any(&tag.name, &["a", "span", "small"]);
    is_any(&tag.name, &["sup", "sub"])
        || has_style(tag, &["vertical-align:super"])
        || is_inline && has_class(tag, |class| class.starts_with("footnote") || class == "sup")
}

fn has_class(tag: &StartTag<()>, test: impl Fn(&str) -> bool) -> bool {
    attribute(tag, "class").is_some_and(|all| all.to_lowercase().split_whitespace().any(test))
}

fn has_style(tag: &StartTag<()>, rules: &[&str]) -> bool {
    let style = attribute(tag, "style").unwrap_or_default().to_lowercase();
    let style: String = style.split_whitespace().collect();
    style.split(';').any(|rule| rules.contains(&rule.trim_end_matches("!important")))
}

fn is_any(name: &[u8], names: &[&str]) -> bool {
    names.iter().any(|each| each.as_bytes() == name)
}

fn text(text: &str) -> Token {
    Token::String(HtmlString(text.into()).into())
}
