//! What the one binary must hold. `scripts/install-check` runs these on binaries whose sources are gone.

use std::process::Command;

use brocket_testkit::{Step, ask};

use crate::cli_run::brocket;
use crate::errand::contents;
use crate::setup;

#[tokio::test]
async fn the_page_and_its_script_are_served_and_a_sandbox_has_the_public_skills() {
    let stack = setup().start().await;
    let api = stack.api();
    let page = api.get("/").await;
    let script = page.as_str().unwrap().split('"').find(|part| part.starts_with("/assets/") && part.ends_with(".js"));
    assert!(api.get(script.unwrap()).await.as_str().unwrap().len() > 1000);

    let look = Step::bash("head -n 2 /mnt/skills/public/research/SKILL.md");
    let values = api.wait(&api.thread().await, ask(&stack.model.script([look]))).await;
    assert_eq!(contents(&values, "tool"), ["---\nname: research\n"]);
}

#[tokio::test]
async fn bash_completes_commands_and_their_options() {
    let stack = setup().prepare().await;
    let script = brocket(&stack, &["completions", "bash"]).await.stdout;
    for (typed, offered) in [("brocket doc", "doctor\n"), ("brocket serve --da", "--data-dir\n")] {
        let complete = format!(
            "{script}\nCOMP_WORDS=({typed}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))\n\
             _brocket brocket \"${{COMP_WORDS[-1]}}\" \"${{COMP_WORDS[-2]}}\"; echo \"${{COMPREPLY[@]}}\""
        );
        let file = stack.folder().join("complete.bash");
        std::fs::write(&file, complete).unwrap();
        assert_eq!(String::from_utf8(Command::new("bash").arg(file).output().unwrap().stdout).unwrap(), offered);
    }
    assert_eq!(brocket(&stack, &["completions", "dos"]).await.code, 2);
}
