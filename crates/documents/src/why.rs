//! Why a file has no text. The sentences reach people and the model, so none quotes the file.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Why {
    #[error("Its pages are pictures, as in a scan. Reading them takes OCR.")]
    Scanned,
    #[error("It is protected by a password. Save a copy without one.")]
    Encrypted,
    #[error("It is damaged or incomplete. Save or download it again.")]
    Damaged,
    #[error("Its fonts do not say which letters they draw. Reading it takes OCR.")]
    UnknownLetters,
    #[error("It holds no text.")]
    Empty,
    #[error("Its content is not PDF, HTML, text, or a Word, PowerPoint, Excel or ODS file.")]
    Unsupported,
    #[error("It is larger than {0} MiB, the most that is converted.")]
    TooLarge(u64),
    #[error("It unpacks to more than {0} MiB, the most that is converted.")]
    UnpacksTooLarge(u64),
    #[error("It has more than {0} parts, the most that are converted.")]
    TooManyParts(usize),
    #[error("It has more than {0} cells, the most that are converted.")]
    TooManyCells(u64),
    #[error("It is a web page with no table, and not a spreadsheet.")]
    NoTable,
    #[error("Its structure is nested too deeply to convert.")]
    TooDeep,
    #[error("Converting it took more than {0} s (`sandbox.conversion_seconds`).")]
    TooSlow(u64),
    #[error("Converting it needs more than {0} MiB of memory (`sandbox.conversion_memory_mb`).")]
    TooMuchMemory(u64),
    #[error("The server was busy converting other files. Send it again.")]
    Busy,
    /// A fault of the server, and not of the file.
    #[error("The converter could not run: {0}.")]
    Unavailable(String),
}
