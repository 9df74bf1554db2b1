//! Uploads, downloads and deletion.

use std::io;

use axum::body::{Body, Bytes};
use axum::http::{Method, StatusCode, header};
use brocket_protocol::files::StoredFile;
use brocket_protocol::sandbox::Operation;
use brocket_service::{CallError, Client, Secret, Service};
use futures_util::future::join_all;
use futures_util::stream;

use crate::rig::{Rig, bash, eventually, key};

const WORKSPACE: &str = "/files/mnt/user-data/workspace";

#[tokio::test]
async fn a_caller_without_the_secret_is_refused() {
    let rig = Rig::new().await;
    let stranger = Client::http(Service::SandboxManager, &Secret::new(b"other"), &rig.url).unwrap();
    let refusal = stranger.call::<(), ()>(Method::GET, "/internal/threads/a/uploads", None).await.unwrap_err();
    assert!(matches!(refusal, CallError::Unreachable { cause, .. } if cause.contains("refuses this service's token")));
}

#[tokio::test]
async fn an_upload_is_readable_and_read_only_in_a_running_sandbox() {
    let thread = Rig::new().await.thread();
    thread.sh("true").await;
    let stored = thread.upload("data.csv", "a,b\n").await;
    assert_eq!(
        stored,
        StoredFile {
            filename: "data.csv".into(),
            size: 4,
            path: "/mnt/user-data/uploads/data.csv".into(),
            conversion: None
        }
    );
    assert_eq!(thread.sh(&format!("cat {}", stored.path)).await, "a,b\n");
    assert!(!thread.bash(&format!("echo x >> {}", stored.path)).await.ok);
    assert!(thread.bash(&format!("rm -f {}", stored.path)).await.text.contains("Read-only file system"));
}

#[tokio::test]
async fn an_upload_never_overwrites_another() {
    let thread = Rig::new().await.thread();
    let stored = join_all(["1", "2", "3"].map(|content| thread.upload("a.pdf", content))).await;
    for (file, content) in stored.iter().zip(["1", "2", "3"]) {
        assert_eq!(thread.get(&format!("/files{}", file.path)).await.text(), content);
    }
    for name in ["a.docx", "a.md", "b.tar.gz", "b.tar.gz"] {
        thread.upload(name, "").await;
    }
    assert_eq!(thread.delete("/uploads/a_1.pdf").await, StatusCode::NO_CONTENT);
    assert_eq!(thread.delete("/uploads/a_1.pdf").await, StatusCode::NOT_FOUND);
    let names: Vec<_> =
        thread.get("/uploads").await.json::<Vec<StoredFile>>().into_iter().map(|it| it.filename).collect();
    assert_eq!(names, ["a.docx", "a.md", "a.pdf", "a_2.pdf", "b.tar.gz", "b_1.tar.gz"]);
}

#[tokio::test]
async fn any_name_is_stored_inside_the_uploads_folder() {
    let thread = Rig::new().await.thread();
    let long = ("中".repeat(300) + ".csv", "中".repeat(65) + ".csv");
    let names = [
        ("../../up.txt", "up.txt"),
        (r"C:\Users\me\报告 1.xlsx", "报告 1.xlsx"),
        ("..", "file"),
        ("", "file_1"),
        ("a\nb\0\u{202E}.txt", "a_b__.txt"),
        (".env", ".env"),
        (&long.0, &long.1),
    ];
    for (sent, kept) in names {
        assert_eq!(thread.upload(sent, "x").await.filename, kept);
        assert!(thread.host_path("uploads").join(kept).is_file());
    }
    thread.sh("touch kept").await;
    assert_eq!(thread.delete("/uploads/..%2Fworkspace%2Fkept").await, StatusCode::NOT_FOUND);
}

#[tokio::test]
async fn a_legacy_encoding_keeps_its_bytes_and_is_named_when_read() {
    let thread = Rig::new().await.thread();
    let gbk = b"\xd0\xd5\xc3\xfb,\xb3\xc7\xca\xd0\r\n\xd5\xc5\xc8\xfd,\xb1\xb1\xbe\xa9\r\n".as_slice();
    let path = thread.upload("people.csv", gbk).await.path;
    assert_eq!(thread.get(&format!("/files{path}")).await.body, gbk);
    let text = thread.run(Operation::ReadFile { path, start_line: None, end_line: None }).await.text;
    assert!(text.starts_with("[Decoded from GBK.") && text.ends_with("\n姓名,城市\n张三,北京\n"), "{text}");
}

#[tokio::test]
async fn an_upload_that_is_cut_short_leaves_nothing() {
    let rig = Rig::new().await;
    let (thread, secret) = (rig.thread(), Secret::new(b"test"));
    let body = Body::from_stream(stream::iter([Ok(Bytes::from("half")), Err(io::Error::other("too large"))]));
    let request = axum::http::Request::post(format!("/internal/threads/{}/uploads?name=a", thread.id)).body(body);
    let reply = Client::local(Service::SandboxManager, &secret, rig.manager.router()).send(request.unwrap()).await;
    assert_eq!(reply.unwrap().status(), StatusCode::BAD_REQUEST);
    assert_eq!(thread.get("/uploads").await.text(), "[]");
    assert_eq!(std::fs::read_dir(rig.dir.path().join("sandbox/drafts")).unwrap().count(), 0);
}

#[tokio::test]
async fn a_large_file_streams_in_and_out() {
    let thread = Rig::new().await.thread();
    let pieces = || (0..200u8).map(|number| vec![number; 100_000]);
    let stored = thread.upload("big", Body::from_stream(stream::iter(pieces().map(Ok::<_, io::Error>)))).await;
    assert_eq!(stored.size, 20_000_000);
    assert!(thread.get(&format!("/files{}", stored.path)).await.body == pieces().collect::<Vec<_>>().concat());
}

#[tokio::test]
async fn a_download_honours_ranges_and_validators() {
    let thread = Rig::new().await.thread();
    let path = format!("/files{}", thread.upload("digits", "0123456789").await.path);
    let get = async |headers: &[(&str, &str)]| {
        let answer = thread.send(Method::GET, &path, headers, Body::empty()).await;
        let range = answer.headers.get(header::CONTENT_RANGE).map_or("", |it| it.to_str().unwrap());
        format!(
            "{} {range} {}",
            answer.status.as_u16(),
            if answer.status.is_success() { answer.text() } else { String::new() }
        )
    };
    let cases = [
        ("bytes=2-4", "206 bytes 2-4/10 234"),
        ("bytes=7-", "206 bytes 7-9/10 789"),
        ("bytes=-2", "206 bytes 8-9/10 89"),
        ("bytes=8-18446744073709551615", "206 bytes 8-9/10 89"),
        ("bytes=-99", "206 bytes 0-9/10 0123456789"),
        ("bytes=10-", "416 bytes */10 "),
        ("bytes=-0", "416 bytes */10 "),
        ("bytes=4-2", "200  0123456789"),
        ("bytes=0-1,4-5", "200  0123456789"),
        ("lines=1-2", "200  0123456789"),
    ];
    for (range, expected) in cases {
        assert_eq!(get(&[("range", range)]).await, expected, "{range}");
    }
    let head = thread.send(Method::HEAD, &path, &[], Body::empty()).await;
    assert_eq!(head.headers[header::CONTENT_LENGTH], "10");
    let tag = head.headers[header::ETAG].to_str().unwrap();
    assert_eq!(get(&[("if-none-match", tag)]).await, "304  ");
    assert_eq!(get(&[("range", "bytes=0-0"), ("if-range", tag)]).await, "206 bytes 0-0/10 0");
    assert_eq!(get(&[("range", "bytes=0-0"), ("if-range", "\"old\"")]).await, "200  0123456789");
}

#[tokio::test]
async fn no_path_or_link_reaches_outside_the_threads_folders() {
    let rig = Rig::new().await;
    let (thread, outside) = (rig.thread(), rig.dir.path().join("outside"));
    std::fs::write(&outside, "not for the thread").unwrap();
    let links = format!("ln -s {} absolute; ln -s ../../../../../outside relative; ln -s ../.. up", outside.display());
    thread.sh(&format!("{links}; echo in > real; ln -s real inside; ln -s loop loop; mkfifo pipe; mkdir folder")).await;
    let cases = [("absolute", 403), ("relative", 403), ("up/jobs", 403), ("..%2F..%2Fjobs", 400), ("a%00b", 400)];
    for (name, status) in cases.into_iter().chain(["loop", "pipe", "folder", "none", "real/x"].map(|it| (it, 404))) {
        assert_eq!(thread.get(&format!("{WORKSPACE}/{name}")).await.status, status, "{name}");
    }
    assert_eq!(thread.get(&format!("/files{}", outside.display())).await.status, 400);
    assert_eq!(thread.get(&format!("{WORKSPACE}/inside")).await.text(), "in\n");
    let snapshot = thread.snapshot().await;
    assert_eq!(thread.get(&format!("{WORKSPACE}/absolute?snapshot={snapshot}")).await.status, 404);
    assert!(!thread.get(&format!("/changes?after={snapshot}")).await.text().contains("not for the thread"));
    assert_eq!(thread.delete("").await, StatusCode::NO_CONTENT);
    assert!(outside.exists());
}

#[tokio::test]
async fn deleting_a_thread_ends_its_sandbox_and_removes_whatever_it_made() {
    let rig = Rig::new().await;
    let thread = rig.thread();
    thread.sh("mkdir -p locked/in $(printf 'd/%.0s' {1..1500}); touch locked/in/file; chmod 0 locked/in locked").await;
    assert!(thread.snapshot_since(None).await.id.is_some());
    let mut job = thread.open(key(), bash("echo begun; while :; do : > $RANDOM; sleep 0.01; done"), 0, false).await;
    job.until_printed("begun").await;
    for _ in 0..2 {
        assert_eq!(thread.delete("").await, StatusCode::NO_CONTENT);
    }
    assert!(!job.finish().await.ok);
    assert!(!thread.folder.exists());
    assert_eq!(std::fs::read_dir(rig.dir.path().join("sandbox/trash")).unwrap().count(), 0);
    eventually("the sandbox ends", || thread.guest_on_host().is_none()).await;
}
