//! What a sandbox sees of the installed skills.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Duration;

use brocket_protocol::id::UserId;
use brocket_sandbox_manager::Settings;
use uuid::Uuid;

use crate::rig::{Rig, Thread, settings};

/// With a script, and closed to every other user of the host.
fn put(folder: &Path, name: &str, says: &str) {
    fs::create_dir_all(folder).unwrap();
    fs::write(folder.join("SKILL.md"), format!("---\nname: {name}\ndescription: Says.\n---\n")).unwrap();
    fs::write(folder.join("say"), format!("echo {says}\n")).unwrap();
    for path in [folder.join("say"), folder.to_owned()] {
        fs::set_permissions(path, Permissions::from_mode(0o700)).unwrap();
    }
}

/// The manager looks at the folders at most once a second.
async fn until(thread: &Thread, command: &str, expected: &str) {
    let seen = async {
        while thread.bash(command).await.text != expected {
            tokio::time::sleep(Duration::from_millis(100)).await
        }
    };
    tokio::time::timeout(Duration::from_secs(120), seen).await.expect(expected);
}

#[tokio::test]
async fn a_sandbox_can_run_the_public_skills_and_its_users_own_and_change_none() {
    let extra = tempfile::tempdir().unwrap();
    let rig = Rig::with(Settings { skill_folders: vec![extra.path().into()], ..settings() }).await;
    let (mut ann, mut bob, installed) = (rig.thread(), rig.thread(), rig.dir.path().join("skills"));
    [ann.user, bob.user] = [1, 2].map(|number| Some(UserId(Uuid::from_u128(number))));
    let own = installed.join(format!("custom/{}", ann.user.unwrap()));
    put(&installed.join("public/any-folder"), "one", "one");
    put(&extra.path().join("two"), "two", "two");
    put(&own.join("private"), "private", "private");

    let all = "cd /mnt/skills; public/one/say; public/two/say; custom/private/say; head -2 public/research/SKILL.md";
    assert_eq!(ann.sh(all).await, "one\ntwo\nprivate\n---\nname: research\n");
    for other in [&bob, &rig.thread()] {
        assert_eq!(
            other.sh("ls /mnt/skills/public/one; find /mnt/skills/custom").await,
            "SKILL.md\nsay\n/mnt/skills/custom\n"
        );
    }
    for attempt in ["touch public/new", "touch custom/new", "rm custom/private/say", "chmod 777 public/one/say"] {
        assert!(
            ann.bash(&format!("cd /mnt/skills; {attempt}")).await.text.contains("Read-only file system"),
            "{attempt}"
        );
    }

    ann.sh("touch /tmp/same-sandbox").await;
    put(&installed.join("public/any-folder"), "one", "changed");
    put(&own.join("later"), "later", "later");
    fs::remove_dir_all(own.join("private")).unwrap();
    let again = "cd /mnt/skills; public/one/say; ls custom /tmp/same-sandbox";
    until(&ann, again, "changed\n/tmp/same-sandbox\n\ncustom:\nlater\n").await;

    let (id, user, rig) = (ann.id.clone(), ann.user, rig.restart().await);
    let mut ann = rig.same(&id);
    ann.user = user;
    put(&own.join("later"), "later", "after a restart");
    assert_eq!(ann.sh("test -e /tmp/same-sandbox && /mnt/skills/custom/later/say").await, "after a restart\n");
}
