use brocket_documents::{Preview, Why};
use encoding_rs::{GBK, WINDOWS_1252};

use crate::{LIMITS, convert, converter, named, ods_of, text_of};

#[tokio::test]
async fn cells_read_as_people_see_them_in_every_format() {
    // openpyxl works no formula out, and LibreOffice stores the time as it shows it.
    for (name, opens, sum) in [
        ("sales.xlsx", "08:30:00", "=SUM(E4:E5)"),
        ("sales.xls", "08:30:00", "1154.5"),
        ("sales.ods", "8:30:00", "1154.5"),
    ] {
        let expected = format!(
            "## Sheet: Sales 销售\n\nHarbour sales\n\nCells B3:G5\n\n\
             | Day | Opens | Code | Amount | Share | Remark |\n| --- | --- | --- | --- | --- | --- |\n\
             | 2024-03-01 | {opens} | 00123 | $1,234.50 | 12.5% | a \\| b<br>\\<b>c\\</b> |\n\
             | 2024-12-31 17:45:00 | | 0.3 | -$80.00 | 100.0% | {sum} |\n\n> Comment on E4: Before tax\n\n\
             ## Sheet: Rates (hidden)\n\nCells A1:B2\n\n| Currency | Rate |\n| --- | --- |\n| CHF | 1.08 |\n\n\
             ## Sheet: Blank\n\n[Empty.]\n"
        );
        assert_eq!(text_of(name).await, expected, "{name}");
    }
}

#[tokio::test]
async fn text_that_is_named_like_a_workbook_reads_like_one() {
    let table =
        |city: &str| format!("## Sheet: Table 1\n\nCells A1:B2\n\n| City | Sum |\n| --- | --- |\n| {city} | 1,5 |\n");
    let (swiss, chinese) = ("Zürich, près du café", "北京市朝阳区的销售额");
    let utf16 = |text: String| format!("\u{FEFF}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let row = |first, second| {
        format!("<Row><Cell><Data>{first}</Data></Cell><Cell ss:Index=\"2\"><Data>{second}</Data></Cell></Row>")
    };
    let xml = format!(
        "<?xml version=\"1.0\"?><Workbook><Worksheet ss:Name=\"Table 1\">{}{}</Worksheet></Workbook>",
        row("City", "Sum"),
        row(swiss, "1,5")
    );
    let html = format!("<table><tr><td>City<td>Sum<tr><td>{chinese}<td>1,5</table>");
    let cases: [(Vec<u8>, _); 6] = [
        (format!("\u{FEFF}City,Sum\r\n\"{swiss}\",\"1,5\"\r\n").into(), swiss),
        (WINDOWS_1252.encode(&format!("City;Sum\r\n{swiss};1,5\r\n")).0.into(), swiss),
        (format!("sep=;\nCity;Sum\n{swiss};1,5").into(), swiss),
        (utf16(format!("City\tSum\r\n{chinese}\t1,5\r\n")), chinese),
        (GBK.encode(&html).0.into(), chinese),
        (xml.into(), swiss),
    ];
    for (bytes, city) in cases {
        assert_eq!(convert("export.xls", bytes).await.unwrap(), table(city));
    }
    assert_eq!(convert("export.xls", "<html><p>Please sign in.").await, Err(Why::NoTable));
}

#[tokio::test]
async fn a_preview_has_the_first_rows_with_their_numbers() {
    let gap = r#"<table:table-row table:number-rows-repeated="4"><table:table-cell/></table:table-row>"#;
    let cells = r#"<table:table-cell/><table:table-cell><text:p>a &amp; b</text:p></table:table-cell>"#;
    let book = ods_of(&format!(r#"{gap}<table:table-row table:number-rows-repeated="1500">{cells}</table:table-row>"#));
    let Ok(Preview::Sheets(sheets)) = converter(LIMITS).preview(&*book, named("a.ods")).await else { panic!() };
    let (sheet, first) = (&sheets[0], &sheets[0].rows[0]);
    assert_eq!((sheet.rows.len(), sheet.truncated, first.number), (1000, true, 5));
    assert_eq!(first.cells, ["", "a & b"]);
}

#[tokio::test]
async fn a_preview_is_cut_at_each_of_its_limits() {
    let cells = |count: usize, text: &str| {
        format!(
            r#"<table:table-cell table:number-columns-repeated="{count}"><text:p>{text}</text:p></table:table-cell>"#
        )
    };
    let rows = |count: usize, cells: &str| {
        format!(r#"<table:table-row table:number-rows-repeated="{count}">{cells}</table:table-row>"#)
    };
    let sheets_of = async |rows: String| match converter(LIMITS).preview(&*ods_of(&rows), named("a.ods")).await {
        Ok(Preview::Sheets(sheets)) => sheets,
        _ => panic!("no sheets"),
    };
    let wide = rows(1, &(cells(1, &"a".repeat(2001)) + &cells(100, "b")));
    let sheets = sheets_of(vec![wide; 101].join(r#"</table:table><table:table table:name="T">"#)).await;
    let first = &sheets[0].rows[0].cells;
    assert_eq!((sheets.len(), first.len(), sheets[0].truncated), (100, 100, true));
    assert_eq!(first[0], "a".repeat(2000) + "…");

    // The row that passes 4 MiB is the last.
    let sheets = sheets_of(rows(1000, &cells(3, &"a".repeat(2000)))).await;
    assert_eq!((sheets[0].rows.len(), sheets[0].truncated), (699, true));

    let long = "a".repeat((256 << 10) + 1);
    let preview = converter(LIMITS).preview(long.as_bytes(), named("a.txt")).await;
    assert!(matches!(preview, Ok(Preview::Markdown { text, truncated: true }) if text.len() == 256 << 10));
}

#[tokio::test]
async fn a_cell_past_the_last_column_is_left_out() {
    let gap = r#"<table:table-cell table:number-columns-repeated="16383"/>"#;
    let cells = ["last", "beyond"].map(|text| format!("<table:table-cell><text:p>{text}</text:p></table:table-cell>"));
    let book = ods_of(&format!("<table:table-row>{gap}{}</table:table-row>", cells.concat()));
    let text = convert("a.ods", book).await.unwrap();
    assert!(text.contains("last") && !text.contains("beyond"));
}
