use brocket_protocol::skill::SkillOffer;
use brocket_skills::activation::{Claim, Needs, admit};
use brocket_skills::matching::rank;

fn offer(name: &str, description: &str, dependencies: &[&str]) -> SkillOffer {
    let dependencies = dependencies.iter().map(|name| name.to_string()).collect();
    SkillOffer { name: name.into(), description: description.into(), dependencies, ..SkillOffer::default() }
}

fn names<'a>(skills: &[&'a SkillOffer]) -> Vec<&'a str> {
    skills.iter().map(|skill| skill.name.as_str()).collect()
}

#[test]
fn the_best_match_comes_first_whatever_the_form_of_its_words() {
    let skills = [
        offer("slides", "Use this to create presentations from an outline.", &[]),
        offer("data-analysis", "Use this to explore spreadsheets, CSV and XLSX files.", &[]),
        offer("i18n", "Use this for the translation of documents.", &[]),
        offer("contracts", "审查合同条款并标出风险", &[]),
        offer("process-map", "Draws how work flows.", &[]),
    ];
    let cases = [
        ("Please analyze this", "data-analysis"),
        ("sales.XLSX", "data-analysis"),
        ("I need a presentation", "slides"),
        ("translate the document", "i18n"),
        ("帮我看看这份合同", "contracts"),
        ("our processes", "process-map"),
    ];
    for (task, best) in cases {
        assert_eq!(names(&rank(&skills, task)), [best], "{task}");
    }
    assert_eq!(names(&rank(&skills, "Use this for the weather")), [""; 0]);
}

#[test]
fn dependencies_come_first_and_once_and_cycles_and_gaps_are_reported() {
    let skills =
        [offer("a", "", &["b", "c"]), offer("b", "", &["d"]), offer("c", "", &["d", "gone"]), offer("d", "", &["b"])];
    let needs = Needs::of(&skills[0], &skills);
    assert_eq!(names(&needs.skills), ["d", "b", "c", "a"]);
    let faults =
        ["Its dependencies form a cycle: b → d → b.", "c depends on gone, which is not installed or not enabled."];
    assert_eq!(needs.faults, faults);

    let chain: Vec<_> = (0..5000).map(|n| offer(&n.to_string(), "", &[&(n + 1).to_string()])).collect();
    let needs = Needs::of(&chain[0], &chain);
    assert!(needs.skills.len() < 70 && needs.faults[0].contains("over 64"));
}

#[test]
fn five_keep_their_places_by_pin_then_priority_then_age() {
    let claims = [("pinned", -9), ("old", 0), ("high", 9), ("b", 0), ("low", -1), ("c", 0), ("d", 0)];
    let claims = claims.map(|(name, priority)| Claim { name, priority, pinned: name == "pinned" });
    assert_eq!(admit(&claims).iter().map(|claim| claim.name).collect::<Vec<_>>(), ["pinned", "high", "b", "c", "d"]);
}
