//! `install_python` with the real pip, and a folder of stand-in wheels for the package index.

use std::process::Command;

use brocket_sandbox_manager::{Health, InstallError, Settings, doctor, install_python};

use crate::hosts::{must_pass, this_program};
use crate::packages::{MAKE_WHEELS, pip_installs};
use crate::rig::{DataDir, Rig, settings};

/// With the module after a colon, where it has another name.
const PACKAGES: &str = "pandas numpy scipy matplotlib seaborn requests beautifulsoup4:bs4 lxml openpyxl \
                        python-pptx:pptx nbconvert python-docx:docx reportlab markdown-it-py:markdown_it xlrd \
                        pyyaml:yaml charset-normalizer:charset_normalizer";
/// Packs the running pip as a wheel again, since a sandbox needs a real one.
const COPY_PIP: &str = r#"
import importlib.metadata, zipfile
pip = importlib.metadata.distribution("pip")
with zipfile.ZipFile(f"pip-{pip.version}-py3-none-any.whl", "w") as wheel:
    for file in pip.files:
        if file.parts[0] != ".." and file.suffix != ".pyc" and file.locate().exists():
            wheel.writestr(str(file), file.read_binary())
"#;

#[test]
fn setup_works_against_a_local_index() {
    let index = DataDir::new();
    let mut server = Command::new(this_program());
    must_pass(server.env("PIP_NO_INDEX", "1").env("PIP_FIND_LINKS", index.path()), &["python::setup_fails_cleanly"]);
}

#[tokio::test]
#[ignore = "run by the test with a local index"]
async fn setup_fails_cleanly_then_installs_once_and_reaches_a_running_server() {
    let home = DataDir::new();
    // The one on the path may lie outside the system's folders, which is the harder case.
    let settings =
        Settings { python_dir: Some(home.path().join("python")), python: Some("python3".into()), ..settings() };
    let rig = Rig::with(settings.clone()).await;
    assert_eq!(rig.thread().sh("ls /opt | grep -c python || true").await, "0\n");
    let failure = install_python(&settings, |_| {}).await.unwrap_err().to_string();
    assert!(failure.starts_with("Downloading the packages failed") && failure.contains("pandas"), "{failure}");

    for arguments in [[MAKE_WHEELS, "1"].into_iter().chain(PACKAGES.split_whitespace()).collect(), vec![COPY_PIP]] {
        let index = std::env::var("PIP_FIND_LINKS").unwrap();
        assert!(Command::new("python3").arg("-c").args(arguments).current_dir(index).status().unwrap().success());
    }
    let mut lines = Vec::new();
    assert!(install_python(&settings, |line| lines.push(line.to_owned())).await.unwrap().fresh);
    assert!(lines.iter().any(|line| line.starts_with("Installing collected packages")), "{lines:?}");
    assert!(!install_python(&settings, |line| panic!("nothing to report, but: {line}")).await.unwrap().fresh);

    let script = "import pandas, sqlite3, sys; print(pandas.origin, sys.prefix)";
    assert_eq!(rig.thread().sh(&format!("python -c '{script}'")).await, "stand-in 1 /opt/python\n");
    assert_eq!(rig.thread().sh("run-nbconvert").await, "stand-in 1\n");
    pip_installs(&rig.thread(), "pandas").await;
    assert_eq!(doctor(&settings, rig.dir.path()).await[1].health, Health::Ok);
}

#[tokio::test]
async fn setup_without_an_interpreter_says_how_to_get_one() {
    let home = DataDir::new();
    let settings = Settings { python_dir: Some(home.path().into()), python: Some("/nonexistent".into()), ..settings() };
    assert!(matches!(install_python(&settings, |_| {}).await, Err(InstallError::NoInterpreter)));
}
