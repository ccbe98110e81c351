//! Finding the table in JSON, HTML and XLSX.

use std::io::{Cursor, Write};

use super::{read, refused};

#[test]
fn json_rows_come_in_many_shapes() {
    for (settings, body) in [
        ("period = 'd'; value = 'a.v'", r#"[{"D": "2026-01-03", "a": {"v": 1.234}}]"#),
        ("period = 'd'; value = 'v'", r#"[["d", "v"], ["2026-01-03", "1.234"]]"#),
        ("period = 'key'; value = 'value'; path = '/a~1b'", r#"{"a/b": {"2026-01-03": 1.234}}"#),
        ("period = 'key'; value = 'v'", r#"{"2026-01-03": {"v": 1.234}, "2026-01-04": {}}"#),
        (
            "period = 'd'; value = 'b'; path = '/rows'; columns = ['d', '/names', 'partial']; \
             where.partial = false",
            r#"{"names": ["a", "b"], "rows": [["2026-01-03", [0, 1.234], false],
                ["2026-01-10", [0, 9], true]]}"#,
        ),
        (
            "period = 'd'; path = '/*/points'; value = { add = 'up', subtract = 'down' }; \
             pivot = { names = '/*/name', values = 'v' }; after = 'window.data ='",
            r#"<script>window.data = [{"name": "Up", "points": [{"d": "2026-01-03", "v": 2.234}]},
                {"name": "Down", "points": [{"d": "2026-01-03", "v": 1}]}];</script>"#,
        ),
    ] {
        assert_eq!(read(&format!("format = 'json'; {settings}"), body), "2026-01-03=1.234");
    }
    let inner = "format = 'csv'; path = '/body'; columns = ['m', 'y', 'v']; period = ['y', 'm']; value = 'v'";
    assert_eq!(read(inner, r#"{"body": "May,2026,52.2\r\n"}"#), "2026-05-01=52.2");
}

#[test]
fn unclear_json_is_refused() {
    let json = "format = 'json'; period = 'd'; value = 'v'; allow_empty = true";
    refused(json, r#"[{"d": "2026-01-03", "v": 1, "v": 2}]"#, "duplicate key");
    refused(json, r#"[{"d": "2026-01-03", "V": 1, "v_": 2}]"#, "more than one field");
    refused(json, r#"[{"d": "2026-01-03", "w": 1}]"#, "field of no item");
    refused(json, r#"[{"d": "2026-01-03", "v": [1]}]"#, "not a single value");
    refused(json, r#"[["d", "v"], ["2026-01-03"]]"#, "1 values for 2 columns");
    refused(&format!("{json}; after = 'x='"), "x=[] x=[]", "more than once");
    assert_eq!(read(json, "[]"), "");
}

#[test]
fn html_tables_keep_their_spans_and_their_digits_apart() {
    let html = "format = 'html'; period = 'd'; value = 'v'";
    let table = |cell: &str| format!("<table><tr><th>d<th>v<tr><td>2026-01-03<td>{cell}</table>");
    assert_eq!(read(html, table("1&nbsp;<b>234</b><script>'<td>9'</script>")), "2026-01-03=1234");
    refused(html, table("12<sup>1</sup>"), "not a number");
    refused(html, table("12<br>345"), "not a number");
    refused(html, table("1.234"), "ambiguous");
    refused(html, table("12").replace("</table>", ""), "cut short");
    let two = table("1") + &table("2");
    refused(html, &two, "tables 1 and 2 both");
    assert_eq!(read(&format!("{html}; table = 2"), two), "2026-01-03=2");
    let spans = "<table><tr><td><TABLE><tr><th colspan=3>Title<tr><th>d<th>k<th>v\
        <tr><td rowspan=2>2026-01-03<td>a<td>1<tr><td>b<td>2</TABLE></table>";
    assert_eq!(read(&format!("{html}; where.k = 'b'"), spans), "2026-01-03=2");
    assert_eq!(read(html, "<div>".repeat(100_000) + &table("1")), "2026-01-03=1");
    refused(html, "<table>".repeat(2000), "limit of 1000 tables");
}

const XLSX: &str = "format = 'xlsx'; period = 'd'; value = 'v'";

/// A workbook with a sheet for each list of cells, and `padding` mebibytes of zeros.
fn workbook(sheets: &[&[(&str, &str)]], padding: usize) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let options = zip::write::SimpleFileOptions::default().compression_level(Some(1));
    let mut add = |name: &str, text: &str| {
        zip.start_file(name, options).unwrap();
        zip.write_all(text.as_bytes()).unwrap();
    };
    let kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let link = |id: usize, what: &str, to: &str| {
        format!(r#"<Relationship Id="r{id}" Type="{kind}/{what}" Target="{to}"/>"#)
    };
    let (mut names, mut links) = (String::new(), String::new());
    for (n, cells) in sheets.iter().enumerate() {
        let cell = |(at, text): &(&str, &str)| match text.parse::<f64>() {
            Ok(_) => format!(r#"<c r="{at}"><v>{text}</v></c>"#),
            Err(_) => format!(r#"<c r="{at}" t="inlineStr"><is><t>{text}</t></is></c>"#),
        };
        let cells: String = cells.iter().map(cell).collect();
        let sheet = format!("<worksheet><sheetData><row>{cells}</row></sheetData></worksheet>");
        add(&format!("xl/worksheets/{n}.xml"), &sheet);
        names += &format!(r#"<sheet name="S{n}" sheetId="{n}" r:id="r{n}"/>"#);
        links += &link(n, "worksheet", &format!("worksheets/{n}.xml"));
    }
    let root = link(0, "officeDocument", "xl/workbook.xml");
    add("_rels/.rels", &format!("<Relationships>{root}</Relationships>"));
    add(
        "xl/workbook.xml",
        &format!(r#"<workbook xmlns:r="{kind}"><sheets>{names}</sheets></workbook>"#),
    );
    add("xl/_rels/workbook.xml.rels", &format!("<Relationships>{links}</Relationships>"));
    add("padding", &"\0".repeat(padding << 20));
    zip.finish().unwrap().into_inner()
}

#[test]
fn the_one_sheet_with_the_columns_is_read() {
    let data = [("B2", "d"), ("C2", "v"), ("B3", "202601"), ("C3", "1.234")];
    assert_eq!(read(XLSX, workbook(&[&[("A1", "Notes")], &data], 0)), "2026-01-01=1.234");
    let twins = workbook(&[&data, &data], 0);
    refused(XLSX, &twins, "both have these columns");
    assert_eq!(read(&format!("{XLSX}; sheet = 's1'"), &twins), "2026-01-01=1.234");
    refused(&format!("{XLSX}; sheet = 'x'"), &twins, "there are: S0, S1");
}

#[test]
fn a_workbook_cannot_exhaust_memory() {
    let far = [("A1", "d"), ("B1", "v"), ("A2", "202601"), ("B2", "1"), ("XFD1048576", "note")];
    assert_eq!(read(XLSX, workbook(&[&far], 0)), "2026-01-01=1");
    refused(XLSX, workbook(&[&far], 65), "bytes unpacked");
    refused(XLSX, workbook(&[&[("A2", "d"), ("A1", "v")]], 0), "out of order");
    assert!(read(XLSX, workbook(&[&[("ZZZZZZZZZZZZ99999999999", "d")]], 0)).starts_with("error"));
}

#[test]
fn the_empty_name_finds_the_one_column_without_a_header() {
    let unnamed = "format = 'csv'; period = ''; value = 'one-year'";
    for body in [",One Year\n202601,3\n", ",,one_year,\n,202601,3,\n", "one-year,\n3,202601\n"] {
        assert_eq!(read(unnamed, body), "2026-01-01=3");
    }
    refused(unnamed, ",one-year,\n202601,3,202602\n", "2 columns have cells but no name");
}

#[test]
fn periods_may_run_across() {
    let across = "format = 'csv'; across = true; period = 'wave'; value = 'Yes'";
    let body = "A title\n;13/01/2026;02/02/2026\nNo;1;2\nYes;3,5;4\n";
    assert_eq!(read(across, body), "2026-01-13=3.5 2026-02-02=4");
    refused(across, format!("{body}Yes;5;6\n"), "more than once");
}
