use brocket_protocol::memory::passage::{MemorySource, Passage};
use brocket_protocol::time::Timestamp;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use uuid::Uuid;

use super::*;

const DAY: i64 = 86_400_000_000;
const ALL: Filter<'_> = Filter {
    scope: Scope::All,
    tiers: &MemoryTier::ALL,
    except_thread: None,
    relevant_only: false,
    with_pinned: false,
    limit: 100,
};

fn message(id: u8, day: u8, speaker: &str, text: &str) -> Passage {
    Passage {
        id: PassageId(Uuid::from_u128(id.into())),
        tier: MemoryTier::Episode,
        text: text.into(),
        source: MemorySource::new(SourceKind::Thread, day.to_string()),
        message_id: None,
        speaker: Some(speaker.into()),
        agent_name: None,
        at: Timestamp::from_micros(i64::from(day) * DAY),
        pinned: false,
        published: false,
        access_count: 0,
        accessed_at: None,
    }
}

fn put(index: &mut Index, passage: &Passage) {
    index.put(passage, passage.id.0.as_u128() as i64, Vec::new());
}

/// Asked on day 100.
fn ranked(index: &Index, query: &str, filter: Filter<'_>) -> Vec<Ranked> {
    let question = Question::new(query, Timestamp::from_micros(100 * DAY), |term| index.has_speaker(term));
    rank(&[index], &question, &Closeness::Unknown, filter)
}

#[test]
fn answers_speakers_and_dates_count_and_what_is_beside_the_point_is_not_relevant() {
    let mut index = Index::default();
    for passage in [
        message(1, 10, "Ada", "Which instrument do you play?"),
        message(2, 10, "Bo", "The oboe, since school."),
        message(3, 40, "Ada", "I planted tulips."),
        message(4, 70, "Bo", "I planted tulips."),
        message(5, 99, "Ada", "The boiler was mended."),
    ] {
        put(&mut index, &passage);
    }
    let ids = |query, filter| ranked(&index, query, filter).iter().map(|it| it.id.0.as_u128()).collect::<Vec<_>>();
    assert_eq!(ids("What instrument is Bo known to play?", ALL)[0], 2);
    assert_eq!(ids("What did Ada plant?", ALL)[0], 3);
    assert_eq!(ids("tulips", ALL), [4, 3]);
    assert_eq!(ids("tulips in February 1970", ALL), [3, 4]);

    let relevant = Filter { relevant_only: true, ..ALL };
    assert_eq!(ids("What did we discuss yesterday?", relevant), [5]);
    assert_eq!(ids("Write a play about a lighthouse keeper", relevant), [0; 0]);
    assert_eq!(ids("tulips", Filter { except_thread: Some("70"), ..relevant }), [3]);
}

#[test]
fn facts_answer_a_question_about_oneself_and_not_every_mention_of_a_user() {
    let mut index = Index::default();
    put(&mut index, &Passage { tier: MemoryTier::Fact, ..message(1, 1, "user", "The user's brother is Will.") });
    let found = |query| ranked(&index, query, Filter { relevant_only: true, ..ALL }).len();
    assert_eq!(["What do you know about me?", "Will", "Add a user to sudoers"].map(found), [1, 1, 0]);
}

#[test]
fn only_the_rarest_terms_of_a_long_query_are_looked_for() {
    let mut index = Index::default();
    for number in 0..48 {
        put(&mut index, &message(number, number, "user", &format!("rare{number}x")));
    }
    for number in [50, 51] {
        put(&mut index, &message(number, number, "user", "tulips"));
    }
    let found = |rare: u8| {
        let words: Vec<_> = (0..rare).map(|number| format!("rare{number}x")).collect();
        ranked(&index, &format!("tulips {}", words.join(" ")), ALL).len()
    };
    assert_eq!([47, 48].map(found), [47 + 2, 48]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn an_index_that_has_been_changed_ranks_like_a_new_one(
        changes in prop::collection::vec((0..12u8, 0..3u8, prop::option::of(r"((oak|elm|ash|\?) ){0,4}")), 0..60),
    ) {
        let (mut changed, mut kept) = (Index::default(), std::collections::BTreeMap::new());
        for (id, day, text) in changes {
            // A passage's id is made from its source.
            let passage = message(id * 3 + day, day, "user", text.as_deref().unwrap_or_default());
            if text.is_some() {
                put(&mut changed, &passage);
                kept.insert(passage.id, passage);
            } else {
                changed.remove(passage.id);
                kept.remove(&passage.id);
            }
        }
        let mut new = Index::default();
        kept.values().for_each(|passage| put(&mut new, passage));
        prop_assert_eq!(ranked(&changed, "oak elm", ALL), ranked(&new, "oak elm", ALL));
    }
}
