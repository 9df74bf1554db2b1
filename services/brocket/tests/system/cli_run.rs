//! `brocket run`, with and without a server.

use std::fs;
use std::process::Stdio;

use brocket_testkit::{Gate, Stack, Step, ask, within};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, Command};

use crate::client::carry_on;
use crate::setup;

#[derive(Debug)]
pub struct Finished {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    pub fn thread(&self) -> &str {
        self.stderr.split_once("--thread ").unwrap().1.split_whitespace().next().unwrap()
    }

    #[track_caller]
    pub fn assert_refused(&self, cause: &str) {
        assert!(self.code == 1 && self.stderr.contains(cause), "{self:?} instead of a refusal with {cause}");
    }
}

pub fn spawn(stack: &Stack, args: &[&str]) -> Child {
    let mut command = Command::from(stack.command());
    command
        .args(args)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .unwrap()
}

pub async fn finish(mut child: Child, input: &str) -> Finished {
    child.stdin.take().unwrap().write_all(input.as_bytes()).await.unwrap();
    let output = within("the command's end", child.wait_with_output()).await.unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Finished { code: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

pub async fn brocket(stack: &Stack, args: &[&str]) -> Finished {
    finish(spawn(stack, args), "").await
}

fn saved(stack: &Stack, name: &str) -> Option<String> {
    fs::read_to_string(stack.folder().join("outputs").join(name)).ok()
}

#[tokio::test]
async fn a_task_turns_a_file_into_results_with_no_server_a_found_one_or_a_named_one() {
    let (alone, found, named) = (setup().prepare().await, setup().start().await, setup().start().await);
    let url = named.gateway().url();
    for (stack, options) in [(&alone, &[][..]), (&found, &[]), (&named, &["--url", &url, "--data-dir", "unused"])] {
        fs::write(stack.folder().join("données 1.csv"), "b\na\n").unwrap();
        fs::create_dir(stack.folder().join("outputs")).unwrap();
        fs::write(stack.folder().join("outputs/sorted.csv"), "mine").unwrap();
        let sort = Step::bash("sort ../uploads/*.csv | tee ../outputs/sorted.csv").text("Sorting.");
        let task = stack.model.script([sort, Step::say("It is sorted.")]);
        let run = brocket(stack, &[&["run", &task, "--file", "données 1.csv"], options].concat()).await;
        assert_eq!((run.code, run.stdout.as_str()), (0, "It is sorted.\n"), "{run:?}");
        let steps = "Sorting.\n> bash sort ../uploads/*.csv | tee ../outputs/sorted.csv\n  | a\n  | b\nSaved outputs/sorted-2.csv\n";
        assert!(run.stderr.contains(steps), "{run:?}");
        assert_eq!(
            (saved(stack, "sorted.csv").unwrap(), saved(stack, "sorted-2.csv").unwrap()),
            ("mine".into(), "a\nb\n".into())
        );
    }
    alone.start().await;
    for stack in [alone, found, named] {
        assert_eq!(stack.api().post("/api/langgraph/threads/count", json!({})).await, 1);
    }
}

#[tokio::test]
async fn a_call_that_needs_approval_waits_until_someone_answers() {
    let stack = setup().config("tool_policy: {tools: {bash: ask}}").prepare().await;
    let task =
        stack.model.script(["no", "yes", "all"].map(|name| Step::bash(format!("echo made > ../outputs/{name}"))));
    let unanswered = brocket(&stack, &["run", &task]).await;
    assert!(unanswered.code == 3 && unanswered.stderr.contains("command: echo made > ../outputs/no"), "{unanswered:?}");
    let thread = unanswered.thread();
    let answered = finish(spawn(&stack, &["run", "--thread", thread]), "no: not that one\ny\n").await;
    assert_eq!((answered.code, saved(&stack, "yes").is_some(), saved(&stack, "all")), (3, true, None), "{answered:?}");
    assert!(stack.model.requests().last().unwrap().to_string().contains("not that one"));
    let approved = brocket(&stack, &["run", "--thread", thread, "--yes"]).await;
    assert_eq!((approved.code, saved(&stack, "all").is_some(), saved(&stack, "no")), (0, true, None), "{approved:?}");
}

#[tokio::test]
async fn a_yes_approves_only_the_call_that_was_shown() {
    let stack = setup().config("tool_policy: {tools: {bash: ask}}").start().await;
    let (api, thread) = (stack.api(), stack.api().thread().await);
    let task = stack.model.script([Step::bash("echo shown"), Step::bash("touch ../outputs/unseen")]);
    api.wait(&thread, ask(&task)).await;
    let mut child = spawn(&stack, &["run", "--thread", &thread]);
    let mut lines = BufReader::new(child.stderr.as_mut().unwrap()).lines();
    while !within("the question", lines.next_line()).await.unwrap().unwrap().contains("command: echo shown") {}
    api.wait(&thread, carry_on(json!({"command": {"resume": {"decisions": [{"type": "reject"}]}}}))).await;
    finish(child, "y\n").await.assert_refused("no longer open");
    assert_eq!(api.file(&thread, "outputs/unseen").await, None);
}

#[tokio::test]
async fn ctrl_c_stops_the_run_and_saves_what_was_made_and_the_thread_can_be_picked_up() {
    let (stack, gate) = (setup().prepare().await, Gate::new());
    let task =
        stack.model.script([Step::bash("echo half >> ../outputs/a"), Step::say("Nearly").wait(&gate).text(" done.")]);
    let child = spawn(&stack, &["run", &task]);
    gate.reached().await;
    kill_process(Pid::from_raw(child.id().unwrap() as i32).unwrap(), Signal::INT).unwrap();
    let stopped = finish(child, "").await;
    assert_eq!(
        (stopped.code, stopped.stdout.as_str(), saved(&stack, "a")),
        (130, "", Some("half\n".into())),
        "{stopped:?}"
    );
    gate.open();
    let resumed = brocket(&stack, &["run", "--thread", stopped.thread()]).await;
    assert_eq!(
        (resumed.code, resumed.stdout.as_str(), saved(&stack, "a-2")),
        (0, "Nearly done.\n", None),
        "{resumed:?}"
    );
}

#[tokio::test]
async fn a_task_outlives_a_crash_of_its_server_and_prints_its_answer_once() {
    let (stack, gate) = (setup().start().await, Gate::new());
    let child = spawn(&stack, &["run", &stack.model.script([Step::say("One").wait(&gate).text(" answer.")])]);
    gate.reached().await;
    stack.gateway().kill();
    gate.open();
    stack.start().await;
    let run = finish(child, "").await;
    assert_eq!((run.code, run.stdout.as_str()), (0, "One answer.\n"), "{run:?}");
}

#[tokio::test]
async fn a_run_whose_creation_was_never_confirmed_is_not_made_twice() {
    let stack = setup().prepare().await;
    stack.gateway().start_with_fault("created").await;
    let child = spawn(&stack, &["run", &stack.model.script([Step::say("Once.")])]);
    stack.gateway().exited().await;
    stack.start().await;
    let run = finish(child, "").await;
    assert_eq!((run.code, run.stdout.as_str()), (0, "Once.\n"), "{run:?}");
    let runs = stack.api().get(&format!("/api/langgraph/threads/{}/runs", run.thread())).await;
    assert_eq!(runs.as_array().unwrap().len(), 1);
}

#[tokio::test]
async fn of_two_tasks_with_no_server_the_slower_takes_over_from_the_one_that_ends() {
    let (stack, gates) = (setup().prepare().await, [Gate::new(), Gate::new()]);
    let mut children = Vec::new();
    for gate in &gates {
        children.push(spawn(&stack, &["run", &stack.model.script([Step::say("All").wait(gate).text(" done.")])]));
        gate.reached().await;
    }
    for (gate, child) in gates.iter().zip(children) {
        gate.open();
        let run = finish(child, "").await;
        assert_eq!((run.code, run.stdout.as_str()), (0, "All done.\n"), "{run:?}");
    }
}

#[tokio::test]
async fn a_task_that_cannot_start_says_why_and_leaves_no_thread() {
    let stack = setup().config("uploads: {max_file_size: 2}").start().await;
    fs::write(stack.folder().join("big.csv"), "123").unwrap();
    let cases: [(&[&str], &str); 7] = [
        (&[" "], "The task is empty"),
        (&["Go.", "--file", "none.csv"], "Cannot read none.csv"),
        (&["Go.", "--file", "data"], "data is not a file"),
        (&["Go.", "--file", "big.csv"], "limit of 2 bytes"),
        (&["Go.", "--out", "big.csv/sub"], "not a folder"),
        (&["Go.", "--model", "other"], "The models are: scripted"),
        (&["Go.", "--thread", "unknown"], "thread"),
    ];
    for (args, cause) in cases {
        brocket(&stack, &[&["run"], args].concat()).await.assert_refused(cause);
    }
    assert_eq!(stack.api().post("/api/langgraph/threads/count", json!({})).await, 0);
    let wrong_key = setup().env("OPENAI_API_KEY", "sk-wrong").prepare().await;
    brocket(&wrong_key, &["run", "Go."]).await.assert_refused("refused the API key");
}
