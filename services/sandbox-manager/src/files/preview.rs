//! A document in a form that a page can show.

use brocket_documents::{Preview, Sheet, Source};
use brocket_protocol::files::{DocumentPreview, SheetPreview, SheetRow};

use super::download::Download;
use crate::Shared;
use crate::error::Error;

pub(crate) async fn of(shared: &Shared, name: String, download: Download) -> Result<DocumentPreview, Error> {
    let (content, source) = (tokio::fs::File::from_std(download.file), Source { name, ..Source::default() });
    Ok(match shared.converter.preview(content, source).await.map_err(Error::NoPreview)? {
        Preview::Markdown { text, truncated } => DocumentPreview::Markdown { text, truncated },
        Preview::Sheets(sheets) => DocumentPreview::Sheets { sheets: sheets.into_iter().map(sheet).collect() },
    })
}

fn sheet(Sheet { name, hidden, rows, truncated, .. }: Sheet) -> SheetPreview {
    let rows = rows.into_iter().map(|row| SheetRow { number: row.number, cells: row.cells }).collect();
    SheetPreview { name, hidden, rows, truncated }
}
