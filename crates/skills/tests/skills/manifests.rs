use brocket_skills::{Manifest, instructions};
use proptest::prelude::*;

fn with(fields: &str) -> Result<Manifest, String> {
    Manifest::parse(&format!("---\nname: a\n{fields}\n---\n# Title\n\nFirst\nparagraph.\n\nSecond."))
}

#[test]
fn a_bom_any_line_ends_and_blank_lines_change_nothing() {
    let clean = "---\nname: a\ndescription: >\n  Folded\n  text.\nlicense: MIT\n---\nOne\nTwo\n";
    let expected = Manifest {
        name: "a".into(),
        description: "Folded text.".into(),
        license: Some("MIT".into()),
        ..Manifest::default()
    };
    let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    let padded = format!("\n\n{}", clean.replace("---\n", "--- \n").replace("name: ", "name:\u{a0}"));
    for text in [clean, &windows, &clean.replace('\n', "\r"), &padded] {
        assert_eq!((Manifest::parse(text), instructions(text)), (Ok(expected.clone()), "One\nTwo".into()), "{text:?}");
    }
}

#[test]
fn a_description_is_read_as_it_was_meant() {
    let cases = [
        ("description: Collector: errors", "Collector: errors"),
        ("description: Use when: asked\n  and also: later\nlicense: MIT", "Use when: asked and also: later"),
        ("description:\n  Use when: asked", "Use when: asked"),
        ("description: |\n  One\n\n  Two", "One Two"),
        ("description: \"Say \\\"hi\\\"\"", "Say \"hi\""),
        ("description: `pdf` and @work", "`pdf` and @work"),
        ("description: **Bold** start", "**Bold** start"),
        ("description: no", "no"),
        ("description: Fine\nargument-hint: [file] [page]\n# A comment", "Fine"),
        ("description: 中文：说明", "中文：说明"),
    ];
    for (fields, expected) in cases {
        assert_eq!(with(fields).map(|it| (it.description, it.warnings)), Ok((expected.into(), vec![])), "{fields}");
    }
}

#[test]
fn a_missing_or_long_description_loads_with_a_warning() {
    for fields in ["", "description:", "description: ''"] {
        let manifest = with(fields).unwrap();
        assert_eq!((&*manifest.description, manifest.warnings.len()), ("First paragraph.", 1));
    }
    let long = with(&format!("description: {}", "é".repeat(1025))).unwrap();
    assert_eq!((long.description.chars().count(), long.warnings.len()), (1025, 1));
    assert_eq!(with(&format!("description: {}", "é".repeat(1024))).unwrap().warnings.len(), 0);
}

#[test]
fn what_cannot_load_says_why() {
    let laughs: String =
        (1..12).map(|n| format!("  - &a{n} [{}]\n", vec![format!("*a{}", n - 1); 9].join(", "))).collect();
    let cases = [
        ("# Only text".to_owned(), "must start with front matter"),
        ("---\nname: a\n".into(), "no closing line"),
        ("---\ndescription: d\n---\n".into(), "no `name`"),
        ("---\nname: My Skill\n---\nText".into(), "\"My Skill\" must be"),
        ("---\nname: ../a\n---\nText".into(), "must be"),
        (format!("---\nname: {}\n---\nText", "a".repeat(65)), "must be"),
        ("---\nname: custom\n---\nText".into(), "reserved"),
        ("---\nname: a\nname: b\n---\nText".into(), "`name` twice"),
        ("---\nname: a\n---\n".into(), "no `description`"),
        ("---\nname: a\ndescription: [open\n---\nText".into(), "`description` is not valid YAML"),
        ("---\njust words\n---\nText".into(), "`key: value`"),
        ("---\nname: a\nallowed-tools: {bash: true}\n---\nText".into(), "`allowed-tools` must be a list"),
        (format!("---\nname: a\ntools: {}\n---\nText", "[".repeat(10_000)), "`tools` is not valid YAML"),
        (format!("---\nname: a\ntools:\n  - &a0 x\n{laughs}---\nText"), "`tools` is not valid YAML"),
        (format!("---\nname: a\n{}---\nText", "# comment\n".repeat(4000)), "32 KiB"),
        (crate::manifest("a") + &"x".repeat(512 << 10), "512 KiB"),
    ];
    for (text, cause) in cases {
        let said = Manifest::parse(&text).expect_err(cause);
        assert!(said.contains(cause), "{said}");
    }
}

#[test]
fn a_list_is_bounded_in_its_items_and_their_length() {
    let tools =
        |count: usize, bytes: usize| with(&format!("allowed-tools: {}", vec!["a".repeat(bytes); count].join(" ")));
    assert!(tools(100, 200).is_ok());
    for refused in [tools(101, 1), tools(1, 201)] {
        assert!(refused.unwrap_err().contains("a list of at most 100 names"));
    }
}

#[test]
fn tools_of_other_harnesses_get_our_names() {
    let tools = "tools: [python_executor, pdf_reader, pandas_reader, matplotlib_plot, statistical_test, crystal_ball]";
    assert_eq!(with(tools).unwrap().tools, ["bash", "read_file", "view_image", "crystal_ball"]);
    let expected = ["bash(git *)", "bash(npm run test *)", "read_file", "view_image", "ls", "write_file"];
    let spellings = [
        "Bash(git:*) Bash(npm run test:*) Read Write",
        "Bash(git *), Bash(npm run test *), Read, write_file",
        "\n  - Bash(git:*)\n  - Bash(npm run test:*)\n  - Read\n  - Write",
    ];
    for spelling in spellings {
        assert_eq!(with(&format!("allowed-tools: {spelling}")).unwrap().allowed_tools.unwrap(), expected);
    }
    let allowed = |value: &str| with(&format!("description: d\nallowed-tools: {value}")).unwrap();
    assert_eq!(["", "[]"].map(|value| allowed(value).allowed_tools), [None, Some(vec![])]);
    assert_eq!(allowed("Bash(*) Grep *").allowed_tools.unwrap(), ["bash", "grep", "*"]);
    assert_eq!(allowed("mcp__crm mcp__git__log").allowed_tools.unwrap(), ["mcp__crm__*", "mcp__git__log"]);
    assert_eq!(allowed("Edit(src/**)").warnings.len(), 1);
}

#[test]
fn odd_priorities_and_dependencies_are_warnings() {
    let sound = with("description: d\npriority: -3\ndependencies: b, c").unwrap();
    assert_eq!((sound.priority, sound.dependencies, sound.warnings), (-3, vec!["b".into(), "c".into()], vec![]));
    let odd = with("description: d\npriority: high\ndependencies: [pandas>=2, b]").unwrap();
    assert_eq!((odd.priority, odd.dependencies, odd.warnings.len()), (0, vec!["b".into()], 2));
}

proptest! {
    #![proptest_config(crate::seeded(500))]

    #[test]
    fn any_front_matter_gives_a_safe_name_or_a_cause(
        yaml in "((name|description|tools|allowed-tools|x): ?[-a-c:\\[\\]{}'\"#&*|>() ,./é\t]{0,12}\n|  [-a: ]{0,6}\n){0,6}",
    ) {
        match Manifest::parse(&format!("---\n{yaml}---\nText")) {
            Ok(manifest) => prop_assert!(manifest.name.bytes().all(|it| it.is_ascii_lowercase() || it == b'-')),
            Err(cause) => prop_assert!(cause.ends_with('.')),
        }
    }

    #[test]
    fn a_plain_description_with_colons_is_kept_word_for_word(text in "[A-Z][a-z]{5,8}((: |, | |:)[a-z]{1,6}){1,8}") {
        prop_assert_eq!(with(&format!("description: {text}")).unwrap().description, text);
    }
}

#[test]
fn neither_code_nor_a_comment_stands_in_for_a_description() {
    for start in ["```sh\npip install a\n```", "~~~\n# b\n\nc\n~~~", "<!-- lint: off -->", "<!--\nLicence\n\nMIT\n-->"]
    {
        let manifest = Manifest::parse(&format!("---\nname: a\n---\n{start}\nIt helps.\n{start}\nMore."));
        assert_eq!(manifest.unwrap().description, "It helps.", "{start}");
    }
}
