//! The programs that ship with Brocket.

use std::fs;

use brocket_protocol::program::CallRequest;
use brocket_protocol::program::ProgramErrorKind::Program;
use serde_json::json;

use super::{assert_fails, request, result};
use crate::rig::Rig;

#[tokio::test]
async fn a_table_is_profiled_alike_however_it_was_saved_and_its_report_keeps_text_as_text() {
    let rig = Rig::new().await;
    let thread = rig.thread();
    let clean = "city,sum,zip\nKöln,1.5,01234\n\"<b>, Inc\",4.5,\nKöln,,99\n";
    let excel =
        "\u{feff}sep=;\r\nSales;;\r\ncity;sum;zip;\r\nKöln;1.5;01234\r\n<b>, Inc;4.5;\r\n\r\nKöln;;99\r\nTotal;6;\r\n";
    let latin: Vec<u8> = clean.chars().map(|it| it as u8).collect();
    let mut profiles = Vec::new();
    for bytes in [clean.into(), excel.into(), excel.encode_utf16().flat_map(u16::to_le_bytes).collect(), latin] {
        let file = thread.upload("table.csv", bytes).await.path;
        profiles.push(result(rig.call_in(&thread, request("csv-profile", json!({"file": file}))).await));
    }
    let top = json!([{"value": "1.5", "count": 1}, {"value": "4.5", "count": 1}]);
    let sum = json!({"name": "sum", "type": "number", "missing": 1, "distinct": 2, "min": 1.5, "max": 4.5, "mean": 3.0, "top": top});
    assert_eq!((&profiles[0]["columns"][1], &profiles[0]["columns"][2]["type"]), (&sum, &json!("text")));
    assert!(profiles.iter().all(|it| it["rows"] == 3 && it["columns"] == profiles[0]["columns"]), "{profiles:?}");

    let file = thread.upload("de.csv", "sum;n\n\u{2212}1.234,5;1.500\n(2,25);3\n").await.path;
    let german = result(rig.call_in(&thread, request("csv-profile", json!({"file": file}))).await);
    assert_eq!(
        json!([german["columns"][0]["min"], german["columns"][0]["max"], german["columns"][1]["max"]]),
        json!([-1234.5, -2.25, 1500.0])
    );

    let report = request("profile-report", json!({"file": profiles[3]["file"], "title": "<i>"}));
    let expected = json!({"file": "/mnt/user-data/outputs/report.html", "rows": 3, "columns": 3});
    assert_eq!(result(rig.call_in(&thread, report).await), expected);
    let page = fs::read_to_string(thread.host_path("outputs/report.html")).unwrap();
    assert!(page.contains(">Köln</td><td>2<") && !page.contains("<b>") && !page.contains("<i>"), "{page}");
    for name in ["csv-profile", "profile-report", "checksums"] {
        assert_fails(&rig.call(request(name, json!({}))).await, (Program, 1), "It was given no");
    }
}

#[tokio::test]
async fn checksums_are_those_of_sha256_whatever_the_name() {
    let rig = Rig::new().await;
    let thread = rig.thread();
    let files = vec![thread.upload("-a \"b\" $c.txt", "abc").await.path];
    let sums = result(rig.call_in(&thread, CallRequest { files, ..request("checksums", json!({})) }).await);
    let sha256 = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    assert_eq!(sums["files"], json!([{"name": "-a \"b\" $c.txt", "bytes": 3, "sha256": sha256}]));
    thread.sh("cd ../uploads; sha256sum -c ../outputs/SHA256SUMS").await;
}

#[tokio::test]
async fn text_is_counted_in_any_script() {
    let rig = Rig::new().await;
    let cases = [
        (String::new(), [0, 0, 0, 0, 0]),
        ("He said \"pi is 3.14.\" Né?\r\nYes\u{1} 😀\n".to_owned(), [34, 8, 2, 3, 2]),
        ("你好，世界。再见".to_owned(), [8, 6, 1, 2, 2]),
        ("word ".repeat(24_000), [120_000, 24_000, 1, 1, 6000]),
    ];
    for (text, expected) in cases {
        let stats = result(rig.call(request("text-stats", json!({"text": text}))).await);
        assert_eq!(
            ["characters", "words", "lines", "sentences", "reading_seconds"].map(|it| &stats[it]),
            expected.map(|it| json!(it)).each_ref()
        );
    }
}
