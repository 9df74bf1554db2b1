use brocket_documents::Why;

use crate::{FIRST, LIMITS, SECOND, TABLE, convert, converter, fixture, named, pdf_of, text_of};

const REPAIRED: &str = "[The file is damaged, so some of its text may be missing.]\n\n";

#[tokio::test]
async fn a_browsers_columns_tables_and_chinese_come_out_in_reading_order() {
    let markdown = converter(LIMITS).convert(&*fixture("chromium.pdf"), named("a.pdf")).await.unwrap();
    let expected = format!(
        "[PDF page 1]\n\n# Harbour news\n\n## Traffic\n\n{FIRST}\n\n## Costs\n\n{SECOND}\n\n## Ruled\n\n{TABLE}\n\n\
         ## Open\n\n{TABLE}\n\n- Dredge the channel\n\n- Hire two pilots\n\n[PDF page 2]\n\n## 港口报告\n\n\
         今年第一季度，港口的货物吞吐量比去年同期增长了百分之十二。\n\n| 合计 | | 吨 |\n| --- | --- | --- |\n| 北区 | 一月 | 1200 |\n"
    );
    assert_eq!((markdown.text, markdown.title.as_deref()), (expected, Some("Harbour news")));
}

#[tokio::test]
async fn a_word_processors_headings_table_and_pages_are_kept() {
    let expected = format!(
        "[PDF page 1]\n\n# Harbour report\n\n{FIRST}\n\n## Sales\n\n{TABLE}\n\n- Dredge the channel\n\n- Hire two pilots\n\n\
         [PDF page 2]\n\n## Outlook\n\n{SECOND}\n\nWrite \\<script>alert(1)\\</script> as text.\n"
    );
    assert_eq!(text_of("writer.pdf").await, expected);
}

#[tokio::test]
async fn fonts_that_are_not_embedded_forms_and_turned_pages_are_read_and_a_scanned_page_is_marked() {
    let expected = "[PDF page 1]\n\n港口报告\n\n港の報告です\n\n| Café au lait | € 12,50 |\n| --- | --- |\n\
                    | Smørrebrød | € 12,50 |\n| Crème brûlée | € 12,50 |\n\nForm field Vessel: Northern Star\n\n\
                    [PDF page 2]\n\nThis page lies on its side.\n\n\
                    [PDF page 3]\n\n[This page is a picture. Reading it takes OCR.]\n";
    assert_eq!(text_of("drawn.pdf").await, expected);
}

#[tokio::test]
async fn one_without_text_says_why() {
    let whole = fixture("writer.pdf");
    let cases = [
        (fixture("scan.pdf"), Why::Scanned),
        (fixture("locked.pdf"), Why::Encrypted),
        (whole[..600].to_vec(), Why::Damaged),
        (whole[600..].to_vec(), Why::Damaged),
        (vec![0; 5000], Why::Damaged),
        (Vec::new(), Why::Empty),
    ];
    for (bytes, why) in cases {
        assert_eq!(convert("a.pdf", bytes).await, Err(why));
    }
}

#[tokio::test]
async fn one_that_a_viewer_opens_unasked_is_read() {
    assert_eq!(text_of("restricted.pdf").await, "[PDF page 1]\n\nThis page lies on its side.\n");
    let (whole, text) = (fixture("writer.pdf"), text_of("writer.pdf").await);
    assert_eq!(convert("a.pdf", [b"\xEF\xBB\xBF\r\n", &whole[..]].concat()).await.unwrap(), text);
    assert_eq!(convert("a.docx", &whole).await.unwrap(), text);
    assert_eq!(convert("a.pdf", &whole[..whole.len() - 200]).await.unwrap(), format!("{REPAIRED}{text}"));
}

#[tokio::test]
async fn lines_are_joined_as_they_were_meant() {
    let (left, right) = ("The left column runs on to its end and", "while the right one has more to say and");
    let columns: String = (0..3).map(|_| format!("({left}) Tj 260 0 Td ({right}) Tj -260 -14 Td ")).collect();
    let cases = [
        (
            "(A well-known har-) Tj T* (bour is well-) Tj T* (known.) Tj",
            "A well-known harbour is well-known.".to_owned(),
        ),
        ("[(No)-300(spa)20(ces)] TJ", "No spaces".into()),
        ("(Shadow) Tj 0.4 0.4 Td (Shadow) Tj", "Shadow".into()),
        ("(Area 10) Tj /F 8 Tf 4 Ts (3) Tj", "Area 10^3".into()),
        ("(Costs . . . . . . . . . 4) Tj T* (fuel . . . . . . . . . 5) Tj", "Costs … 4\n\nfuel … 5".into()),
        ("(# Not a heading) Tj ET /Self Do", "\\# Not a heading".into()),
        (&columns, format!("{left}\n\n{left}\n\n{left} {right} {right} {right}")),
    ];
    for (content, expected) in cases {
        let text = convert("a.pdf", pdf_of(&format!("BT /F 12 Tf 14 TL 50 700 Td {content} ET"))).await.unwrap();
        let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
        let text = text.strip_prefix(&format!("{REPAIRED}[PDF page 1]\n\n")).unwrap().trim_end();
        assert!(text == expected || (content == columns && words(text) == words(&expected)), "{text:?}");
    }
}

#[tokio::test]
async fn amounts_stay_in_their_own_cells_where_a_table_has_no_lines() {
    let cells = [
        (0, [(50, "Item"), (200, "Unit"), (300, "Total")].as_slice()),
        (1, &[(50, "Pilot"), (200, "85"), (350, "3,420")]),
        (2, &[(50, "Horn"), (350, "20")]),
        (3, &[(200, "Sum"), (350, "3,440")]),
        (4, &[(350, "688")]),
        (5, &[(50, "Due"), (350, "4,128")]),
    ];
    let placed = cells.iter().flat_map(|(row, cells)| {
        cells.iter().map(move |(x, text)| format!("1 0 0 1 {x} {} Tm ({text}) Tj ", 700 - 15 * row))
    });
    let text = convert("a.pdf", pdf_of(&format!("BT /F 12 Tf {} ET", placed.collect::<String>()))).await.unwrap();
    let table = "| Item | Unit | Total |\n| --- | --- | --- |\n| Pilot | 85 | 3,420 |\n| Horn | | 20 |\n\
                 | | Sum | 3,440 |\n| | | 688 |\n| Due | | 4,128 |\n";
    assert!(text.ends_with(table), "{text}");
}
