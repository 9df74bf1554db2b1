use brocket_documents::Source;
use encoding_rs::{SHIFT_JIS, WINDOWS_1251};

use crate::{FIRST, LIMITS, SECOND, convert, converter};

#[tokio::test]
async fn a_page_keeps_its_structure_and_loses_its_code() {
    let page = "<title>Prices</title><style>p{}</style><script>alert(1)</script>\
        <table><tr><td><h2>Fruit</h2><table><tr><td rowspan=2>Pear<td colspan=2>a|b<tr><td>2<sup>7</sup><td>x<br>y</table></table>\
        <p><a href='javascript:alert(1)'>Run</a> <a href='https://a.test/'>Go</a> <img src='data:,x' alt=Logo><img src=b.png>";
    let expected = "# Prices\n\n## Fruit\n\n| Pear | a\\|b | |\n| --- | --- | --- |\n| | 2^7 | x<br>y |\n\n\
                    Run [Go](https://a.test/) [Logo]\n";
    assert_eq!(convert("a.html", page).await.unwrap(), expected);
}

#[tokio::test]
async fn the_readable_form_is_the_main_content_with_whole_links() {
    let source = Source { base_url: Some("https://a.test/news/1".into()), readable: true, ..Source::default() };
    let around = |main: &str| {
        format!("<html><title>News</title><nav><a href=/>Home</a></nav>{main}<footer>All rights reserved</footer>")
    };
    let long = around(&format!("<article><p>{FIRST}<h2>Costs</h2><p>{SECOND} <a href=../more>More</a></article>"));
    let markdown = converter(LIMITS).convert(long.as_bytes(), source.clone()).await.unwrap();
    let expected = format!("{FIRST}\n\n## Costs\n\n{SECOND} [More](https://a.test/more)\n");
    assert_eq!((markdown.text, markdown.title.as_deref()), (expected, Some("News")));
    let short = converter(LIMITS).convert(around("<p>Closed today.</p>").as_bytes(), source).await.unwrap();
    assert_eq!(short.text, "Closed today.\n");
}

#[tokio::test]
async fn any_common_encoding_reads_correctly() {
    let (russian, japanese) = ("Порт открыт каждый день", "港は毎日開いています");
    let page = |label: &str, text: &str| {
        format!("<meta http-equiv=Content-Type content='text/html; charset={label}'><p>{text}")
    };
    let cases: [(Vec<u8>, _, _); 6] = [
        (SHIFT_JIS.encode(&page("Shift_JIS", japanese)).0.into(), None, japanese),
        (SHIFT_JIS.encode(&page("iso-8859-1", japanese)).0.into(), Some("shift_jis"), japanese),
        (WINDOWS_1251.encode(&format!("<p>{russian}")).0.into(), None, russian),
        (WINDOWS_1251.encode(&page("utf-8", russian)).0.into(), None, russian),
        (page("windows-1251", russian).into(), None, russian),
        (page("utf-8", russian).encode_utf16().flat_map(u16::to_be_bytes).collect(), None, russian),
    ];
    for (bytes, charset, text) in cases {
        let source = Source { name: "a.htm".into(), charset: charset.map(Into::into), ..Source::default() };
        assert_eq!(converter(LIMITS).convert(&*bytes, source).await.unwrap().text, format!("{text}\n"));
    }
}

#[tokio::test]
async fn a_title_a_span_and_the_search_for_a_charset_are_bounded() {
    for (given, kept) in [(999, 999), (1000, 1000), (1001, 1000)] {
        let page = format!("<title>{}</title><table><tr><td colspan={given}>a<td>b</table>", "x".repeat(given));
        let text = convert("a.html", page).await.unwrap();
        assert_eq!((text.matches('x').count(), text.matches("---").count()), (kept, kept + 1));
    }

    // The label is wrong, so the text is right only if the label is not seen.
    let (label, russian) = ("<meta charset=koi8-r", "Порт открыт каждый день");
    for (end, is_seen) in [(4096, true), (4097, false)] {
        let page = format!("{label:>end$}><p>{russian}");
        let text = convert("a.html", WINDOWS_1251.encode(&page).0).await.unwrap();
        assert_eq!(text.trim_end() != russian, is_seen, "{text}");
    }
}
