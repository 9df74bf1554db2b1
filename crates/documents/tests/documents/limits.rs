use std::io::Write;
use std::os::fd::OwnedFd;
use std::os::unix::net::{UnixDatagram, UnixStream};
use std::process::Command;

use brocket_documents::{Limits, Why};
use tokio::io::AsyncReadExt;

use crate::{LIMITS, convert, converter, fixture, named, ods_of, zip_of};

#[test]
#[ignore = "the test below starts it"]
fn tries_after_converting() {
    let program = std::env::current_exe().unwrap();
    brocket_documents::serve_one();
    assert!(std::fs::File::open(&program).is_err() && UnixDatagram::unbound().is_err());
    assert!(Command::new(&program).arg("--list").spawn().is_err());
}

#[test]
fn the_converting_process_can_open_no_file_or_socket_and_start_no_program() {
    let (mut ours, theirs) = UnixStream::pair().unwrap();
    let request = serde_json::json!({"source": named("a.html"), "wanted": "Markdown", "limits": LIMITS});
    write!(ours, "{request}\n<p>a").unwrap();
    ours.shutdown(std::net::Shutdown::Write).unwrap();
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--ignored", "--exact", "limits::tries_after_converting"]).stdin(OwnedFd::from(theirs));
    let report = String::from_utf8(command.output().unwrap().stdout).unwrap();
    assert!(report.contains("1 passed"), "{report}");
}

#[tokio::test]
async fn time_memory_and_size_are_limited_and_the_next_file_is_still_converted() {
    let (_never_written, stalled) = tokio::io::duplex(1);
    let hasty = converter(Limits { seconds: 1, ..LIMITS });
    assert_eq!(hasty.convert(stalled, named("a.pdf")).await, Err(Why::TooSlow(1)));

    let small = converter(Limits { memory_mb: 64, ..LIMITS });
    let (cell, text) = (r#"table:table-cell table:number-columns-repeated="1000""#, "a".repeat(1000));
    let rows = format!(
        r#"<table:table-row table:number-rows-repeated="1000"><{cell}><text:p>{text}</text:p></table:table-cell></table:table-row>"#
    );
    assert_eq!(small.convert(&*ods_of(&rows), named("a.ods")).await, Err(Why::TooMuchMemory(64)));
    assert!(small.convert(&*fixture("sales.ods"), named("a.ods")).await.is_ok());

    let endless = b"%PDF-".chain(tokio::io::repeat(0));
    assert_eq!(converter(LIMITS).convert(endless, named("a.pdf")).await, Err(Why::TooLarge(128)));
}

#[tokio::test]
async fn bombs_and_deep_nesting_are_refused() {
    let mut bomb = zip_of(&[("word/document.xml", b"a")]);
    let listed = bomb.windows(4).position(|mark| mark == b"PK\x01\x02").unwrap();
    bomb[listed + 24..listed + 28].copy_from_slice(&(1u32 << 30).to_le_bytes());
    assert_eq!(convert("a.docx", bomb).await, Err(Why::UnpacksTooLarge(512)));

    let names: Vec<_> = (0..=20_000).map(|number| format!("{number}/")).collect();
    let mut parts = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    names.iter().for_each(|name| parts.add_directory(name, zip::write::SimpleFileOptions::default()).unwrap());
    assert_eq!(convert("a.docx", parts.finish().unwrap().into_inner()).await, Err(Why::TooManyParts(20_000)));

    let cell = r#"<table:table-cell table:number-columns-repeated="16384"><text:p>a</text:p></table:table-cell>"#;
    let rows = format!(r#"<table:table-row table:number-rows-repeated="1048576">{cell}</table:table-row>"#);
    assert_eq!(convert("a.ods", ods_of(&rows)).await, Err(Why::TooManyCells(10_000_000)));

    assert_eq!(convert("a.ods", ods_of(&"<a>".repeat(1000))).await, Err(Why::TooDeep));
    for depth in [600, 1_000_000] {
        assert_eq!(convert("a.html", "<div>".repeat(depth)).await, Err(Why::TooDeep));
    }
    assert_eq!(convert("a.html", "<div>".repeat(500) + "deep").await.unwrap(), "deep\n");
}

#[tokio::test]
async fn a_long_text_is_cut_and_says_so() {
    let text = convert("a.txt", format!("{}\n", "𝄞".repeat(250)).repeat(17_000)).await.unwrap();
    assert!(
        text.len() < (16 << 20) + 100
            && text.ends_with("𝄞\n\n[Cut at 16 MiB. Open the original with a program for the rest.]\n")
    );
}
