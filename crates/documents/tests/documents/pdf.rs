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

const WORD: &str = "BT /F 12 Tf 50 700 Td (Anchor) Tj ET";

#[tokio::test]
async fn forms_are_drawn_to_a_depth_and_up_to_a_number() {
    let endless = convert("a.pdf", pdf_of(&format!("{WORD} 1 0 0 1 0 -20 cm /Self Do"))).await.unwrap();
    assert_eq!(endless.matches("Anchor").count(), 1 + 16, "{endless}");

    let form = |id: u32, content: &str| {
        format!("{id} 0 obj <</Length {}>> stream\n{content}\nendstream endobj\n", content.len())
    };
    let forms = form(5, "q Q") + &form(6, "BT /F 12 Tf 50 600 Td (Buoy) Tj ET");
    for (count, is_drawn) in [(20_000, true), (20_001, false)] {
        let page = pdf_of(&format!("{WORD} {}/Last Do", "/Blank Do ".repeat(count - 1)));
        let file = page.replace("/Self 4 0 R", "/Blank 5 0 R/Last 6 0 R") + &forms;
        assert_eq!(convert("a.pdf", file).await.unwrap().contains("Buoy"), is_drawn, "{count}");
    }
}

#[tokio::test]
async fn a_page_inherits_from_a_bounded_line_of_parents() {
    let with_font_at = |parents: u32| {
        let page =
            pdf_of(WORD).replace("/Parent 2 0 R/Contents 4 0 R/Resources", "/Parent 11 0 R/Contents 4 0 R/Unused");
        let last = 10 + parents;
        let line: Vec<_> = (11..last).map(|id| format!("{id} 0 obj <</Parent {} 0 R>> endobj\n", id + 1)).collect();
        let font = "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>";
        format!("{page}{}{last} 0 obj <</Resources<</Font<</F{font}>>>>>> endobj\n", line.concat())
    };
    assert!(convert("a.pdf", with_font_at(63)).await.unwrap().ends_with("Anchor\n"));
    assert_eq!(convert("a.pdf", with_font_at(64)).await, Err(Why::Damaged));
}

#[tokio::test]
async fn too_many_lines_on_a_page_or_words_in_a_cell_make_no_table() {
    for (lines, words, is_table) in [(3000, 300, true), (3001, 300, false), (3000, 301, false)] {
        let level = [715, 695, 675].map(|y| format!("45 {y} m 5000 {y} l S "));
        let upright = [45, 74, 5000].map(|x| format!("{x} 675 m {x} 715 l S "));
        let stray: Vec<_> = (6..lines).map(|nth| format!("300 {0} m 310 {0} l S ", 600 - nth)).collect();
        // The cells are too close to be taken for columns without their lines.
        let row = |y: u32, text: &str| format!("1 0 0 1 50 {y} Tm (Pier) Tj 1 0 0 1 77 {y} Tm ({text}) Tj ");
        let rows = row(700, "Four") + &row(680, &"a ".repeat(words));
        let content = format!("{}{}{}BT /F 12 Tf {rows}ET", level.concat(), upright.concat(), stray.concat());
        let text = convert("a.pdf", pdf_of(&content)).await.unwrap();
        assert!(text.contains(if is_table { "| Pier | Four |" } else { "Pier Four" }), "{lines} {words}: {text}");
    }
}

#[tokio::test]
async fn a_long_title_is_left_out() {
    for (length, kept) in [(1000, Some(1000)), (1001, None)] {
        let mut file = lopdf::Document::load_mem(&fixture("writer.pdf")).unwrap();
        let (mut info, mut bytes) = (lopdf::Dictionary::new(), Vec::<u8>::new());
        info.set("Title", lopdf::Object::string_literal("x".repeat(length)));
        file.trailer.set("Info", lopdf::Object::Dictionary(info));
        file.save_to(&mut bytes).unwrap();
        let markdown = converter(LIMITS).convert(&*bytes, named("a.pdf")).await.unwrap();
        assert_eq!(markdown.title.map(|title| title.len()), kept);
    }
}
