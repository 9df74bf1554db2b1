use brocket_documents::{Why, is_document};

use crate::{FIRST, SECOND, TABLE, convert, fixture, text_of, zip_of};

#[tokio::test]
async fn a_word_file_keeps_its_headings_table_and_list() {
    let expected = format!(
        "# Harbour report\n\n{FIRST}\n\n## Sales\n\n{TABLE}\n\n- Dredge the channel\n- Hire two pilots\n\n---\n\n\
         ## Outlook\n\n{SECOND}\n\nWrite \\<script\\>alert(1)\\</script\\> as text.\n"
    );
    assert_eq!(text_of("report.docx").await.replace("|  |", "| |"), expected);
}

#[tokio::test]
async fn slides_have_their_numbers_notes_tables_and_chart_data() {
    let expected = format!(
        "## Slide 1: Harbour plan\n\n[Picture: image.png]\n\n- Dredge the channel\n- Hire two pilots\n\n\
         > **Notes:**\n> Mention the fog.\n\n## Slide 2: Sales\n\n{TABLE}\n\n\
         ## Slide 3\n\nCategories: North, Zürich\nTonnes: 1200, 950\n"
    );
    assert_eq!(text_of("deck.pptx").await.replace("|  |", "| |"), expected);
}

#[tokio::test]
async fn the_content_decides_what_a_file_is() {
    for name in ["report.docx", "deck.pptx", "sales.xlsx", "sales.xls", "sales.ods"] {
        assert_eq!(convert("a.pdf", fixture(name)).await.unwrap(), text_of(name).await, "{name}");
    }
    for name in ["report.docx", "deck.pptx", "sales.xlsx", "sales.ods", "scan.pdf"] {
        assert!(is_document("download", &fixture(name)), "{name}");
    }
    let plain_zip = zip_of(&[("a.txt", b"a")]);
    assert!(is_document("A.XLS", b"") && !is_document("a.zip", &plain_zip) && !is_document("a.csv", b"a,b"));
    assert_eq!(convert("a.docx", plain_zip).await, Err(Why::Unsupported));
}

#[tokio::test]
async fn a_locked_or_cut_file_says_so() {
    assert_eq!(convert("a.xlsx", fixture("locked.xlsx")).await, Err(Why::Encrypted));
    for name in ["report.docx", "deck.pptx", "sales.xlsx", "sales.xls", "sales.ods"] {
        assert_eq!(convert(name, &fixture(name)[..1000]).await, Err(Why::Damaged), "{name}");
    }
}
