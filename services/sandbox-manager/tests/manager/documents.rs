//! The twins of uploaded documents, previews, and folders as zips.

use std::collections::BTreeMap;
use std::io::{Cursor, Read};

use brocket_protocol::files::{Conversion, DocumentPreview, Listing, StoredFile};
use brocket_protocol::sandbox::{ChangeKind, Operation};

use crate::rig::{Rig, Thread};
use crate::snapshots::{fork, restore};

const UPLOADS: &str = "/mnt/user-data/uploads";

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/../../crates/documents/tests/fixtures/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// Each upload, with the first line of its twin that is more than a page number, or why it has none.
async fn uploads(thread: &Thread) -> Vec<String> {
    let mut lines = Vec::new();
    let files = thread.get("/uploads").await.json::<Vec<StoredFile>>();
    let twins = files.iter().filter(|file| file.conversion.is_some()).count();
    assert_eq!(std::fs::read_dir(thread.host_path("uploads")).unwrap().count(), files.len() + twins, "strays");
    for StoredFile { filename, conversion, .. } in files {
        let text = match conversion {
            Some(Conversion::Twin(path)) => thread.get(&format!("/files{path}")).await.text(),
            other => other.and_then(|it| it.failure()).unwrap_or_default(),
        };
        let line = text.lines().find(|line| !line.is_empty() && !line.starts_with('[')).unwrap_or_default();
        lines.push(format!("{filename}: {}", line.split('.').next().unwrap()));
    }
    lines
}

async fn read_file(thread: &Thread, name: &str) -> String {
    thread.run(Operation::ReadFile { path: format!("{UPLOADS}/{name}"), start_line: None, end_line: None }).await.text
}

#[tokio::test]
async fn nothing_is_overwritten_and_each_conversion_belongs_to_its_original() {
    let thread = Rig::new().await.thread();
    for (name, content) in [("a.pdf", "chromium.pdf"), ("a.pdf", "drawn.pdf"), ("a.docx", "report.docx")] {
        thread.upload(name, fixture(content)).await;
    }
    for name in ["a.md", "a.pdf.md", "a.pdf.converted.md", "b.pdf.unconverted.txt"] {
        thread.upload(name, "mine").await;
    }
    assert_eq!(thread.delete("/uploads/a.docx.converted.md").await, 404);
    assert_eq!(thread.delete("/uploads/a.pdf").await, 204);
    let expected = [
        "a.docx: # Harbour report",
        "a.md: ",
        "a.pdf.converted_1.md: ",
        "a.pdf.md: ",
        "a_1.pdf: 港口报告",
        "b.pdf.unconverted_1.txt: ",
    ];
    assert_eq!(uploads(&thread).await, expected);
    assert_eq!(read_file(&thread, "a.md").await, "mine");
    assert_eq!(thread.get(&format!("/folders{UPLOADS}")).await.json::<Listing>().entries.len(), expected.len());
}

#[tokio::test]
async fn a_csv_in_another_encoding_keeps_its_bytes_and_is_read_with_the_encoding_named() {
    let thread = Rig::new().await.thread();
    let cases: [(&[u8], _, _); 2] = [
        (b"caf\xE9;prix\r\ncr\xE8me br\xFBl\xE9e;5 \x80\r\n", "windows-1252", "café;prix\ncrème brûlée;5 €\n"),
        (b"\xB3\xC7\xCA\xD0,\xCF\xFA\xC1\xBF\r\n\xB1\xB1\xBE\xA9,15\r\n", "GBK", "城市,销量\n北京,15\n"),
    ];
    for (bytes, encoding, text) in cases {
        let stored = thread.upload("a.csv", bytes).await;
        assert_eq!(
            (thread.get(&format!("/files{}", stored.path)).await.body, stored.conversion),
            (bytes.to_vec(), None)
        );
        let expected = format!("[Decoded from {encoding}. Programs must open this file with that encoding.]\n{text}");
        assert_eq!(read_file(&thread, &stored.filename).await, expected);
    }
}

#[tokio::test]
async fn reading_a_document_leads_to_its_twin_or_says_why_it_has_none() {
    let thread = Rig::new().await.thread();
    for name in ["sales.xlsx", "locked.pdf"] {
        thread.upload(name, fixture(name)).await;
    }
    assert!(
        read_file(&thread, "sales.xlsx")
            .await
            .ends_with(&format!("Read its text in {UPLOADS}/sales.xlsx.converted.md."))
    );
    assert!(read_file(&thread, "sales.xlsx.converted.md").await.starts_with("## Sheet: Sales"));
    assert!(read_file(&thread, "locked.pdf").await.contains("protected by a password"));
    assert_eq!(thread.get(&format!("/files{UPLOADS}/locked.pdf")).await.body, fixture("locked.pdf"));
}

#[tokio::test]
async fn twins_follow_their_documents_through_snapshots_restores_and_forks() {
    let rig = Rig::new().await;
    let thread = rig.thread();
    thread.upload("a.pdf", fixture("writer.pdf")).await;
    thread.upload("b.html", "<p>Same").await;
    thread.upload("c.pdf", fixture("scan.pdf")).await;
    let (first, before) = (thread.snapshot_since(None).await, uploads(&thread).await);
    let reported: Vec<_> = first.changes.iter().map(|it| (it.kind, it.conversion.clone().unwrap().twin())).collect();
    let added = |twin: Option<&str>| (ChangeKind::Added, twin.map(|name| format!("{UPLOADS}/{name}.converted.md")));
    assert_eq!(reported, [added(Some("a.pdf")), added(Some("b.html")), added(None)]);

    let later = [("a.pdf", fixture("locked.pdf")), ("b.html", "<div>Same".into()), ("c.pdf", fixture("drawn.pdf"))];
    for (name, content) in later {
        thread.delete(&format!("/uploads/{name}")).await;
        thread.upload(name, content).await;
    }
    restore(&thread, first.id.as_ref()).await;
    let expected = [
        "a.pdf: # Harbour report",
        "a_1.pdf: It is protected by a password",
        "b.html: Same",
        "b_1.html: Same",
        "c.pdf: Its pages are pictures, as in a scan",
        "c_1.pdf: 港口报告",
    ];
    assert_eq!(uploads(&thread).await, expected);
    assert_eq!(uploads(&fork(&rig, &thread, &first.id.unwrap()).await).await, before);
}

#[tokio::test]
async fn a_preview_is_of_the_file_at_a_snapshot_or_now() {
    let thread = Rig::new().await.thread();
    thread.upload("sales.xlsx", fixture("sales.xlsx")).await;
    thread.sh(&format!("cp {UPLOADS}/sales.xlsx ../outputs/a.xlsx; ln -s /etc/passwd ../outputs/out.html")).await;
    let (path, snapshot) = ("/previews/mnt/user-data/outputs", thread.snapshot().await);
    thread.sh("truncate -s 900 ../outputs/a.xlsx").await;
    let earlier = thread.get(&format!("{path}/a.xlsx?snapshot={snapshot}")).await.json();
    assert!(matches!(earlier, DocumentPreview::Sheets { sheets } if sheets[1].rows[1].cells == ["CHF", "1.08"]));
    let now = thread.get(&format!("{path}/a.xlsx")).await;
    assert!(now.status == 422 && now.text().contains("damaged"), "{}", now.text());
    assert_eq!(thread.get(&format!("{path}/out.html")).await.status, 403);
}

async fn unzipped(thread: &Thread, folder: &str) -> BTreeMap<String, String> {
    let mut zip =
        zip::ZipArchive::new(Cursor::new(thread.get(&format!("/zips/mnt/user-data/{folder}")).await.body)).unwrap();
    let entries = 0..zip.len();
    let entry = |index| {
        let (mut entry, mut text) = (zip.by_index(index).unwrap(), String::new());
        entry.read_to_string(&mut text).unwrap();
        (String::from_utf8(entry.name_raw().to_vec()).unwrap(), text)
    };
    entries.map(entry).collect()
}

#[tokio::test]
async fn a_zip_holds_the_folder_and_nothing_from_outside_the_thread() {
    let rig = Rig::new().await;
    let (thread, outside) = (rig.thread(), rig.dir.path().join("outside"));
    std::fs::write(&outside, "secret").unwrap();
    assert_eq!(unzipped(&thread, "outputs").await, BTreeMap::from([("outputs/".into(), String::new())]));
    let links =
        format!("ln -s {} out; ln -s ../../../../../../outside up; ln -s . loop; ln -s ../note in", outside.display());
    let files = r"echo 中 > '图 1'; echo b > '..\b'; seq 100000 > long; mkdir empty; mkfifo pipe";
    thread.sh(&format!("echo n > note; mkdir site; cd site; {files}; {links}")).await;

    let mut zip = unzipped(&thread, "workspace/site").await;
    assert!(zip.remove("LEFT OUT.txt").unwrap().ends_with("\n\nsite/loop\nsite/out\nsite/pipe\nsite/up\n"));
    assert_eq!(zip.remove("site/long").unwrap().lines().count(), 100_000);
    let expected =
        [("site/", ""), ("site/..%5Cb", "b\n"), ("site/empty/", ""), ("site/in", "n\n"), ("site/图 1", "中\n")];
    assert_eq!(zip, BTreeMap::from(expected.map(|(name, text)| (name.into(), text.into()))));

    thread.upload("a.html", "<p>a").await;
    assert_eq!(unzipped(&thread, "uploads").await.into_keys().collect::<Vec<_>>(), ["uploads/", "uploads/a.html"]);
    thread.sh("ln -s / root").await;
    for folder in ["workspace/note", "workspace/missing", "workspace/root"] {
        assert_eq!(thread.get(&format!("/zips/mnt/user-data/{folder}")).await.status, 404, "{folder}");
    }
}

#[tokio::test]
async fn a_folder_whose_list_would_fill_memory_is_no_zip() {
    let thread = Rig::new().await.thread();
    thread.upload("a.txt", "a").await;
    // Its entries have short names in the zip, and long paths.
    let folder = format!("outputs/{}end", format!("{}/", "d".repeat(250)).repeat(15));
    std::fs::create_dir_all(thread.host_path(&folder)).unwrap();
    let link = |number: u32| {
        std::fs::hard_link(thread.host_path("uploads/a.txt"), thread.host_path(&format!("{folder}/{number}"))).unwrap()
    };
    link(0);
    assert_eq!(unzipped(&thread, &folder).await["end/0"], "a");
    (1..9000).for_each(link);
    let refused = thread.get(&format!("/zips/mnt/user-data/{folder}")).await;
    assert_eq!(refused.status, 422);
    assert!(refused.text().contains("too many files for one zip"));
}

#[tokio::test]
async fn a_zip_is_bounded_in_depth_and_in_entries() {
    let thread = Rig::new().await.thread();
    thread.upload("a.txt", "a").await;
    let deepest = format!("outputs/{}", "d/".repeat(99));
    std::fs::create_dir_all(thread.host_path(&format!("{deepest}d"))).unwrap();
    let zip = unzipped(&thread, "outputs").await;
    assert!(zip.contains_key(&deepest) && zip["LEFT OUT.txt"].ends_with(&format!("\n\n{deepest}d\n")));

    // With the folder they are one too many. Links are quicker to make than files, and a file takes only so many.
    let workspace = thread.host_path("workspace");
    for file in 0..100 {
        let first = workspace.join(file.to_string());
        std::fs::write(&first, "").unwrap();
        (1..1000).for_each(|link| std::fs::hard_link(&first, workspace.join(format!("{file}-{link}"))).unwrap());
    }
    let refused = thread.get("/zips/mnt/user-data/workspace").await;
    assert_eq!(refused.status, 422);
    assert!(refused.text().contains("which holds 100000"));
}
