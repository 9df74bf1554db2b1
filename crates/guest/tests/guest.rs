//! The file tools and the framing. The sandbox manager's tests run the guest as a sandbox's main process.
#![cfg(test)]

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use brocket_guest::files::perform;
use brocket_guest::wire::{self, FileOperation, Operation, Request, Search};
use encoding_rs::{GBK, SHIFT_JIS, WINDOWS_1251, WINDOWS_1252};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

type Answer = Result<String, String>;

/// Results name the folder as `@`.
struct Folder(tempfile::TempDir);

impl Folder {
    fn with(files: &[(&str, &[u8])]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        for (name, content) in files {
            let path = folder.0.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, content).unwrap();
        }
        folder
    }

    fn path(&self, name: &str) -> String {
        format!("{}/{name}", self.0.path().display()).trim_end_matches('/').to_owned()
    }

    fn bytes(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    fn run(&self, operation: FileOperation) -> Answer {
        let shorten = |text: String| text.replace(&self.path(""), "@");
        perform(operation).map(shorten).map_err(shorten)
    }

    fn read(&self, name: &str, start_line: Option<u64>, end_line: Option<u64>) -> Answer {
        self.run(FileOperation::ReadFile { path: self.path(name), start_line, end_line })
    }

    fn write(&self, name: &str, content: &str, append: bool) -> Answer {
        self.run(FileOperation::WriteFile { path: self.path(name), content: content.into(), append })
    }

    fn replace(&self, name: &str, old: &str, new: &str, replace_all: bool) -> Answer {
        self.run(FileOperation::StrReplace {
            path: self.path(name),
            old_str: old.into(),
            new_str: new.into(),
            replace_all,
        })
    }

    fn glob(&self, pattern: &str) -> Answer {
        self.run(FileOperation::Glob { pattern: pattern.into(), path: self.path("") })
    }

    fn search(&self, pattern: &str) -> Search {
        Search { pattern: pattern.into(), path: self.path(""), glob: None, literal: false, case_sensitive: false }
    }
}

fn read(content: &[u8]) -> String {
    Folder::with(&[("f", content)]).read("f", None, None).unwrap()
}

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

fn decoded(name: &str, text: &str) -> String {
    format!("[Decoded from {name}. Programs must open this file with that encoding.]\n{text}")
}

#[test]
fn a_byte_order_mark_and_any_line_ending_read_like_a_clean_file() {
    for saved in ["a,é\nb\n", "\u{FEFF}a,é\nb\n", "a,é\r\nb\r\n", "a,é\rb\r", "a,é\r\nb\n"] {
        assert_eq!(read(saved.as_bytes()), "a,é\nb\n", "{saved:?}");
    }
    assert_eq!(read(b""), "(empty file)");
}

#[test]
fn other_encodings_are_decoded_and_named() {
    let samples = [
        (WINDOWS_1252, "name,price\nCafé crème,4 €\nMüller’s,5 €\n"),
        (GBK, "姓名,城市\n张三,北京\n李四,上海\n"),
        (SHIFT_JIS, "名前,住所\nたなか,東京です\n"),
        (WINDOWS_1251, "имя,город\nИван,Москва\n"),
    ];
    for (encoding, text) in samples {
        assert_eq!(read(&encoding.encode(text).0), decoded(encoding.name(), text));
    }
    assert_eq!(read(&utf16("\u{FEFF}名,b\r\n", u16::to_le_bytes)), decoded("UTF-16LE", "名,b\n"));
    assert_eq!(read(&utf16("name,é\n", u16::to_be_bytes)), decoded("UTF-16BE", "name,é\n"));
}

#[test]
fn an_encoding_that_shows_only_late_in_a_large_file_is_found() {
    let content = ["plain,row\n".repeat(100_000).as_bytes(), &WINDOWS_1252.encode("Café crème\n").0].concat();
    let found = Folder::with(&[("f", &content)]).read("f", Some(100_001), None);
    assert_eq!(found.unwrap(), decoded("windows-1252", "Café crème\n"));
}

#[test]
fn fields_padded_with_nul_are_still_text() {
    assert_eq!(read("name,city\nJosé\0\0,Köln\n".as_bytes()), "name,city\nJosé\0\0,Köln\n");
}

#[test]
fn utf8_with_a_damaged_byte_stays_utf8() {
    assert_eq!(read(&["北京".as_bytes(), b"\xFF", "上海".as_bytes()].concat()), "北京\u{FFFD}上海");
}

#[test]
fn a_long_file_is_read_in_parts_that_join_up() {
    let content: String = (0..40_000).map(|number| format!("第{number}行\n")).collect();
    let folder = Folder::with(&[("f", content.replace('\n', "\r\n").as_bytes())]);
    let (mut joined, mut start) = (String::new(), Some(1));
    while start.is_some() {
        let part = folder.read("f", start, None).unwrap();
        let (lines, remark) = part.split_once('[').unwrap_or((&part, ""));
        joined.push_str(lines);
        start = remark.split_once("start_line=").map(|(_, next)| next.trim_end_matches(".]").parse().unwrap());
    }
    assert!(joined == content);
}

#[test]
fn a_long_line_is_cut_between_characters() {
    let expected = "中".repeat(16_666) + "\n[Line 1 is cut at 50000 bytes. Use bash to see the rest of it.]";
    assert!(read("中".repeat(40_000).as_bytes()) == expected);
}

#[test]
fn what_cannot_be_read_says_why() {
    let folder =
        Folder::with(&[("two", b"a\nb"), ("d/image", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"), ("pdf", b"%PDF-1.4\n")]);
    assert!(Command::new("mkfifo").arg(folder.path("pipe")).status().unwrap().success());
    let why = |name, start, end| folder.read(name, start, end).unwrap_err();
    assert_eq!(why("none", None, None), "Cannot read @/none: it does not exist.");
    assert_eq!(why("d", None, None), "Cannot read @/d: it is a folder, which ls lists.");
    assert_eq!(why("pipe", None, None), "Cannot read @/pipe: it is not a regular file.");
    assert!(why("d/image", None, None).contains("binary file (16 B)") && why("pdf", None, None).contains("binary"));
    assert_eq!(why("two", Some(3), None), "@/two has 2 lines, so there is no line 3.");
    assert!(why("two", Some(2), Some(1)).starts_with("end_line (1) is before start_line (2)"));
    assert_eq!(folder.read("two", Some(0), Some(1)).unwrap(), "a\n");
}

#[test]
fn writing_makes_folders_and_keeps_modes_and_links() {
    let folder = Folder::with(&[]);
    assert_eq!(folder.write("a/b/run", "é", false).unwrap(), "Wrote 2 bytes to @/a/b/run.");
    fs::set_permissions(folder.path("a/b/run"), fs::Permissions::from_mode(0o750)).unwrap();
    symlink("a/b/run", folder.path("link")).unwrap();
    folder.write("link", "new", false).unwrap();
    assert_eq!(folder.write("link", "!", true).unwrap(), "Appended 1 byte to @/link.");
    assert_eq!(folder.bytes("a/b/run"), b"new!");
    assert_eq!(fs::metadata(folder.path("a/b/run")).unwrap().permissions().mode() & 0o777, 0o750);
    assert_eq!(fs::read_dir(folder.path("a/b")).unwrap().count(), 1);
    assert!(folder.write("a", "", false).unwrap_err().contains("it is a folder"));
}

#[test]
fn an_edit_needs_one_place_unless_all_are_meant() {
    let folder = Folder::with(&[("f", b"x y x")]);
    assert!(folder.replace("f", "x", "z", false).unwrap_err().starts_with("old_str is in @/f 2 times."));
    assert!(folder.replace("f", "q", "z", true).unwrap_err().starts_with("old_str is not in @/f."));
    assert!(folder.replace("f", "", "z", true).unwrap_err().starts_with("old_str is empty."));
    assert_eq!(folder.bytes("f"), b"x y x");
    assert_eq!(folder.replace("f", "x", "$1", true).unwrap(), "Replaced 2 occurrences in @/f.");
    assert_eq!(folder.bytes("f"), b"$1 y $1");
}

#[test]
fn an_edit_keeps_the_encoding_the_mark_and_the_line_endings() {
    let forms: [fn(&str) -> Vec<u8>; 5] = [
        |text| text.into(),
        |text| format!("\u{FEFF}{}", text.replace('\n', "\r\n")).into(),
        |text| text.replace('\n', "\r").into(),
        |text| GBK.encode(text).0.into(),
        |text| utf16(&format!("\u{FEFF}{}", text.replace('\n', "\r\n")), u16::to_le_bytes),
    ];
    for save in forms {
        let folder = Folder::with(&[("f", &save("姓名,城市\n张三,北京\n李四,上海\n"))]);
        folder.replace("f", "北京\n李四", "南京\n王五", false).unwrap();
        folder.replace("f", "上海", "上海\n完", false).unwrap();
        assert_eq!(folder.bytes("f"), save("姓名,城市\n张三,南京\n王五,上海\n完\n"));
    }
}

#[test]
fn text_that_the_files_encoding_lacks_is_refused_and_nothing_is_lost() {
    let (latin, damaged) = (WINDOWS_1252.encode("Café crème, 4 €\n").0, ["北京上海".as_bytes(), b"\xFF x"].concat());
    let folder = Folder::with(&[("latin", &latin), ("damaged", &damaged)]);
    assert!(folder.replace("latin", "Café", "茶", false).unwrap_err().contains("it is in windows-1252"));
    assert!(folder.write("latin", "茶", true).unwrap_err().contains("it is in windows-1252"));
    assert!(folder.replace("damaged", "x", "y", false).unwrap_err().contains("would be lost"));
    folder.write("latin", "é", true).unwrap();
    assert_eq!((folder.bytes("latin"), folder.bytes("damaged")), ([&latin, &b"\xE9"[..]].concat(), damaged));
}

#[test]
fn ls_shows_two_levels_unless_that_would_hide_the_first() {
    let folder = Folder::with(&[("a/b/deep", b""), ("a/f", b"123"), ("node_modules/x", b""), ("z", &[0; 2048])]);
    let ls = |name| folder.run(FileOperation::Ls { path: folder.path(name) }).unwrap();
    assert_eq!(ls(""), "@/a/\n@/a/b/\n@/a/f (3 B)\n@/node_modules/\n@/z (2.0 KiB)\n");
    (0..600).for_each(|number| fs::write(folder.path(&format!("a/{number}")), "").unwrap());
    assert_eq!(ls(""), "@/a/\n@/node_modules/\n@/z (2.0 KiB)\n");
    assert!(ls("a").ends_with("[There are more entries. Use glob to pick some.]"));
}

#[test]
fn glob_matches_names_anywhere_and_paths_from_the_folder() {
    let folder = Folder::with(&[("a.py", b""), ("src/b.py", b""), ("src/x/c.py", b""), (".venv/d.py", b"")]);
    symlink(".", folder.path("cycle")).unwrap();
    for everything in ["*.py", "**/*.py", "*.{py,rs}"] {
        assert_eq!(folder.glob(everything).unwrap(), "@/a.py\n@/src/b.py\n@/src/x/c.py\n");
    }
    assert_eq!(folder.glob("src/*.py").unwrap(), "@/src/b.py\n");
    assert_eq!(folder.glob(&folder.path("src/*.py")).unwrap(), "@/src/b.py\n");
    assert_eq!(folder.glob("./*.py").unwrap(), "@/a.py\n");
    assert_eq!(folder.glob(".venv/*").unwrap(), "@/.venv/d.py\n");
    assert_eq!(folder.glob("*.md").unwrap(), "Nothing in @ matches `*.md`.");
    assert!(folder.glob("[").unwrap_err().starts_with("`[` is not a glob pattern"));
}

#[test]
fn grep_searches_text_in_any_encoding_and_skips_binary_files() {
    let gbk = GBK.encode("姓名,城市\r\n张三,北京 Total\r\n").0;
    let folder = Folder::with(&[("a.txt", b"x\ntotal (1)\n"), ("b.csv", &gbk), ("c.bin", b"\0\x01total")]);
    let grep = |search| folder.run(FileOperation::Grep(search));
    let (first, second) = ("@/a.txt:2: total (1)\n", "@/b.csv:2: 张三,北京 Total\n");
    assert_eq!(grep(folder.search("total")).unwrap(), [first, second].concat());
    assert_eq!(grep(folder.search("北京.*l$")).unwrap(), second);
    assert_eq!(grep(Search { case_sensitive: true, ..folder.search("total") }).unwrap(), first);
    assert_eq!(grep(Search { glob: Some("*.csv".into()), ..folder.search("total") }).unwrap(), second);
    assert_eq!(grep(Search { literal: true, ..folder.search("l (") }).unwrap(), first);
    assert!(grep(folder.search("l (")).unwrap_err().contains("set literal to true"));
}

#[test]
fn grep_bounds_its_rows_and_shows_the_match_in_a_long_line() {
    let long = "中".repeat(9000) + "needle" + &"中".repeat(9000);
    let folder = Folder::with(&[("long", long.as_bytes()), ("many", "hay\n".repeat(1000).as_bytes())]);
    let grep = |pattern| folder.run(FileOperation::Grep(folder.search(pattern))).unwrap();
    assert!(grep("needle").contains("中needle中") && grep("needle").len() < 500);
    assert_eq!(grep("hay").lines().count(), 201);
}

#[test]
fn the_rest_of_a_very_long_line_is_passed_over() {
    let longest = "x".repeat((16 << 20) - "needle".len()) + "needle";
    let folder = Folder::with(&[("long", format!("{longest}\nx{longest}\nneedle\n").as_bytes())]);
    let found = folder.run(FileOperation::Grep(Search { case_sensitive: true, ..folder.search("needle") })).unwrap();
    assert_eq!(found.lines().map(|row| row.split(':').nth(1).unwrap()).collect::<Vec<_>>(), ["1", "3"]);
}

#[test]
fn lists_patterns_and_edits_are_bounded() {
    let folder = Folder::with(&[]);
    let lists = || [folder.run(FileOperation::Ls { path: folder.path("") }), folder.glob("*")].map(Result::unwrap);
    (0..500).for_each(|number| fs::write(folder.path(&number.to_string()), "").unwrap());
    assert_eq!(lists().map(|list| (list.lines().count(), list.contains("[There are more"))), [(500, false); 2]);
    fs::File::create(folder.path("large")).unwrap().set_len((32 << 20) + 1).unwrap();
    assert_eq!(lists().map(|list| (list.lines().count(), list.contains("[There are more"))), [(501, true); 2]);

    assert!(folder.glob(&"a".repeat(1000)).is_ok());
    assert_eq!(folder.glob(&"a".repeat(1001)).unwrap_err(), "A glob pattern may be at most 1000 bytes long.");
    assert!(folder.replace("large", "a", "b", false).unwrap_err().contains("larger than 32"));
}

#[test]
fn only_regular_files_pass_the_check() {
    let folder = Folder::with(&[("d/f", b"")]);
    symlink("d/f", folder.path("link")).unwrap();
    let paths = ["d/f", "d", "link", "none"].map(|name| folder.path(name)).into();
    let faults = folder.run(FileOperation::CheckFiles { paths }).unwrap_err();
    let faults: Vec<_> = faults.lines().filter_map(|line| line.split('.').next()).collect();
    let causes = ["d: it is a folder", "link: it is a symbolic link", "none: it does not exist"];
    assert_eq!(faults, causes.map(|cause| format!("Cannot use @/{cause}")));
}

#[test]
fn an_oversized_frame_is_refused_from_its_length_alone() {
    assert!(wire::decode::<Request>(&mut vec![0xFF; 4]).is_err());
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 128,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn frames_survive_any_split(commands in prop::collection::vec(".*", 1..5), piece in 1..40usize) {
        let run = |command| Request::Run { key: "k".into(), operation: Some(Operation::Bash { command }), offset: 1 };
        let sent: Vec<_> = commands.into_iter().map(run).collect();
        let (mut stream, mut buffer, mut received) = (Vec::new(), Vec::new(), Vec::<Request>::new());
        sent.iter().for_each(|request| wire::encode(request, &mut stream));
        for piece in stream.chunks(piece) {
            buffer.extend(piece);
            received.extend(std::iter::from_fn(|| wire::decode(&mut buffer).unwrap()));
        }
        prop_assert_eq!(received, sent);
    }

    #[test]
    fn any_text_reads_back_as_written(text in "[\\PC\n&&[^\u{FEFF}]]{1,200}") {
        prop_assert_eq!(read(text.as_bytes()), text);
    }

    #[test]
    fn an_edit_of_any_bytes_changes_only_its_place(bytes in prop::collection::vec(1..=255u8, 0..60)) {
        let folder = Folder::with(&[("f", &[b"<old> ", bytes.as_slice()].concat())]);
        let start = if folder.replace("f", "<old>", "<new>", false).is_ok() { b"<new> " } else { b"<old> " };
        prop_assert_eq!(folder.bytes("f"), [start, bytes.as_slice()].concat());
    }
}
