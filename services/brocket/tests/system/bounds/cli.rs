//! What the command line reads.

use std::fs::{self, File};

use brocket_testkit::{Step, ask};

use super::bytes;
use crate::cli_run::{brocket, finish, spawn};
use crate::setup;

#[tokio::test]
async fn a_file_too_large_to_read_is_refused_and_a_folder_too_deep_to_back_up_is_named() {
    let stack = setup().start().await;
    let cases: [(&[&str], u64, &str); 3] = [
        (&["workflow", "validate", "large"], 4 << 20, "far too large"),
        (&["agent", "run", "text-stats", "--input", "@large"], 16 << 20, "The input is too large"),
        (&["agent", "upload", "large"], 64 << 20, "more than 64 MiB"),
    ];
    for (arguments, most, cause) in cases {
        File::create(stack.folder().join("large")).unwrap().set_len(most + 1).unwrap();
        brocket(&stack, arguments).await.assert_refused(cause);
    }
    finish(spawn(&stack, &["run", "-"]), &bytes((8 << 20) + 1)).await.assert_refused("longer than 8 MiB");

    let (api, dig) = (stack.api(), Step::bash(format!("mkdir -p {}", "d/".repeat(130))));
    api.wait(&api.thread().await, ask(&stack.model.script([dig]))).await;
    let saved = brocket(&stack, &["backup", "saved.tar.gz"]).await;
    let named = format!("/workspace{} is left out: it lies too deep", "/d".repeat(124));
    assert!(saved.code == 0 && saved.stderr.contains(&named), "{saved:?}");

    fs::write(stack.folder().join("config.yaml"), "#".repeat((1 << 20) + 1)).unwrap();
    brocket(&stack, &["serve", "--port", "0"]).await.assert_refused("larger than 1 MiB");
}
