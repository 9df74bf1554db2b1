use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use brocket_protocol::id::UserId;
use brocket_protocol::skill::Skill;
use brocket_skills::files::SkillFile;
use brocket_skills::mirror::Mirror;
use brocket_skills::{Error, Library, Sources};
use tempfile::TempDir;
use uuid::Uuid;

use crate::archives::zip;
use crate::manifest;

const ANN: UserId = UserId(Uuid::from_u128(1));
const BOB: UserId = UserId(Uuid::from_u128(2));

struct Place(TempDir, Library);

impl Place {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        for name in ["extra", "mirror", "drafts", "linked"] {
            fs::create_dir(folder.path().join(name)).unwrap();
        }
        let library = Library::new(Sources {
            root: folder.path().into(),
            folders: vec![folder.path().join("extra")],
            private: folder.path().join("mirror"),
            builtin: || vec![SkillFile::new("shipped/SKILL.md", manifest("shipped").into_bytes(), 0)],
            decode: |bytes| String::from_utf8(bytes.into()).ok(),
        });
        Self(folder, library)
    }

    fn at(&self, path: &str) -> PathBuf {
        self.0.path().join(path.replace("ANN", &ANN.to_string()))
    }

    fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.at(path).parent().unwrap()).unwrap();
        fs::write(self.at(path), content).unwrap();
    }

    fn skills(&self, user: UserId) -> Vec<Skill> {
        self.1.shelf(user, true).unwrap().skills
    }

    /// A `!` marks one that cannot load, and a `*` a user's own.
    fn listed(&self, user: UserId) -> String {
        let mark = |it: &Skill| {
            format!("{}{}{}", it.name, "*".repeat(it.editable.into()), "!".repeat(it.error.is_some().into()))
        };
        self.skills(user).iter().map(mark).collect::<Vec<_>>().join(" ")
    }
}

fn entries(folder: &Path) -> Vec<String> {
    let mut names: Vec<_> =
        fs::read_dir(folder).unwrap().map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn every_folder_is_searched_and_what_cannot_load_is_listed() {
    let place = Place::new();
    place.write("public/folder/SKILL.md", manifest("named"));
    place.write("public/folder/examples/inner/SKILL.md", manifest("inner"));
    place.write("public/.hidden/SKILL.md", manifest("hidden"));
    place.write("public/broken/SKILL.md", "No front matter");
    place.write("public/lower/skill.md", manifest("lower"));
    place.write("extra/collection/.claude/skills/deep/SKILL.md", manifest("deep"));
    place.write("extra/twin/SKILL.md", manifest("named"));
    place.write("elsewhere/SKILL.md", manifest("linked"));
    symlink(place.at("elsewhere"), place.at("public/link")).unwrap();
    symlink(place.at("extra"), place.at("extra/collection/loop")).unwrap();
    assert_eq!(place.listed(ANN), "broken! deep linked lower! named shipped twin!");

    place.write("public/broken/SKILL.md", manifest("mended"));
    fs::remove_dir_all(place.at("public/folder")).unwrap();
    assert_eq!(place.listed(ANN), "deep linked lower! mended named shipped");
    fs::remove_dir_all(place.at("extra")).unwrap();
    assert_eq!(place.listed(ANN), "extra! linked lower! mended shipped");
}

#[test]
fn a_users_own_skill_overrides_a_public_one_for_them_alone() {
    let place = Place::new();
    place.1.save(ANN, "shipped", &(manifest("shipped") + "Mine.")).unwrap();
    place.1.save(ANN, "private", &manifest("private")).unwrap();
    place.1.choose(ANN, [("private".into(), false)].into()).unwrap();
    assert_eq!([place.listed(ANN), place.listed(BOB)], ["private* shipped*", "shipped"]);
    assert!(place.skills(ANN)[1].overrides && place.1.shelf(BOB, false).unwrap().chosen.is_empty());
    assert!(matches!(place.1.export(BOB, "private"), Err(Error::Missing(_))));
    assert!(matches!(place.1.remove(BOB, "shipped"), Err(Error::NotCustom(_))));

    ["shipped", "private"].iter().for_each(|name| place.1.remove(ANN, name).unwrap());
    assert!(place.listed(ANN) == "shipped" && place.1.shelf(ANN, false).unwrap().chosen.is_empty());
}

#[test]
fn a_save_keeps_the_other_files_and_a_refused_change_keeps_all() {
    let place = Place::new();
    let archive = |old: &str| {
        zip([("a/SKILL.md", "---\nname: a\n---\nText"), (&*format!("a/{old}"), "x")].map(|(n, c)| (n.to_owned(), c)))
    };
    // Its folder's name is taken by a skill of another.
    place.write("custom/ANN/a/SKILL.md", manifest("other"));
    assert_eq!(place.1.install(ANN, &archive("one"), false).unwrap(), "a");
    place.1.save(ANN, "a", &manifest("a")).unwrap();
    assert!(matches!(place.1.install(ANN, &archive("two"), false), Err(Error::Exists(_))));
    assert!(matches!(place.1.save(ANN, "a", &manifest("b")), Err(Error::Invalid(_))));
    assert!(matches!(place.1.save(ANN, "../a", &manifest("../a")), Err(Error::Invalid(_))));
    let detail = place.1.detail(ANN, "a", true).unwrap();
    assert_eq!((detail.content, detail.files), (manifest("a"), vec!["SKILL.md".into(), "one".into()]));

    place.1.install(ANN, &archive("two"), true).unwrap();
    place.1.install(BOB, &place.1.export(ANN, "a").unwrap(), false).unwrap();
    assert_eq!(place.1.detail(BOB, "a", true).unwrap().files, ["SKILL.md", "two"]);
    assert_eq!(
        (place.listed(ANN), entries(&place.at("custom/ANN"))),
        ("a* other* shipped".into(), vec!["a".into(), "a_".into()])
    );
}

#[test]
fn a_mirror_follows_its_skills_with_open_modes_and_no_links() {
    let place = Place::new();
    let (drafts, mut mirror) = (place.at("drafts"), Mirror::new(place.at("mirror")));
    let update = |mirror: &mut Mirror| {
        assert!(mirror.update(&place.1.scan(None), &drafts).unwrap().is_empty());
        mirror.link_into(&place.at("linked"), &drafts).unwrap();
    };
    place.write("secret", "secret");
    place.write("public/folder/SKILL.md", manifest("a"));
    place.write("public/folder/bin/run", "#!/bin/sh\r\necho\r\n");
    place.write("public/folder/notes", "one\r\n");
    fs::set_permissions(place.at("public/folder/notes"), Permissions::from_mode(0o600)).unwrap();
    symlink(place.at("secret"), place.at("public/folder/link")).unwrap();
    update(&mut mirror);

    assert_eq!(place.skills(ANN)[0].warnings, ["Links are left out of sandboxes, such as \"link\"."]);
    let facts =
        |path: &str| (fs::read_to_string(place.at(path)).unwrap(), place.at(path).metadata().unwrap().mode() & 0o777);
    assert_eq!(entries(&place.at("linked/a")), ["SKILL.md", "bin", "notes"]);
    assert_eq!(
        ["linked/a/bin/run", "linked/a/notes"].map(facts),
        [("#!/bin/sh\necho\n".into(), 0o755), ("one\r\n".into(), 0o644)]
    );

    let inode = || place.at("mirror/a/notes").metadata().unwrap().ino();
    let (before, mut restarted) = (inode(), Mirror::new(place.at("mirror")));
    update(&mut restarted);
    assert_eq!(inode(), before);

    place.write("public/folder/notes", "two, longer");
    update(&mut restarted);
    assert_eq!(facts("linked/a/notes").0, "two, longer");
    fs::remove_dir_all(place.at("public/folder")).unwrap();
    update(&mut restarted);
    assert_eq!(
        ["mirror", "linked", "drafts"].map(|name| entries(&place.at(name))),
        [vec!["shipped"], vec!["shipped"], vec![]]
    );
}

#[test]
fn a_public_folder_that_lies_above_users_files_shows_none_of_them() {
    let place = Place::new();
    place.write("data/team/SKILL.md", manifest("team"));
    place.write("data/skills/public/common/SKILL.md", manifest("common"));
    place.write("data/skills/custom/ANN/own/SKILL.md", manifest("own"));
    place.write("data/sandbox/outputs/draft/SKILL.md", manifest("draft"));
    symlink(place.at("data/skills/custom"), place.at("data/skills/public/link")).unwrap();
    let library = Library::new(Sources {
        root: place.at("data/skills"),
        folders: ["data", "data/skills", "data/team/../skills/custom"].map(|path| place.at(path)).into(),
        private: place.at("data/sandbox"),
        builtin: Vec::new,
        decode: |bytes| String::from_utf8(bytes.into()).ok(),
    });
    let place = Place(place.0, library);
    assert_eq!([place.listed(ANN), place.listed(BOB)], ["common own* team", "common team"]);
}

#[test]
fn a_users_skills_and_switches_are_bounded_and_so_is_the_search_for_skills() {
    let place = Place::new();
    for (name, depth) in [("deep", 6), ("deeper", 7)] {
        place.write(&format!("public/{}SKILL.md", format!("{name}/").repeat(depth)), manifest(name));
    }
    assert_eq!(place.listed(BOB), "deep shipped");

    (1..1000).for_each(|n| place.write(&format!("custom/ANN/s{n}/SKILL.md"), manifest(&format!("s{n}"))));
    place.1.save(ANN, "last", &manifest("last")).unwrap();
    let refusal = place.1.save(ANN, "more", &manifest("more")).unwrap_err();
    assert!(matches!(&refusal, Error::TooLarge(cause) if cause.contains("at most 1000 skills")), "{refusal}");

    place.1.choose(BOB, (0..10_000).map(|n| (format!("s{n}"), false)).collect()).unwrap();
    let refusal = place.1.choose(BOB, [("more".into(), false)].into()).unwrap_err();
    assert!(matches!(&refusal, Error::TooLarge(cause) if cause.contains("At most 10000 skills")), "{refusal}");

    (0..=20_000).for_each(|n| fs::create_dir(place.at(&format!("extra/{n}"))).unwrap());
    let errors: Vec<_> = place.skills(BOB).into_iter().filter_map(|skill| skill.error).collect();
    assert_eq!(errors, ["The search for skills stopped after 20000 folders."]);
}
