use brocket_documents::Why;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::{convert, fixture, ods_of, pdf_of};

fn run(name: &str, bytes: impl AsRef<[u8]>) -> Result<String, Why> {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(convert(name, bytes))
}

fn drawing_command() -> impl Strategy<Value = String> {
    let number = prop_oneof![5 => -50.0..700.0, 1 => select(&[0.0, -1.0, 1e-9, 3e38][..])]
        .prop_map(|it: f64| format!("{it:.9} "));
    let operators = [
        (6, "cm"),
        (6, "Tm"),
        (2, "Td"),
        (2, "Td"),
        (1, "Tc"),
        (1, "Tz"),
        (1, "Ts"),
        (2, "m"),
        (2, "l"),
        (4, "re"),
        (6, "c"),
    ];
    let with_numbers = (select(operators.to_vec()), prop::collection::vec(number, 6));
    prop_oneof![
        with_numbers.prop_map(|((count, operator), numbers)| numbers[..count].concat() + operator),
        select(&["q", "Q", "S", "f", "W n", "BT", "T*", "/F 0 Tf", "/F -9 Tf", "/F 9 Tf", "/G 9 Tf"][..])
            .prop_map(String::from),
        "[a-c1. -]{0,9}".prop_map(|text| format!("({text}) Tj")),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn whatever_else_a_page_draws_its_text_is_kept(commands in prop::collection::vec(drawing_command(), 0..200)) {
        let kept = "Thisfirstlineislongenoughtobemorethanastamp";
        let text = run("a.pdf", pdf_of(&format!("BT /F 12 Tf 50 900 Td ({kept}) Tj {} ET", commands.join(" "))));
        prop_assert!(text.as_ref().is_ok_and(|text| text.contains(kept)), "{text:?}");
    }

    #[test]
    fn a_damaged_file_gives_text_or_a_reason_that_is_about_the_file(
        name in select(&["drawn.pdf", "writer.pdf", "sales.xls", "sales.xlsx", "sales.ods", "deck.pptx", "report.docx"][..]),
        changes in prop::collection::vec((any::<Index>(), any::<u8>()), 1..20),
    ) {
        let mut bytes = fixture(name);
        changes.iter().for_each(|(place, byte)| *place.get_mut(&mut bytes) = *byte);
        let outcome = run(name, bytes);
        prop_assert!(!matches!(outcome, Err(Why::Unavailable(_) | Why::TooSlow(_) | Why::TooMuchMemory(_))), "{outcome:?}");
    }

    #[test]
    fn no_cell_can_leave_its_place_in_the_table(text in "x[a|\\\\\n\r#`<> ]{0,20}") {
        let cell = |text: &str| format!("<table:table-cell><text:p>{}</text:p></table:table-cell>", text.replace('<', "&lt;"));
        let markdown = run("a.ods", ods_of(&format!("<table:table-row>{}{}</table:table-row>", cell(&text), cell("end")))).unwrap();
        let row = markdown.lines().nth(4).unwrap().replace("\\\\", "").replace("\\|", "").replace("\\<", "_");
        prop_assert!(row.ends_with(" | end |") && row.matches('|').count() == 3 && !row.contains("<a"), "{markdown}");
    }
}
