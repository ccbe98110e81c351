//! Telling a maintainer that the newest extractor would read their source differently.

use std::collections::BTreeSet;

use super::{
    Source,
    extract::{Figure, Window},
};
use crate::model::{Date, text::excerpt};

/// How the newest version's reading of `body` differs from the source's own, if it does.
pub(crate) fn difference(source: &Source, body: &[u8], day: Option<Date>) -> Option<String> {
    let newest = Source { extract: Some(source.extract.as_ref()?.upgraded()?), ..source.clone() };
    let read = |source: &Source| {
        let reading = source.read(body, day).map_err(|error| error.to_string())?;
        let digest = reading.digest();
        let figures = Window::default().add(source.extract.as_ref(), reading);
        Ok::<_, String>((digest, figures.map_err(|error| error.to_string())?))
    };
    let how = match (read(source), read(&newest)) {
        (Err(_), Err(_)) => return None,
        (Err(_), Ok(_)) => "can read this body".into(),
        (Ok(_), Err(why)) => format!("refuses this body: {why}"),
        (Ok((before, _)), Ok((after, _))) if before == after => return None,
        (Ok((_, before)), Ok((_, after))) => {
            let periods: BTreeSet<&String> = before.keys().chain(after.keys()).collect();
            let spelled = |figure: Option<&Figure>| match figure {
                None => "nothing".into(),
                Some(Figure { answer, flags }) if flags.is_empty() => answer.to_string(),
                Some(Figure { answer, flags }) => format!("{answer} flagged {flags}"),
            };
            match periods.into_iter().rfind(|period| before.get(*period) != after.get(*period)) {
                None => "reads the days of this body differently".into(),
                Some(period) => format!(
                    "reads this body differently: for {} it gives {}, and version 1 gives {}",
                    excerpt(period, 80),
                    excerpt(&spelled(after.get(period)), 100),
                    excerpt(&spelled(before.get(period)), 100)
                ),
            }
        }
    };
    Some(format!(
        "its extractor is of version 1, and version 2 {how}. To upgrade, add version = 2 to extract"
    ))
}
