use std::io::{Cursor, Write};

use brocket_skills::archive::{pack, unpack};
use brocket_skills::files::{MAX_BYTES, MAX_ENTRIES, SkillFile};
use proptest::prelude::*;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

pub fn zip<N: ToString>(entries: impl IntoIterator<Item = (N, &'static str)>) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    for (name, content) in entries {
        match content.strip_prefix("-> ") {
            Some(target) => zip.add_symlink(name, target, options).unwrap(),
            None => zip.start_file(name, options).map(|()| zip.write_all(content.as_bytes()).unwrap()).unwrap(),
        }
    }
    zip.finish().unwrap().into_inner()
}

fn refusal(zip: &[u8]) -> String {
    unpack(zip).expect_err("a refusal").to_string()
}

#[test]
fn a_skill_is_found_however_it_was_zipped() {
    let expected =
        [SkillFile::new("SKILL.md", b"s".as_slice(), 0), SkillFile::new("bin/é.sh", b"#!x".as_slice(), 0o755)];
    let finder =
        [("a/", ""), ("a/.DS_Store", "x"), ("__MACOSX/a/._SKILL.md", "x"), ("a/SKILL.md", "s"), ("a/bin/é.sh", "#!x")];
    let zips = [
        zip([("SKILL.md", "s"), ("bin/é.sh", "#!x")]),
        zip([("./SKILL.md", "s"), ("./bin/é.sh", "#!x")]),
        zip(finder),
        zip([("a\\SKILL.md", "s"), ("a\\bin\\é.sh", "#!x")]),
        zip([("repo-main/README.md", "x"), ("repo-main/a/SKILL.md", "s"), ("repo-main/a/bin/é.sh", "#!x")]),
    ];
    for zip in zips {
        assert_eq!(unpack(&zip).unwrap(), expected);
    }
    assert_eq!(unpack(&zip([("a/examples/b/SKILL.md", "x"), ("a/SKILL.md", "s")])).unwrap().len(), 2);
}

#[test]
fn escapes_links_and_clashes_are_refused() {
    let cases = [
        ("../b", "x", "leads out"),
        ("a/../../b", "x", "leads out"),
        ("a\\..\\..\\b", "x", "leads out"),
        ("/b", "x", "leads out"),
        ("C:\\b", "x", "leads out"),
        ("a/link", "-> ../b", "is a link"),
        ("a/b\0", "x", "control characters"),
        ("a//SKILL.md", "x", "twice"),
        ("a/SKILL.md/b", "x", "twice"),
        ("b/SKILL.md", "x", "several skills"),
    ];
    for (name, content, cause) in cases {
        let said = refusal(&zip([("a/SKILL.md", "s"), (name, content)]));
        assert!(said.contains(cause), "{name}: {said}");
    }
    assert!(refusal(&zip([("README.md", "x")])).contains("no SKILL.md"));
    assert!(refusal(b"# Not a zip").contains("not a zip"));
}

#[test]
fn a_name_and_a_path_are_bounded() {
    let folders = format!("{}/", "d".repeat(199)).repeat(5);
    for longest in ["a".repeat(255), folders + &"a".repeat(24)] {
        assert_eq!(unpack(&zip([("SKILL.md", "s"), (longest.as_str(), "x")])).unwrap().len(), 2);
        assert!(refusal(&zip([("SKILL.md".to_owned(), "s"), (longest + "a", "x")])).contains("too long"));
    }
}

#[test]
fn entries_depth_and_size_are_bounded() {
    let many = |count: usize| zip((1..count).map(|n| n.to_string()).chain(["SKILL.md".into()]).map(|name| (name, "")));
    assert_eq!(unpack(&many(MAX_ENTRIES)).unwrap().len(), MAX_ENTRIES);
    assert!(refusal(&many(MAX_ENTRIES + 1)).contains("2000 files"));
    assert!(refusal(&zip([("d/".repeat(17) + "a", "")])).contains("16 levels"));

    let (mut bomb, mebibyte) = (ZipWriter::new(Cursor::new(Vec::new())), 1_u32 << 20);
    let mut one =
        ZipArchive::new(Cursor::new(pack("a", &[SkillFile::new("b", vec![0; 1 << 20], 0)]).unwrap())).unwrap();
    (0..=MAX_BYTES >> 20).for_each(|n| bomb.raw_copy_file_rename(one.by_index_raw(0).unwrap(), n).unwrap());
    let bomb = bomb.finish().unwrap().into_inner();
    let claiming = |size: u32| {
        let mut zip = bomb.clone();
        for at in (0..bomb.len() - 4).filter(|at| bomb[*at..at + 4] == mebibyte.to_le_bytes()) {
            zip[at..at + 4].copy_from_slice(&size.to_le_bytes());
        }
        refusal(&zip)
    };
    assert!(claiming(100 * mebibyte).contains("64 MiB"));
    assert!(!claiming(1).contains("no SKILL.md"));
}

proptest! {
    #![proptest_config(crate::seeded(300))]

    #[test]
    fn what_is_packed_unpacks_and_a_damaged_zip_gives_no_other_content(
        content in prop::collection::vec(any::<u8>(), 0..200),
        mode in prop::sample::select(vec![0o644, 0o755]),
        at: prop::sample::Index,
        flip in 1..=255_u8,
    ) {
        let files = [SkillFile::new("SKILL.md", b"text".as_slice(), 0), SkillFile::new("d/f", content, mode)];
        let mut zip = pack("a", &files).unwrap();
        prop_assert_eq!(unpack(&zip).unwrap(), files.clone());
        let at = at.index(zip.len());
        prop_assert!(unpack(&zip[..at]).is_err());
        zip[at] ^= flip;
        for file in unpack(&zip).unwrap_or_default() {
            prop_assert!(files.iter().any(|sent| sent.bytes == file.bytes));
            prop_assert!(file.path.split('/').all(|name| !matches!(name, "" | "." | "..")));
        }
    }
}
