//! Office files are zips. What one would unpack to is checked before anything is unpacked.

use std::io::{Cursor, Read};

use office_oxide::DocumentFormat;
use zip::ZipArchive;

use crate::Why;
use crate::kind::{Kind, find};
use crate::sheets::Format;

pub(crate) const UNPACKED_MIB: u64 = 512;
const MOST_PARTS: usize = 20_000;

pub(crate) fn kind(bytes: &[u8]) -> Result<Kind, Why> {
    let mut zip = open(bytes)?;
    if zip.len() > MOST_PARTS {
        return Err(Why::TooManyParts(MOST_PARTS));
    }
    // A zip that understates its sizes meets the limit on memory instead.
    if zip.decompressed_size().is_some_and(|size| size > u128::from(UNPACKED_MIB << 20)) {
        return Err(Why::UnpacksTooLarge(UNPACKED_MIB));
    }
    if (0..zip.len()).any(|index| zip.by_index_raw(index).is_ok_and(|entry| entry.encrypted())) {
        return Err(Why::Encrypted);
    }
    let holds = |name, text: &str| part(bytes, name).is_ok_and(|part| find(&part, text.as_bytes()).is_some());
    if holds("mimetype", "opendocument.spreadsheet") {
        let is_encrypted = holds("META-INF/manifest.xml", "encryption-data");
        return if is_encrypted { Err(Why::Encrypted) } else { Ok(Kind::Sheets(Format::Ods)) };
    }
    // An embedded file has a type of its own in the list, but is never the main part.
    let types = String::from_utf8_lossy(&part(bytes, "[Content_Types].xml").unwrap_or_default()).replace('\0', "");
    let mains = || types.split(['"', '\'']).filter(|value| value.ends_with(".main+xml") || value.ends_with(".main"));
    let kinds = [
        (["wordprocessingml", "ms-word"], Kind::Office(DocumentFormat::Docx)),
        (["presentationml", "ms-powerpoint"], Kind::Office(DocumentFormat::Pptx)),
        (["spreadsheetml", "ms-excel"], Kind::Sheets(Format::Xlsx)),
    ];
    let named = |marks: &[&str; 2]| mains().any(|main| marks.iter().any(|mark| main.contains(mark)));
    let is_office = ["word/document.xml", "ppt/presentation.xml", "xl/workbook.xml"].map(|it| zip.index_for_name(it));
    let found = kinds.iter().find(|(marks, _)| named(marks));
    let by_folder = || kinds.iter().zip(is_office).find_map(|(kind, index)| index.map(|_| kind));
    found.or_else(by_folder).map(|(_, kind)| *kind).ok_or(Why::Unsupported)
}

pub(crate) fn part(bytes: &[u8], name: &str) -> Result<Vec<u8>, Why> {
    let (mut zip, mut content) = (open(bytes)?, Vec::new());
    let entry = zip.by_name(name).map_err(|_| Why::Damaged)?;
    let size = entry.size();
    entry.take(size + 1).read_to_end(&mut content).map_err(|_| Why::Damaged)?;
    Ok(content)
}

fn open(bytes: &[u8]) -> Result<ZipArchive<Cursor<&[u8]>>, Why> {
    ZipArchive::new(Cursor::new(bytes)).map_err(|_| Why::Damaged)
}
