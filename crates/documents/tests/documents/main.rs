//! Real files through the real, confined process. `tests/fixtures/make.py` says what made each.
#![cfg(test)]

mod limits;
mod office;
mod pages;
mod pdf;
mod properties;
mod sheets;

use std::io::{Cursor, Write};

use brocket_documents::{Converter, Limits, Source, Why};

/// As in the product, since the limit on memory depends on it.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const LIMITS: Limits = Limits { seconds: 120, memory_mb: 1024 };

#[test]
#[ignore = "the other tests start it, to convert a file"]
fn child() {
    let variables: Vec<_> = std::env::vars().map(|(name, _)| name).collect();
    assert_eq!(variables, ["MIMALLOC_ARENA_EAGER_COMMIT"], "the converter has the server's environment");
    brocket_documents::serve_one();
}

fn converter(limits: Limits) -> Converter {
    Converter::new(&["--ignored", "--exact", "child"], limits)
}

fn named(name: &str) -> Source {
    Source { name: name.to_owned(), ..Source::default() }
}

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/tests/fixtures/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

async fn convert(name: &str, bytes: impl AsRef<[u8]>) -> Result<String, Why> {
    converter(LIMITS).convert(bytes.as_ref(), named(name)).await.map(|markdown| markdown.text)
}

async fn text_of(name: &str) -> String {
    convert(name, fixture(name)).await.unwrap()
}

fn zip_of(parts: &[(&str, &[u8])]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in parts {
        zip.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(content).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

fn ods_of(rows: &str) -> Vec<u8> {
    let content = format!(
        r#"<office:document-content><table:table table:name="S">{rows}</table:table></office:document-content>"#
    );
    zip_of(&[("mimetype", b"application/vnd.oasis.opendocument.spreadsheet"), ("content.xml", content.as_bytes())])
}

/// One page in Helvetica. It has no index of objects, and so is read as a damaged file.
fn pdf_of(content: &str) -> String {
    format!(
        "%PDF-1.4\n1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj\n2 0 obj <</Type/Pages/Kids[3 0 R]/Count 1>> endobj\n\
         3 0 obj <</Type/Page/Parent 2 0 R/Contents 4 0 R/Resources<</XObject<</Self 4 0 R>>\
         /Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>> endobj\n\
         4 0 obj <</Length {}>> stream\n{content}\nendstream endobj\n",
        content.len()
    )
}

const FIRST: &str = "The harbour office filed its first figures in March, and they showed that traffic had grown on every \
                     route except the one to the islands, where fog kept the ferries in port for eleven days.";
const SECOND: &str = "Costs rose more slowly than income. Fuel was cheaper than the board had feared, and the new cranes \
                      needed half the repairs of the old ones, which had been in service for thirty years.";
const TABLE: &str = "| Region | Q1 | Remark |\n| --- | --- | --- |\n\
                     | North | 1,200 | Two new shops opened in the spring, both near the harbour |\n\
                     | South | | A \\| B |\n| Zürich | 950 | Flat |";
