//! Search by meaning: the indexer, the embedding model and Qdrant, and what happens when each fails.

use brocket_testkit::{Api, Gate, Method, Model, Qdrant, Stack, eventually};
use serde_json::{Value, json};

use crate::setup;

const BICYCLE: &str = "My bicycle needs mending";
const OTHERS: [&str; 3] = ["Lunch was noodles again", "The quarterly report went out", "Rain fell through Tuesday"];

/// Each is a conversation of its own, so that none is found as another's neighbour.
async fn tell(api: &Api, texts: &[&str]) {
    for text in texts {
        let message = json!({"id": "m", "speaker": "user", "content": text, "at": "2026-01-05T10:00:00Z"});
        api.post("/api/memory/episodes", json!({"conversation_id": text.replace(' ', "-"), "messages": [message]}))
            .await;
    }
}

async fn search(api: &Api, query: &str) -> Value {
    api.post("/api/memory/search", json!({"query": query, "limit": 1})).await
}

async fn status_when(api: &Api, what: &str, holds: impl Fn(&Value) -> bool) -> Value {
    eventually(what, || async { Some(api.get("/api/memory/status").await).filter(&holds) }).await
}

async fn indexed(api: &Api) -> Value {
    status_when(api, "indexing", |status| status["pending"] == 0 && status["problem"].is_null()).await
}

/// No word of the query is in the text.
async fn finds_by_meaning(api: &Api, query: &str, text: &str) {
    let healthy = || async { Some(search(api, query).await).filter(|found| found["degraded"].is_null()) };
    assert_eq!(eventually("search by meaning", healthy).await["results"][0]["text"], text);
}

async fn with_a_bicycle(stack: &Stack) -> Api {
    let api = stack.api();
    stack.model.synonyms(&["bicycle", "bike"]);
    stack.model.synonyms(&["kitten", "feline"]);
    tell(&api, &[&[BICYCLE], OTHERS.as_slice()].concat()).await;
    indexed(&api).await;
    finds_by_meaning(&api, "bike", BICYCLE).await;
    api
}

async fn reindex(stack: &Stack) -> (bool, String) {
    let mut command = tokio::process::Command::from(stack.command());
    let output = command.args(["memory", "reindex"]).output().await.unwrap();
    (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[tokio::test]
async fn only_the_start_of_a_long_query_is_embedded() {
    let stack = setup().embeddings().start().await;
    let api = with_a_bicycle(&stack).await;
    for (letter, length) in [("a", 1200), ("b", 1201)] {
        let query = letter.repeat(length);
        let embedded = || async {
            search(&api, &query).await;
            stack.model.embedded().into_iter().find(|text| text.starts_with(&query[..100]))
        };
        assert_eq!(eventually("the query to be embedded", embedded).await, query[..1200]);
    }
}

#[tokio::test]
async fn while_the_embedder_is_down_words_are_searched_and_it_catches_up() {
    let stack = setup().embeddings().start().await;
    let api = with_a_bicycle(&stack).await;
    stack.model.embeddings_down(true);
    tell(&api, &["We adopted a kitten"]).await;

    let found = search(&api, "adopting").await;
    assert_eq!(found["results"][0]["text"], "We adopted a kitten");
    assert!(found["degraded"].as_str().unwrap().contains("The embedder is resting."), "{found}");
    let status = status_when(&api, "a problem", |status| status["problem"].is_string()).await;
    assert_eq!((&status["pending"], &status["vectors"]), (&json!(1), &json!("process")));

    // A text that the model refuses holds up no other.
    let refused = format!("Something {} about walruses", Model::UNEMBEDDABLE);
    tell(&api, &[&refused]).await;
    stack.model.embeddings_down(false);
    assert_eq!(indexed(&api).await["embeddings"], "embedder");
    finds_by_meaning(&api, "feline", "We adopted a kitten").await;
    assert_eq!(search(&api, "walrus").await["results"][0]["text"], refused);
}

#[tokio::test]
async fn a_crash_in_the_middle_of_indexing_loses_nothing_and_repeats_nothing_finished() {
    let qdrant = Qdrant::start().await;
    for shape in [setup(), setup().services(1).qdrant(&qdrant)] {
        let (stack, gate) = (shape.embeddings().start().await, Gate::new());
        let api = stack.api();
        stack.model.synonyms(&["bicycle", "bike"]);
        stack.model.hold_embedding_of("bicycle", &gate);
        // The newest are embedded first, so the gate holds a later batch.
        let message = |number: usize| {
            let content = if number == 50 { BICYCLE.into() } else { format!("Note {number}") };
            let at = format!("2026-01-05T{:02}:{:02}:00Z", number / 60, number % 60);
            json!({"id": number.to_string(), "speaker": "user", "content": content, "at": at})
        };
        api.post(
            "/api/memory/episodes",
            json!({"conversation_id": "c", "messages": Value::from_iter((0..200).map(message))}),
        )
        .await;
        gate.reached().await;
        assert_eq!(api.get("/api/memory/status").await["pending"], 72);

        stack.gateway().kill();
        let finished = stack.model.embedded();
        gate.open();
        stack.gateway().start().await;
        indexed(&api).await;
        finds_by_meaning(&api, "bike", BICYCLE).await;
        let embedded = stack.model.embedded();
        assert!((0..200).all(|number| embedded.contains(&message(number)["content"].as_str().unwrap().into())));
        assert!(embedded[finished.len()..].iter().all(|text| !finished.contains(text)));
    }
    assert_eq!(qdrant.points().await, 200);
    qdrant.lose_everything().await;
}

#[tokio::test]
async fn qdrant_follows_the_database_through_an_outage_a_loss_and_forgetting() {
    let qdrant = Qdrant::start().await;
    let stack = setup().services(1).embeddings().qdrant(&qdrant).start().await;
    assert_eq!(search(&stack.api(), "bike").await["results"], json!([]));
    let (api, member) = (with_a_bicycle(&stack).await, stack.api().member("other").await);
    tell(&member, &["A bike rack came"]).await;
    assert_eq!(indexed(&member).await["vectors"], "qdrant");
    finds_by_meaning(&member, "bicycle", "A bike rack came").await;
    finds_by_meaning(&api, "bike", BICYCLE).await;
    assert_eq!(qdrant.points().await, 5);

    qdrant.down(true);
    tell(&api, &["We adopted a kitten"]).await;
    assert_eq!(member.call(Method::DELETE, "/api/memory", Value::Null).await.0, 200);
    let found = search(&api, "adopting").await;
    assert_eq!(found["results"][0]["text"], "We adopted a kitten");
    assert!(found["degraded"].as_str().unwrap().contains("Qdrant"), "{found}");
    assert_eq!(status_when(&api, "a problem", |status| status["problem"].is_string()).await["pending"], 1);
    qdrant.down(false);
    tokio::join!(indexed(&api), indexed(&member));
    finds_by_meaning(&api, "feline", "We adopted a kitten").await;
    assert_eq!(qdrant.points().await, 5);

    // SQL has the vectors, so none is made again.
    let embedded = stack.model.embedded().len();
    qdrant.lose_everything().await;
    tell(&api, &["One more"]).await;
    eventually("the collection to be filled again", || async { (qdrant.points().await == 6).then_some(()) }).await;
    assert_eq!(stack.model.embedded().len(), embedded + 1);

    assert_eq!(api.call(Method::DELETE, "/api/memory", Value::Null).await.0, 200);
    indexed(&api).await;
    assert_eq!(qdrant.points().await, 0);
    qdrant.lose_everything().await;
}

#[tokio::test]
async fn a_new_model_and_the_reindex_command_each_make_every_vector_again() {
    let (qdrant, embedder) = (Qdrant::start().await, Model::start().await);
    let entry = |name| json!({"name": name, "model": name, "base_url": embedder.url(), "api_key": Model::KEY, "kind": "embedding"});
    // With no choice made, the model that has the role is used. The hub is out of reach.
    let stack = setup().env("BROCKET_EMBEDDINGS", "").env("HF_HUB_OFFLINE", "1").qdrant(&qdrant).start().await;
    let api = stack.api();
    embedder.synonyms(&["bicycle", "bike"]);
    tell(&api, &[BICYCLE, OTHERS[0]]).await;
    let status = status_when(&api, "a problem", |status| status["problem"].is_string()).await;
    assert_eq!(status["embeddings"], "all-MiniLM-L6-v2");
    assert!(status["problem"].as_str().unwrap().contains("could not be downloaded. HF_HUB_OFFLINE"), "{status}");

    let times = || embedder.embedded().iter().filter(|text| *text == BICYCLE).count();
    for (round, name) in ["large", "small"].into_iter().enumerate() {
        assert_eq!(api.call(Method::PUT, &format!("/api/models/{name}"), entry(name)).await.0, 200);
        assert_eq!(api.call(Method::PUT, "/api/model-roles", json!({"embedding": name})).await.0, 200);
        status_when(&api, "the new model", |status| status["embeddings"] == name && status["pending"] == 0).await;
        finds_by_meaning(&api, "bike", BICYCLE).await;
        assert_eq!((times(), qdrant.points().await), (round + 1, 2));
    }

    let done = (true, "Memories indexed with small: 2.\n".to_owned());
    assert_eq!((reindex(&stack).await, times()), (done.clone(), 3));
    stack.stop().await;
    qdrant.lose_everything().await;
    assert_eq!((reindex(&stack).await, times(), qdrant.points().await), (done, 4, 2));
    embedder.embeddings_down(true);
    let (succeeded, said) = reindex(&stack).await;
    assert!(!succeeded && said.contains("The embedder is resting.") && said.contains("No memory is lost"), "{said}");
    embedder.embeddings_down(false);
    stack.start().await;
    indexed(&api).await;
    finds_by_meaning(&api, "bike", BICYCLE).await;
    qdrant.lose_everything().await;
}
