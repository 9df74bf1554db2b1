//! Any turn can be revisited, with its files.

use brocket_testkit::{Api, Gate, Method, Stack, Step, ask, eventually};
use serde_json::{Value, json};

use crate::client::{at, carry_on, each, shape, status_of, with};
use crate::errand::contents;
use crate::{both_shapes, setup};

/// A turn that adds its name to a file, and prints the file.
fn turn(stack: &Stack, name: &str) -> Value {
    let command = format!("echo {name} >> ../outputs/log; touch ../outputs/{name}; cat ../outputs/log");
    ask(&format!("{name} {}", stack.model.script([Step::bash(command)])))
}

async fn two_turns(stack: &Stack) -> (Api, String) {
    let api = stack.api();
    let thread = api.thread().await;
    api.upload(&thread, "in.txt", "uploaded").await;
    api.wait(&thread, turn(stack, "one")).await;
    api.wait(&thread, turn(stack, "two")).await;
    (api, thread)
}

async fn places(api: &Api, thread: &str) -> Value {
    api.get(&at(thread, "/outline")).await["messages"].take()
}

fn from(place: &Value) -> Value {
    json!({"checkpoint_id": place["parent_checkpoint_id"]})
}

#[tokio::test]
async fn an_edit_starts_from_that_turns_files_and_the_original_branch_keeps_its_own() {
    for setup in both_shapes() {
        let stack = setup.start().await;
        let (api, thread) = two_turns(&stack).await;
        let original = api.get(&at(&thread, "/state")).await;
        let edited = api.wait(&thread, with(turn(&stack, "other"), from(&places(&api, &thread).await[4]))).await;
        assert_eq!(contents(&edited, "tool"), ["one\n", "one\nother\n"]);
        assert_eq!(api.file(&thread, "outputs/two").await, None);
        assert!(!edited["artifacts"].to_string().contains("two"));

        let fork = &places(&api, &thread).await[4];
        assert_eq!([&fork["branches"][0], &fork["branch"]], [&original["checkpoint_id"], &json!(1)]);
        let snapshot = original["values"]["snapshot"].as_str().unwrap();
        assert_eq!(api.text(&thread, &format!("outputs/log?snapshot={snapshot}")).await, "one\ntwo\n");

        let back = api.wait(&thread, with(turn(&stack, "three"), json!({"checkpoint": original["checkpoint"]}))).await;
        assert_eq!(contents(&back, "tool")[2], "one\ntwo\nthree\n");
        assert_eq!(api.file(&thread, "outputs/other").await, None);
    }
}

#[tokio::test]
async fn regenerating_a_turn_undoes_what_it_did_to_the_files() {
    let stack = setup().start().await;
    let (api, thread) = two_turns(&stack).await;
    let again = api.wait(&thread, carry_on(from(&places(&api, &thread).await[5]))).await;
    assert_eq!(contents(&again, "tool"), ["one\n", "one\ntwo\n"]);
    let forks: Vec<_> = each(&places(&api, &thread).await, "branch").as_array().unwrap().clone();
    assert_eq!(forks, [0, 0, 0, 0, 0, 1, 0, 0]);

    let first = api.wait(&thread, with(turn(&stack, "anew"), from(&places(&api, &thread).await[0]))).await;
    assert_eq!(contents(&first, "tool"), ["anew\n"]);
    assert_eq!(each(&first["uploaded_files"], "filename"), json!(["in.txt"]));
}

#[tokio::test]
async fn a_regeneration_that_fails_leaves_the_way_back_to_the_old_answer() {
    let stack = setup().start().await;
    let (api, thread) = (stack.api(), stack.api().thread().await);
    api.wait(&thread, ask("one")).await;
    let (old, place) = (api.get(&at(&thread, "/state")).await, &places(&api, &thread).await[1]);
    stack.model.otherwise(Step::refuse(400, json!({"error": {"message": "No."}})));
    api.wait(&thread, carry_on(from(place))).await;
    let outline = api.get(&at(&thread, "/outline")).await;
    assert_eq!(outline["branches"], json!([old["checkpoint_id"], place["parent_checkpoint_id"]]));
    assert_eq!(outline["branch"], 1);
}

#[tokio::test]
async fn a_rewind_that_crashes_at_any_commit_still_starts_from_that_turns_files() {
    let stack = setup().start().await;
    let (api, thread) = two_turns(&stack).await;
    let place = from(&places(&api, &thread).await[4]);
    for passing in 1..=4 {
        stack.stop().await;
        stack.gateway().start_with_fault(&format!("appended:{passing}")).await;
        let body = with(turn(&stack, "other"), place.clone());
        // The server may die before it has answered.
        api.request(Method::POST, &at(&thread, "/runs")).json(&body).send().await.ok();
        stack.gateway().exited().await;
        stack.start().await;
        let run = api.get(&at(&thread, "/runs")).await[0]["run_id"].take();
        let values = api.get(&at(&thread, &format!("/runs/{}/join", run.as_str().unwrap()))).await;
        assert_eq!(contents(&values, "tool"), ["one\n", "one\nother\n"], "at commit {passing}");
    }
}

#[tokio::test]
async fn a_branch_and_a_copy_have_files_of_their_own_that_outlast_the_source() {
    for setup in both_shapes() {
        let stack = setup.start().await;
        let (api, thread) = two_turns(&stack).await;
        let branches = format!("/api/threads/{thread}/branches");
        assert_eq!(status_of(&api, Method::POST, &branches, json!({"message_id": "none"})).await, 404);
        let message = &api.values(&thread).await["messages"][3]["id"];
        let branch = api.post(&branches, json!({"message_id": message, "title": "Aside"})).await;
        assert_eq!(branch["parent_thread_id"], thread);
        api.upload(&thread, "late.txt", "late").await;
        let copy = api.post(&at(&thread, "/copy"), Value::Null).await;
        let [branch, copy] = [&branch, &copy].map(|made| made["thread_id"].as_str().unwrap());

        let values = api.wait(branch, turn(&stack, "aside")).await;
        assert_eq!((contents(&values, "tool"), &values["title"]), (vec!["one\n", "one\naside\n"], &json!("Aside")));
        assert_eq!(api.text(&thread, "outputs/log").await, "one\ntwo\n");
        assert_eq!(status_of(&api, Method::DELETE, &at(&thread, ""), Value::Null).await, 204);
        assert_eq!(api.text(branch, "uploads/in.txt").await, "uploaded");
        assert_eq!(api.text(copy, "uploads/late.txt").await, "late");
        let edited = api.wait(copy, with(turn(&stack, "other"), from(&places(&api, copy).await[4]))).await;
        assert_eq!(contents(&edited, "tool")[1], "one\nother\n");
    }
}

#[tokio::test]
async fn a_rollback_takes_back_the_runs_messages_and_files() {
    for setup in both_shapes() {
        let stack = setup.start().await;
        let (api, thread) = two_turns(&stack).await;
        let before = (api.get(&at(&thread, "/state")).await, api.post(&at(&thread, "/history"), json!({})).await);
        let prompt = stack.model.script([Step::bash("echo oops > ../outputs/log; echo begun; sleep 600")]);
        let mut events = api.stream(&thread, ask(&prompt)).await;
        events.until(|event| event.data["type"] == "tool_output").await;
        api.post(&format!("/api/langgraph{}/cancel?action=rollback&wait=true", events.run), Value::Null).await;
        assert_eq!(events.all().await.last().unwrap().name, "end");
        assert_eq!(
            (api.get(&at(&thread, "/state")).await, api.post(&at(&thread, "/history"), json!({})).await),
            before
        );
        assert_eq!(api.text(&thread, "outputs/log").await, "one\ntwo\n");
        assert_eq!(shape(&api.wait(&thread, ask("next")).await)[8..], ["next", "ai"]);
    }
}

#[tokio::test]
async fn each_turn_that_changed_files_has_its_diff() {
    let stack = setup().start().await;
    let (api, thread) = two_turns(&stack).await;
    let values = api.wait(&thread, ask(&stack.model.script([Step::bash("cat ../outputs/log")]))).await;
    let turns = &values["file_changes"];
    assert_eq!(each(turns, "message_id"), json!([values["messages"][0]["id"], values["messages"][4]["id"]]));
    let [before, after] = ["before", "after"].map(|end| turns[1][end].as_str().unwrap());
    let changes = api.get(&format!("/api/threads/{thread}/changes?before={before}&after={after}")).await;
    assert_eq!(each(&changes["files"], "kind"), json!(["modified", "added"]));
    assert!(changes["files"][0]["diff"].as_str().unwrap().ends_with(" one\n+two\n"), "{changes}");
}

#[tokio::test]
async fn a_rollback_leaves_what_changed_between_runs() {
    let stack = setup().start().await;
    let api = stack.api();
    for tools in [None, Some(Step::bash("touch ../outputs/oops"))] {
        let thread = api.thread().await;
        api.upload(&thread, "in.txt", "x").await;
        let late = "(while [ -e ../uploads/in.txt ]; do sleep 0.05; done; echo late > ../outputs/late) &";
        api.wait(&thread, ask(&stack.model.script([Step::bash(late)]))).await;
        api.call(Method::DELETE, &format!("/api/threads/{thread}/uploads/in.txt"), Value::Null).await;
        eventually("the late file", || async {
            api.file(&thread, "outputs/late").await.filter(|file| !file.is_empty())
        })
        .await;

        let gate = Gate::new();
        let prompt = stack.model.script(tools.into_iter().chain([Step::new().wait(&gate)]));
        let run = api.begin(&thread, ask(&prompt)).await;
        gate.reached().await;
        api.post(&format!("/api/langgraph{run}/cancel?action=rollback&wait=1"), Value::Null).await;
        assert_eq!(api.wait(&thread, ask("next")).await["artifacts"], json!(["/mnt/user-data/outputs/late"]));
        assert_eq!(api.file(&thread, "uploads/in.txt").await, None);
    }
}

#[tokio::test]
async fn files_that_cannot_be_restored_fail_one_run_and_not_the_thread() {
    let stack = setup().start().await;
    let (api, thread) = two_turns(&stack).await;
    stack.stop().await;
    std::fs::remove_dir_all(stack.data_dir().join("sandbox/objects")).unwrap();
    stack.start().await;
    let failed = api.wait(&thread, with(ask("other"), from(&places(&api, &thread).await[4]))).await;
    assert_eq!(failed["__error__"]["error"], "SandboxError");
    assert_eq!(contents(&api.wait(&thread, turn(&stack, "on")).await, "tool")[1], "one\ntwo\non\n");
}

#[tokio::test]
async fn the_agent_can_remove_a_file_that_there_is_no_room_to_snapshot() {
    let stack = setup().small_disk(70).start().await;
    let (api, thread) = (stack.api(), stack.api().thread().await);
    let failed = api.wait(&thread, ask(&stack.model.script([Step::bash("head -c 40000000 /dev/urandom > big")]))).await;
    assert_eq!(failed["__error__"]["error"], "DiskFull");
    let prompt = stack.model.script([Step::bash("ls"), Step::bash("rm big; touch ../outputs/small")]);
    assert_eq!(api.wait(&thread, ask(&prompt)).await["artifacts"], json!(["/mnt/user-data/outputs/small"]));
}

#[tokio::test]
async fn found_artifacts_are_capped_and_removed_ones_make_room_in_the_same_step() {
    let stack = setup().start().await;
    let (api, thread) = (stack.api(), stack.api().thread().await);
    let run = async |command| api.wait(&thread, ask(&stack.model.script([Step::bash(command)]))).await;
    assert_eq!(run("touch ../outputs/frame{1..250}").await["artifacts"].as_array().unwrap().len(), 200);
    assert_eq!(run("cd ../outputs; rm frame*; touch film").await["artifacts"], json!(["/mnt/user-data/outputs/film"]));
}
