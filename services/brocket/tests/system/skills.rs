//! Skills in a run: what the model is offered, and what activating one does.

use brocket_testkit::{Gate, MockMcp, Stack, Step, ask};
use serde_json::{Value, json};

use crate::client::{at, with};
use crate::compact_on_request::compact;
use crate::errand::contents;
use crate::skills_api::{put_public, save, skill, switch};
use crate::window::{SUMMARY, is_main, printing, stack_with, text_of};
use crate::{both_shapes, setup};

fn activate(name: &str) -> Step {
    Step::tool("activate_skill", json!({"name": name}))
}

fn requests(stack: &Stack) -> Vec<Value> {
    stack.model.requests().into_iter().filter(is_main).collect()
}

fn latest(stack: &Stack) -> String {
    text_of(&requests(stack).pop().unwrap())
}

async fn turn(stack: &Stack, thread: &str, text: &str, steps: impl IntoIterator<Item = Step>) -> Value {
    stack.api().wait(thread, ask(&format!("{text} {}", stack.model.script(steps)))).await
}

/// Each request is the one before and more, so a provider's cache holds.
fn assert_extending(requests: &[Value]) {
    for pair in requests.windows(2) {
        let [before, after] = [0, 1].map(|at| pair[at]["messages"].as_array().unwrap());
        assert!(after.starts_with(before) && pair[0]["tools"] == pair[1]["tools"], "{before:#?}\n{after:#?}");
    }
}

#[tokio::test]
async fn a_skill_is_named_first_and_brings_its_body_and_dependencies_when_it_is_activated() {
    for shape in both_shapes() {
        let stack = shape.start().await;
        let (api, thread) = (stack.api(), stack.api().thread().await);
        save(&api, "report", "description: Writes reports.\ndependencies: [tables, gone]").await;
        save(&api, "tables", "description: Makes tables.\ndependencies: [report]").await;
        switch(&api, "web-scraping", false).await;
        let values =
            turn(&stack, &thread, "Go.", [activate("web-scraping"), activate("report"), activate("report")]).await;

        let first = text_of(&requests(&stack)[0]);
        assert!(first.contains("\n- report: Writes reports.\n") && first.contains("\n- research: "), "{first}");
        assert!(!first.contains("The instructions of") && !first.contains("- web-scraping"), "{first}");
        let results = contents(&values, "tool");
        assert!(results[0].starts_with("No enabled skill"), "{results:?}");
        assert!(
            results[1].contains("cycle: report → tables → report") && results[1].contains("depends on gone"),
            "{results:?}"
        );
        assert_eq!(values["active_skills"], json!(["tables", "report"]));
        let last = latest(&stack);
        for text in
            ["The instructions of report.", "The instructions of tables.", "/mnt/skills/custom/report", "<skills>"]
        {
            assert_eq!(last.matches(text).count(), 1, "{text} in {last}");
        }
        assert!(!last.contains("dependencies: ["), "{last}");

        save(&api, "later", "description: Came later.").await;
        switch(&api, "tables", false).await;
        assert_eq!(turn(&stack, &thread, "Again.", []).await["active_skills"], json!(["report"]));
        assert!(latest(&stack).contains("- later: Came later."));
        assert_extending(&requests(&stack));
    }
}

#[tokio::test]
async fn allowed_tools_hold_until_the_answer_and_cannot_be_widened() {
    let stack = setup().start().await;
    let (api, thread) = (stack.api(), stack.api().thread().await);
    save(&api, "careful", "allowed-tools: Bash(echo:*) Grep").await;
    save(&api, "wide", "allowed-tools: Bash Write\npriority: 9").await;
    let write = || Step::tool("write_file", json!({"path": "/mnt/user-data/outputs/a.txt", "content": "x"}));
    let read = |path: &str| Step::tool("read_file", json!({"path": path}));
    let steps = [
        Step::bash("echo allowed"),
        read("/mnt/skills/custom/careful/SKILL.md"),
        activate("wide"),
        write(),
        Step::bash("touch ../outputs/a.txt"),
        Step::bash("echo x > ../outputs/a.txt"),
        Step::bash("echo $(touch ../outputs/a.txt)"),
        read("/mnt/skills/../../etc/passwd"),
        Step::tool("ask_clarification", json!({"question": "Which?"})),
    ];
    let values = turn(&stack, &thread, "/careful", steps).await;
    let results = contents(&values, "tool");
    assert!(results[0] == "allowed\n" && results[1].contains("The instructions of careful."), "{results:?}");
    assert!(
        results[3..8].iter().all(|text| text.contains("careful allows only these tools: bash(echo *), grep.")),
        "{results:?}"
    );
    turn(&stack, &thread, "That one.", [write()]).await;
    assert_eq!(api.file(&thread, "outputs/a.txt").await, None);

    let values = turn(&stack, &thread, "Now write it.", [write()]).await;
    assert_eq!((&values["active_skills"], api.text(&thread, "outputs/a.txt").await), (&Value::Null, "x".into()));
    let values = turn(&stack, &thread, "Once more.", [activate("careful"), write()]).await;
    assert!(contents(&values, "tool").pop().unwrap().starts_with("Not run"));
}

#[tokio::test]
async fn at_most_five_are_active_by_priority_and_a_slash_always_gets_its_skill() {
    let stack = setup().start().await;
    let (api, thread) = (stack.api(), stack.api().thread().await);
    for priority in 0..7 {
        save(&api, &format!("p{priority}"), &format!("priority: {priority}")).await;
    }
    let six = ["p3", "p1", "p2", "p4", "p5", "p6"].iter();
    let at_once = six.fold(Step::new(), |step, name| step.call("activate_skill", json!({"name": name})));
    let values = turn(&stack, &thread, "/p0/file and /p0 are only text.", [at_once, activate("p0")]).await;
    assert_eq!(values["active_skills"], json!(["p3", "p2", "p4", "p5", "p6"]));
    let results = contents(&values, "tool");
    assert!(results[5].contains("no longer are: p1.") && results[6].starts_with("At most 5"), "{results:?}");

    assert_eq!(turn(&stack, &thread, " /p0", []).await["active_skills"], json!(["p3", "p4", "p5", "p6", "p0"]));
    assert!(latest(&stack).contains("The instructions of p0."));
}

#[tokio::test]
async fn a_slash_in_a_steering_message_counts_at_once_and_a_skill_brings_its_tools() {
    let stack = setup().start().await;
    let (api, gate) = (stack.api(), Gate::new());
    save(&api, "planner", "tools: [TodoWrite]").await;
    let run = api.begin(&api.thread().await, ask(&stack.model.script([Step::bash("true").wait(&gate)]))).await;
    gate.reached().await;
    api.post(&format!("/api/langgraph{run}/steer"), json!({"messages": "/planner please"})).await;
    gate.open();
    api.follow(&run, Vec::new()).await;
    let plans = |request: &Value| {
        (request["tools"].to_string().contains("write_todos"), text_of(request).contains("of planner.\n</skill>"))
    };
    assert_eq!(requests(&stack).iter().map(plans).collect::<Vec<_>>(), [(false, false), (true, true)]);
}

#[tokio::test]
async fn active_skills_survive_a_summary_and_a_restart_and_rewind_with_the_thread() {
    let stack = stack_with(json!({"context_window": 16_000})).await;
    let (api, thread) = (stack.api(), stack.api().thread().await);
    put_public(&stack, "long", skill("long", "description: Long.") + &"More to know.\n".repeat(5000) + "The very end.");
    save(&api, "short", "description: Short.").await;
    turn(&stack, &thread, "Hello.", []).await;
    let before = api.get(&at(&thread, "/state")).await["checkpoint_id"].take();
    let work = (0..4).map(|step| Step::bash(printing(step, 100)));
    turn(&stack, &thread, "Work.", [activate("short"), activate("long")].into_iter().chain(work)).await;
    let cut = "[Cut here. Read /mnt/skills/public/long/SKILL.md for the rest.]";
    assert!(latest(&stack).contains(cut) && !latest(&stack).contains("The very end."));

    stack.model.aside(Step::say(SUMMARY));
    assert_eq!(compact(&stack, &thread, json!({})).await.1["summary_updated"], true);
    stack.stop().await;
    stack.start().await;
    assert_eq!(turn(&stack, &thread, "Go on.", []).await["active_skills"], json!(["short", "long"]));
    let after = latest(&stack);
    let recap = after.split_once(SUMMARY).unwrap().1;
    assert!(!after.contains("Activated: short"), "{after}");
    assert!(
        ["The instructions of short.", "The instructions of long.", cut, "- short: Short."]
            .iter()
            .all(|it| recap.contains(it)),
        "{after}"
    );

    let rewound = api.wait(&thread, with(ask("Afresh."), json!({"checkpoint_id": before}))).await;
    assert!(rewound["active_skills"].is_null() && !latest(&stack).contains("The instructions of"));
}

/// With descriptions as long as those of public collections.
fn put_many(stack: &Stack, count: usize) {
    let padding = "It covers the usual steps, checks the result, and says what could not be done. ".repeat(4);
    for number in 0..count {
        let topic = match number {
            57 => "Reconciles supplier invoices against the ledger".to_owned(),
            158 => "Translates subtitles".to_owned(),
            199 => "Tunes harpsichords".to_owned(),
            _ => format!("Handles procedure{number} for the team"),
        };
        let name = format!("office-task-{number}");
        put_public(stack, &name, skill(&name, &format!("description: {topic}. {padding}")));
    }
}

#[tokio::test]
async fn of_hundreds_the_best_matches_are_offered_and_the_rest_can_be_found() {
    for window in [8000, 1_000_000] {
        let stack = stack_with(json!({"context_window": window})).await;
        put_many(&stack, 200);
        let thread = stack.api().thread().await;
        turn(&stack, &thread, "Reconcile this invoice.", []).await;
        let first = latest(&stack);
        let list = &first[first.find("<skills>\n").unwrap()..first.find("</skills>").unwrap()];
        assert!(list.lines().nth(2).unwrap().starts_with("- office-task-57: Reconciles supplier"), "{list}");
        assert!(list.len() < (window / 6).min(4200) && !list.contains("subtitles"), "{list}");

        let steps = [Step::tool("find_skills", json!({"query": "harpsichord tuning"})), activate("office-task-199")];
        let values = turn(&stack, &thread, "Now translate the subtitles of that invoice.", steps).await;
        let last = latest(&stack);
        assert_eq!(
            ["- office-task-57:", "- office-task-158:"].map(|line| last.matches(line).count()),
            [1, 1],
            "{last}"
        );
        assert!(
            contents(&values, "tool")[0].starts_with("- office-task-199: Tunes")
                && last.contains("of office-task-199.")
        );
        assert_extending(&requests(&stack));
    }
}

#[tokio::test]
async fn with_200_skills_and_200_mcp_tools_the_first_request_stays_under_24_kb() {
    let (stack, server) = (setup().start().await, MockMcp::with_tools(200).await);
    let (api, wanted) = (stack.api(), "mcp__crm__manage_record_150");
    put_many(&stack, 200);
    server.add_to(&api, "crm").await;
    assert_eq!(
        save(&api, "records", &format!("description: Keeps records.\ntools: [{wanted}]")).await["warnings"],
        json!([])
    );
    let task: String = (10..30).map(|number| format!("Do procedure{number}. ")).collect();
    turn(&stack, &api.thread().await, &task, [activate("records")]).await;

    let [first, second] = &requests(&stack)[..] else { panic!("two requests") };
    let bytes = first.to_string().len();
    println!("The first request has {bytes} bytes.");
    assert!(bytes < 24_000 && text_of(first).matches("\n- office-task-").count() == 8, "{bytes}: {first}");
    let has =
        |request: &Value, name| request["tools"].as_array().unwrap().iter().any(|it| it["function"]["name"] == name);
    assert_eq!([has(first, "tool_search"), has(first, wanted), has(second, wanted)], [true, false, true]);
}
