//! How long a request may take, how many may be open, and how much of an answer is read.

use std::pin::pin;

use brocket_llm::Error;
use brocket_testkit::{Gate, MockWeb, PATIENCE, Step, within};
use futures_util::FutureExt;
use futures_util::future::join_all;

use crate::provider::{APIS, Provider, asking, note, refuse, words};

#[tokio::test]
async fn a_piece_is_passed_on_before_the_next_is_made() {
    for api in APIS {
        let (provider, gate) = (Provider::of(api).await, Gate::new());
        provider.server.otherwise(Step::say("one").wait(&gate).text(" two"));
        let mut on_delta = |_| gate.open();
        let reply = within("a reply", provider.client.complete(&provider.config, &asking(vec![]), &mut on_delta)).await;
        assert_eq!(words(&reply.unwrap()), (None, "one two".into()));
    }
}

#[tokio::test]
async fn silence_past_the_timeout_and_a_cut_are_transient_failures() {
    for api in APIS {
        let mut provider = Provider::of(api).await;
        assert!(matches!(provider.error(Step::say("So far").cut()).await, Error::Cut(_)));
        provider.config.timeout = Some(0.1);
        for start in [Step::new(), Step::say("So far")] {
            let error = provider.error(start.wait(&Gate::new())).await;
            assert!(matches!(error, Error::Silent(_)) && error.is_transient(), "{error}");
        }
    }
}

#[tokio::test]
async fn requests_past_the_limit_wait_in_order_and_hold_up_no_other_model() {
    let (mut provider, gate) = (Provider::start().await, Gate::new());
    provider.config.max_concurrent = Some(1);
    let prompts: Vec<_> = (0..6).map(|_| provider.server.script([Step::say("Hi.").wait(&gate)])).collect();
    let requests: Vec<_> = prompts.iter().map(|prompt| asking(vec![note(prompt)])).collect();
    let meanwhile = async {
        gate.reached().await;
        let mut other = provider.config.clone();
        other.name = "another".into();
        provider.client.complete(&other, &asking(vec![note("Other.")]), &mut drop).await.unwrap();
        gate.open();
    };
    let (replies, ()) = tokio::join!(join_all(requests.iter().map(|request| provider.complete(request))), meanwhile);
    assert!(replies.iter().all(|(reply, _)| reply.is_ok()));

    let order: Vec<_> = provider.server.requests().iter().map(|body| body["messages"][1]["content"].clone()).collect();
    assert_eq!(order, [&prompts[..1], &["Other.".into()], &prompts[1..]].concat());
}

#[tokio::test]
async fn waiting_for_a_place_is_not_silence_and_a_dropped_request_gives_its_place_up() {
    let (mut provider, gate) = (Provider::start().await, Gate::new());
    provider.config.max_concurrent = Some(1);
    provider.server.otherwise(Step::new().wait(&gate));
    let (request, mut hasty) = (asking(vec![note("Go.")]), provider.config.clone());
    hasty.timeout = Some(0.01);
    let mut holder = provider.complete(&request).boxed_local();
    tokio::select! { _ = &mut holder => panic!("The gate is shut."), () = gate.reached() => {} }

    let mut on_delta = drop;
    let mut waiter = provider.client.complete(&hasty, &request, &mut on_delta).boxed();
    assert!(tokio::time::timeout(std::time::Duration::from_millis(100), &mut waiter).await.is_err());
    let mut last = pin!(provider.complete(&request));
    assert!(last.as_mut().now_or_never().is_none());
    drop((waiter, holder));
    gate.open();
    assert!(last.await.0.is_ok());
    assert_eq!(provider.server.requests().len(), 2);
}

#[tokio::test]
async fn an_answer_in_one_piece_is_bounded() {
    let (mut provider, web) = (Provider::start().await, MockWeb::start().await);
    provider.config.base_url = web.url("/v1");
    let (answer, texts) = (r#"{"data": [{"embedding": [1.0]}]}"#, ["a".to_owned()]);
    let too_large = Error::TooLarge { limit: 16, unit: "MiB in one event" };
    for (size, expected) in [(16 << 20, Ok(vec![vec![1.0]])), ((16 << 20) + 1, Err(too_large))] {
        web.file("/v1/embeddings", "application/json", answer.to_owned() + &" ".repeat(size - answer.len()));
        assert_eq!(provider.client.embed(&provider.config, &texts, PATIENCE).await, expected);
    }
}

#[tokio::test]
async fn only_the_start_of_a_refusal_is_read_and_less_of_it_is_quoted() {
    let provider = Provider::start().await;
    for (length, ending) in [(400, ""), (401, "…")] {
        let said = format!("HTTP 403: {}{ending}", "é".repeat(400));
        assert_eq!(provider.error(refuse(403, &"é".repeat(length))).await, Error::Forbidden { said });
    }
    let cause = " insufficient_quota";
    let ending_at = |end: usize| Step::refuse(403, "x".repeat(end - cause.len()) + cause);
    assert!(matches!(provider.error(ending_at(64 << 10)).await, Error::EmptyBalance { .. }));
    // The chunk that crosses the limit is kept whole.
    assert!(matches!(provider.error(ending_at(2 << 20)).await, Error::Forbidden { .. }));
}
