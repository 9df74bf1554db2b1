//! What forgetting leaves of a passage, and for how long.

use std::time::Duration;

use brocket_protocol::id::UserId;
use brocket_protocol::memory::passage::SourceKind;
use brocket_store::Db;
use brocket_store::gateway::{GatewayStore, NewPassage, PassageChange, PassageCursor};
use brocket_testkit::databases;
use serde_json::json;

fn put(source: &str, item: usize) -> PassageChange {
    PassageChange::Put(NewPassage {
        source: serde_json::from_value(json!({"kind": "conversation", "id": source})).unwrap(),
        item: item.to_string(),
        scope: None,
        speaker: None,
        text: "Ahoy".into(),
        at: None,
        pinned: false,
    })
}

#[tokio::test]
async fn the_rows_of_forgotten_passages_go_when_they_are_old_and_the_mirror_knows() {
    for database in databases() {
        let (store, owner) = (GatewayStore::new(Db::open(database.url()).await.unwrap()), UserId::random());
        let puts: Vec<_> = (0..1500).map(|item| put("gone", item)).chain([put("kept", 0)]).collect();
        store.change_passages(owner, &puts).await.unwrap();
        let forget = PassageChange::ForgetSource(SourceKind::Conversation, "gone".into());
        store.change_passages(owner, &[forget]).await.unwrap();
        let rows_after = async |age, mirror| {
            store.purge_forgotten(age, mirror).await.unwrap();
            store.changed_passages(owner, &PassageCursor::default(), None, 9999).await.unwrap().0
        };
        assert_eq!(rows_after(Duration::from_hours(1), false).await.len(), 1501);
        assert_eq!(rows_after(Duration::ZERO, true).await.len(), 1501);
        store.mark_mirrored(&store.unmirrored(None, 100).await.unwrap()).await.unwrap();
        assert_eq!(rows_after(Duration::ZERO, true).await.len(), 1401);
        let left = rows_after(Duration::ZERO, false).await;
        assert_eq!(left.iter().map(|row| row.passage.source.id.as_str()).collect::<Vec<_>>(), ["kept"]);
    }
}

#[tokio::test]
async fn a_passage_that_is_put_again_after_it_was_forgotten_has_never_been_accessed() {
    for database in databases() {
        let (store, owner) = (GatewayStore::new(Db::open(database.url()).await.unwrap()), UserId::random());
        let forget = PassageChange::ForgetSource(SourceKind::Conversation, "back".into());
        for change in [put("back", 0), forget, put("back", 0)] {
            store.change_passages(owner, &[change]).await.unwrap();
        }
        let rows = store.changed_passages(owner, &PassageCursor::default(), None, 9).await.unwrap().0;
        assert_eq!(rows.iter().map(|row| (row.deleted, row.passage.accessed_at)).collect::<Vec<_>>(), [(false, None)]);
    }
}
