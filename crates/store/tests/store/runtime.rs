//! The runtime's tables.

use std::time::Duration;

use brocket_protocol::id::{EntryId, RunId, ThreadId, UserId};
use brocket_protocol::journal::{Entry, Event, Update};
use brocket_protocol::ledger::{ModelCall, Month, Purpose};
use brocket_protocol::message::Usage;
use brocket_protocol::run::{CancelAction, CreateRun, RunStatus};
use brocket_protocol::thread::{SortOrder, ThreadOrder, ThreadStatus};
use brocket_protocol::time::Timestamp;
use brocket_protocol::usage::Cost;
use brocket_store::dump::Belongings;
use brocket_store::runtime::{
    Append, Appended, Batch, Ending, NewRun, NewThread, RunRow, Seed, Store, ThreadFilter, ThreadRow, Worker,
};
use brocket_store::{Db, StoreError};
use brocket_testkit::databases;
use serde_json::{Value, json};

const LONG: Duration = Duration::from_secs(3600);
const DONE: Appended = Appended::Done { cancel: None, inbox_waiting: false };
const SUCCESS: Ending = Ending { run: RunStatus::Success, thread: ThreadStatus::Idle, error: None, drained: true };

async fn on_both(test: impl AsyncFn(Store, ThreadRow)) {
    for database in databases() {
        println!("on {database}");
        let store = Store::new(Db::open(database.url()).await.unwrap());
        let thread = new_thread(&store, UserId::random(), json!({})).await;
        test(store, thread).await;
    }
}

async fn new_thread(store: &Store, owner: UserId, metadata: Value) -> ThreadRow {
    let metadata = metadata.as_object().unwrap().clone();
    let thread = NewThread { id: ThreadId::random(), owner, metadata, hidden: false, ttl: None, seed: Seed::default() };
    store.create_thread(&thread).await.unwrap()
}

fn worker(name: &str, lease: Duration) -> Worker {
    Worker { name: name.into(), lease }
}

async fn ask(store: &Store, thread: &ThreadRow, delay: Duration, worker: Option<&Worker>) -> RunRow {
    let request = CreateRun { webhook: Some("http://hook.invalid".into()), ..CreateRun::default() };
    let new =
        NewRun { id: RunId::random(), thread, thread_metadata: &thread.metadata, request: &request, delay, worker };
    store.create_run(&new).await.unwrap().run
}

async fn claimed(store: &Store, worker: &Worker) -> Vec<RunId> {
    store.claim(worker, 10).await.unwrap().iter().map(|run| run.id).collect()
}

async fn end(store: &Store, worker: &Worker, run: RunId) -> Appended {
    let lease = store.run(run).await.unwrap().unwrap().lease();
    store.append(worker, &lease, &Append { ending: Some(&SUCCESS), ..Append::default() }).await.unwrap()
}

fn entry(position: u32, parent: Option<u32>, run: Option<RunId>) -> Entry {
    let event = Event::Note { topic: "t".into(), text: "NUL \0 stays".into() };
    Entry { id: EntryId::at(position), parent, run, at: Timestamp::now(), checkpoint: true, event }
}

#[tokio::test]
async fn a_path_follows_one_branch_and_reads_back_whole() {
    on_both(async |store, thread| {
        let entries: Vec<_> = (1..=20).map(|at| entry(at, at.checked_sub(2).filter(|at| *at > 0), None)).collect();
        store.extend_thread(&thread, &Seed { entries: entries.clone(), ..Seed::default() }).await.unwrap();
        let odd: Vec<_> = entries.iter().step_by(2).cloned().collect();
        assert_eq!(store.path(&thread.id, entries[18].id, 0).await.unwrap(), odd);
        assert_eq!(store.path(&thread.id, entries[18].id, 14).await.unwrap(), odd[7..]);
        assert_eq!(store.path(&thread.id, EntryId::at(19), 0).await.unwrap(), []);
        assert_eq!(store.checkpoints(&thread.id, 6, 2).await.unwrap(), [entries[4].id, entries[3].id]);
        let stale =
            store.extend_thread(&thread, &Seed { entries: vec![entry(1, None, None)], ..Seed::default() }).await;
        assert_eq!(stale, Err(StoreError::Unmet(0)));
    })
    .await;
}

#[tokio::test]
async fn a_threads_runs_go_one_at_a_time_in_order_and_pass_one_that_is_not_due() {
    on_both(async |store, thread| {
        let worker = worker("a", LONG);
        ask(&store, &thread, LONG, Some(&worker)).await;
        let first = ask(&store, &thread, Duration::ZERO, None).await;
        let second = ask(&store, &thread, Duration::ZERO, Some(&worker)).await;
        for run in [first.id, second.id] {
            assert_eq!(claimed(&store, &worker).await, [run]);
            assert_eq!(claimed(&store, &worker).await, []);
            assert_eq!(end(&store, &worker, run).await, DONE);
        }
        assert_eq!(claimed(&store, &worker).await, []);
    })
    .await;
}

#[tokio::test]
async fn workers_that_claim_together_never_share_a_run() {
    on_both(async |store, thread| {
        let mut asked = Vec::new();
        for _ in 0..40 {
            let thread = new_thread(&store, thread.owner, json!({})).await;
            asked.push(ask(&store, &thread, Duration::ZERO, None).await.id);
        }
        let workers: Vec<_> = (0..8).map(|number| worker(&number.to_string(), LONG)).collect();
        let mut taken = futures_util::future::join_all(workers.iter().map(|one| claimed(&store, one))).await.concat();
        taken.sort();
        assert_eq!(taken, asked);
    })
    .await;
}

#[tokio::test]
async fn a_worker_that_was_taken_over_from_can_write_nothing() {
    on_both(async |store, thread| {
        let (old, new) = (worker("old", Duration::ZERO), worker("new", LONG));
        let run = ask(&store, &thread, Duration::ZERO, Some(&old)).await;
        assert_eq!(claimed(&store, &old).await, []);
        assert_eq!(claimed(&store, &new).await, [run.id]);
        let (entries, batch) = ([entry(1, None, Some(run.id))], Batch { last: 1, events: b"[]".into() });
        let append = Append { entries: &entries, events: Some(&batch), ..Append::default() };
        assert_eq!(store.append(&old, &run.lease(), &append).await, Ok(Appended::Refused));
        store.keep_events(&run.lease(), &batch).await.unwrap();
        assert_eq!(store.renew(&old).await.unwrap(), []);
        assert_eq!(store.thread(thread.owner, &thread.id).await.unwrap().unwrap().head, None);
        assert_eq!(store.last_event(run.id).await, Ok(None));
        assert_eq!(store.renew(&new).await.unwrap()[0].epoch, 2);
    })
    .await;
}

#[tokio::test]
async fn an_append_can_be_repeated() {
    on_both(async |store, thread| {
        let worker = worker("a", LONG);
        let run = ask(&store, &thread, Duration::ZERO, Some(&worker)).await;
        let (entries, batch) = ([entry(1, None, Some(run.id))], Batch { last: 1, events: b"[]".into() });
        let append = Append { entries: &entries, events: Some(&batch), texts: &[("h", b"text")], ..Append::default() };
        for _ in 0..2 {
            assert_eq!(store.append(&worker, &run.lease(), &append).await, Ok(DONE));
        }
        assert_eq!(store.path(&thread.id, entries[0].id, 0).await.unwrap(), entries);
        assert_eq!(store.events_after(run.id, 0, 10).await.unwrap(), [batch]);
        assert_eq!(store.text(thread.owner, "h").await.unwrap().unwrap(), b"text");
    })
    .await;
}

#[tokio::test]
async fn a_run_cannot_end_past_a_steering_message_or_a_rollback() {
    on_both(async |store, thread| {
        let worker = worker("a", LONG);
        let run = ask(&store, &thread, Duration::ZERO, Some(&worker)).await;
        assert_eq!(store.steer(&thread.id, run.id, &Update::default()).await, Ok(true));
        assert_eq!(end(&store, &worker, run.id).await, Appended::InboxWaiting);
        let read = Append { inbox_read: Some(store.inbox(&thread.id, 0).await.unwrap()[0].0), ..Append::default() };
        assert_eq!(store.append(&worker, &run.lease(), &read).await, Ok(DONE));
        for action in [CancelAction::Rollback, CancelAction::Interrupt] {
            assert_eq!(store.cancel_runs(&thread.id, None, action).await.unwrap(), [run.id]);
        }
        assert_eq!(end(&store, &worker, run.id).await, Appended::Refused);
        assert_eq!(store.steer(&thread.id, run.id, &Update::default()).await, Ok(false));
    })
    .await;
}

#[tokio::test]
async fn a_webhook_is_tried_five_times_and_events_expire_only_after_the_end() {
    on_both(async |store, thread| {
        let worker = worker("a", LONG);
        let run = ask(&store, &thread, Duration::ZERO, Some(&worker)).await;
        store.keep_events(&run.lease(), &Batch { last: 7, events: b"[]".into() }).await.unwrap();
        store.expire_events(Duration::ZERO).await.unwrap();
        assert_eq!(store.claim_webhooks(Duration::ZERO, 10).await.unwrap(), []);
        end(&store, &worker, run.id).await;
        store.expire_events(LONG).await.unwrap();
        assert_eq!(store.last_event(run.id).await, Ok(Some(7)));
        store.expire_events(Duration::ZERO).await.unwrap();
        assert_eq!(store.last_event(run.id).await, Ok(None));
        for due in [1, 1, 1, 1, 1, 0] {
            assert_eq!(store.claim_webhooks(Duration::ZERO, 10).await.unwrap().len(), due);
        }
    })
    .await;
}

#[tokio::test]
async fn a_search_takes_metadata_literally_and_keeps_to_its_owner() {
    on_both(async |store, thread| {
        let wanted = json!({"a'\"b": "100%_!\\\0"});
        let found = new_thread(&store, thread.owner, wanted.clone()).await;
        new_thread(&store, thread.owner, json!({"a'\"b": "100xy!\\\0"})).await;
        let foreign = new_thread(&store, UserId::random(), wanted).await;
        let filter = ThreadFilter { metadata: found.metadata.clone(), ..ThreadFilter::default() };
        assert_eq!(store.search_threads(thread.owner, &filter, Default::default(), (10, 0)).await.unwrap(), [found]);
        assert_eq!(store.thread(thread.owner, &foreign.id).await, Ok(None));
    })
    .await;
}

#[tokio::test]
async fn pages_that_follow_each_other_give_the_whole_list_in_every_order() {
    on_both(async |store, thread| {
        for number in 0..6 {
            let other = new_thread(&store, thread.owner, json!({})).await;
            if number % 3 == 0 {
                ask(&store, &other, LONG, None).await;
            }
        }
        new_thread(&store, UserId::random(), json!({})).await;
        let filter = ThreadFilter::default();
        use ThreadOrder::{CreatedAt, StateUpdatedAt, Status, ThreadId, UpdatedAt};
        for by in [ThreadId, Status, CreatedAt, UpdatedAt, StateUpdatedAt] {
            for order in [(by, SortOrder::Asc), (by, SortOrder::Desc)] {
                let whole = store.search_threads(thread.owner, &filter, order, (10, 0)).await.unwrap();
                assert_eq!(whole.len(), 7);
                for (place, last) in whole.iter().enumerate() {
                    let page = store.threads_after(last, &filter, order, 2).await.unwrap();
                    assert_eq!(page, whole[place + 1..whole.len().min(place + 3)], "{order:?}");
                }
            }
        }
    })
    .await;
}

#[tokio::test]
async fn summing_calls_changes_no_figure_and_spares_those_that_a_run_at_work_could_repeat() {
    for database in databases() {
        let db = Db::open(database.url()).await.unwrap();
        let (store, owner, worker) = (Store::new(db.clone()), UserId::random(), worker("w", LONG));
        let spend = async |currency: Option<&str>, amount: f64, estimated| {
            let usage = Usage { input_tokens: 7, output_tokens: 3, ..Usage::default() };
            let cost = currency.map(|currency| Cost { amount, currency: currency.into() });
            let call = ModelCall { purpose: Purpose::Aside, model: "m".into(), usage, estimated, cost };
            store.record_call(owner, &call).await.unwrap();
        };
        let figures = async || {
            let month = Month::current();
            (store.ledger(None, month).await.unwrap(), store.used_in(owner, month).await.unwrap())
        };
        let rows_after_summing = async |age| {
            let before = figures().await;
            let (one, other) = tokio::join!(store.sum_calls(age), store.sum_calls(age));
            assert_eq!((one, other, figures().await), (Ok(()), Ok(()), before));
            let belongings = Belongings::new(db.clone(), owner);
            let calls = belongings.rows("usage_calls").await.unwrap().more().await.unwrap();
            calls.map_or(0, |calls| calls.rows.len())
        };
        for currency in [None, Some("USD"), Some("USD"), Some("EUR")] {
            spend(currency, 0.000_001_4, false).await;
        }
        assert_eq!(rows_after_summing(LONG).await, 4);
        let run = ask(&store, &new_thread(&store, owner, json!({})).await, Duration::ZERO, Some(&worker)).await;
        spend(Some("USD"), 1e6, true).await;
        assert_eq!(rows_after_summing(Duration::ZERO).await, 1);
        assert_eq!(end(&store, &worker, run.id).await, DONE);
        assert_eq!(rows_after_summing(Duration::ZERO).await, 0);
        let used = figures().await.1;
        assert_eq!((used.calls, used.input_tokens, used.cost["USD"], used.estimated), (5, 35, 1_000_000.000_003, true));
    }
}
