//! The programs that ship in the binary, one for each runtime.

use brocket_skills::files::SkillFile;

type Files = [(&'static str, &'static [u8]); 2];

macro_rules! example {
    ($name:literal, $entry:literal) => {
        ($name, [example!(file $name, "agent.yaml"), example!(file $name, $entry)])
    };
    (file $name:literal, $file:literal) => {
        ($file, include_bytes!(concat!("../../agents/", $name, "/", $file)) as &[u8])
    };
}

static ALL: [(&str, Files); 4] = [
    example!("checksums", "checksums.sh"),
    example!("csv-profile", "csv_profile.py"),
    example!("profile-report", "report.js"),
    example!("text-stats", "text_stats.wasm"),
];

pub(super) fn names() -> impl Iterator<Item = &'static str> {
    ALL.iter().map(|(name, _)| *name)
}

/// In the order of their paths.
pub(super) fn files(name: &str) -> Option<Vec<SkillFile>> {
    let (_, files) = ALL.iter().find(|(example, _)| *example == name)?;
    Some(files.iter().map(|(path, bytes)| SkillFile::new(*path, *bytes, 0)).collect())
}
