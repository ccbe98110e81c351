//! Workbooks made from their parts, and what the benchmark of reading one compares.

use std::io::{Cursor, Write};

use anyhow::Result;
use calamine::{Reader, Xlsx};
use zip::{CompressionMethod, ZipWriter, write::SimpleFileOptions};

use crate::source::extract::{Extractor, Window};

const RELATIONSHIPS: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";

/// An archive of these files.
pub fn zip(files: &[(&str, &[u8])]) -> Result<Vec<u8>> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in files {
        let method = if bytes.len() < 100_000 {
            CompressionMethod::Stored
        } else {
            CompressionMethod::Deflated
        };
        zip.start_file(*name, SimpleFileOptions::default().compression_method(method))?;
        zip.write_all(bytes)?;
    }
    Ok(zip.finish()?.into_inner())
}

/// A workbook with this XML as its one sheet, whose name is `Data`.
pub fn xlsx(sheet: &[u8]) -> Result<Vec<u8>> {
    let related = |kind: &str, target: &str| {
        let attributes = format!(r#"Id="r" Type="{RELATIONSHIPS}/{kind}" Target="{target}""#);
        format!("<Relationships><Relationship {attributes}/></Relationships>")
    };
    let book = r#"<workbook><sheets><sheet name="Data" r:id="r"/></sheets></workbook>"#;
    zip(&[
        ("[Content_Types].xml", b"<Types/>"),
        ("_rels/.rels", related("officeDocument", "xl/workbook.xml").as_bytes()),
        ("xl/workbook.xml", book.as_bytes()),
        ("xl/_rels/workbook.xml.rels", related("worksheet", "worksheets/1.xml").as_bytes()),
        ("xl/worksheets/1.xml", sheet),
    ])
}

/// Reads `body` by an extractor in TOML, and counts the periods.
pub fn extract(settings: &str, body: &[u8]) -> Result<usize> {
    let extractor: Extractor = toml::from_str(settings)?;
    let reading = extractor.read(&[(None, vec![body])].into())?;
    Ok(Window::default().add(Some(&extractor), reading)?.len())
}

/// Has `calamine` alone load one sheet, and counts its rows.
pub fn load(sheet: &str, body: &[u8]) -> Result<usize> {
    Ok(Xlsx::new(Cursor::new(body))?.worksheet_range(sheet)?.height())
}
