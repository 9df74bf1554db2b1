//! Whole jobs done with the public skills. The model and the web are scripted; the sandbox has the real packages.
//! `make test-docker` runs them again in containers.

use std::env;
use std::io::{self, Cursor};
use std::path::Path;

use brocket_testkit::{Api, Method, MockWeb, Setup, Stack, Step, ask};
use serde_json::{Value, json};

use crate::errand::contents;
use crate::setup;

const SALES: &[u8] = include_bytes!("../../../../skills/tests/samples/sales.xlsx");
const OUTLINE: &str = include_str!("../../../../skills/tests/samples/outline.md");
/// Every figure in the report comes from the workbook.
const ANALYSE: &str = r##"python3 - <<'END'
import sys
sys.path[:0] = [f"/mnt/skills/public/{name}/scripts" for name in ("data-analysis", "data-visualization")]
import charts
from tidy import load, save

shops = load("/mnt/user-data/uploads/sales.xlsx", sheet="Sales")
regions = shops.groupby("Region")[["Revenue 2023", "Revenue 2024"]].sum()
before, after = regions.sum()
save("/mnt/user-data/outputs/clean.xlsx", {"Shops": shops, "Regions": regions})
charts.save(charts.bar(regions), "/mnt/user-data/outputs/revenue.png", title="The north grew most",
            subtitle="Revenue by region, EUR", source="Source: sales.xlsx")
rows = "\n".join(f"| {it.Shop} | {it.Region} | {it[5]:,} | {it.Margin:.0%} |" for it in shops.itertuples())
open("report.md", "w", encoding="utf-8").write(f"""# Sales grew {after / before - 1:.1%} in 2024
*For the board of Harbour Coffee*

## Summary
Revenue reached **EUR {after:,.0f}**, up from EUR {before:,.0f}. Most of the gain came from the north.

![Revenue by region](/mnt/user-data/outputs/revenue.png)

## One shop is the largest by far
| Shop | Region | Revenue (EUR) | Margin |
| --- | --- | --- | --- |
{rows}

## Method and limits
- The workbook's own totals were left out of the sums, and agree with them.
- Station opened in April 2024, so it has no figure for 2023.
""")
END"##;

fn on_docker() -> bool {
    env::var("BROCKET_TEST_SANDBOX").is_ok_and(|backend| backend == "docker")
}

/// A thread whose sandbox has the packages of `brocket setup`.
struct Job {
    stack: Stack,
    api: Api,
    thread: String,
}

impl Job {
    async fn start(setup: Setup) -> Self {
        let setup = if on_docker() {
            let engine = env::var("BROCKET_TEST_DOCKER_HOST").expect("BROCKET_TEST_DOCKER_HOST must name an engine");
            setup
                .config("sandbox: {warm: 0, idle_seconds: 20, grace_seconds: 120}")
                .env("BROCKET_SANDBOX", "docker")
                .env("DOCKER_HOST", engine)
                .env("BROCKET_SANDBOX_IMAGE", env::var("BROCKET_TEST_SANDBOX_IMAGE").unwrap_or_default())
        } else {
            let cache = env!("CARGO_TARGET_TMPDIR");
            assert!(Path::new(cache).join("brocket/python/environment").is_dir(), "Run `make sandbox-python` first.");
            setup.env("XDG_CACHE_HOME", cache)
        };
        let stack = setup.start().await;
        let api = stack.api();
        Self { thread: api.thread().await, api, stack }
    }

    /// Returns the thread's values.
    async fn run(&self, request: &str, steps: impl IntoIterator<Item = Step>) -> Value {
        let prompt = format!("{request} {}", self.stack.model.script(steps));
        let values = self.api.wait(&self.thread, ask(&prompt)).await;
        for result in values["messages"].as_array().unwrap().iter().filter(|message| message["type"] == "tool") {
            let text = result["content"].as_str().unwrap();
            assert!(result["status"] != "error" && !text.contains("[Exit code"), "{text}");
        }
        values
    }

    async fn output(&self, name: &str) -> Vec<u8> {
        let file = self.api.file(&self.thread, &format!("outputs/{name}")).await;
        file.unwrap_or_else(|| panic!("There is no {name}."))
    }

    /// What a reader that shares no code with the writer finds in a document, on one line.
    async fn words(&self, name: &str) -> String {
        let (status, upload) = self.api.upload(&self.thread, name, self.output(name).await).await;
        assert_eq!(status, 200, "{upload}");
        let twin = upload["files"][0]["markdown_virtual_path"].as_str().unwrap_or_else(|| panic!("{upload}"));
        let text = self.api.text(&self.thread, twin.trim_start_matches("/mnt/user-data/")).await;
        text.replace(['\\', '*'], "").split_whitespace().collect::<Vec<_>>().join(" ")
    }

    /// The parts of a zip whose names start with `prefix`.
    async fn parts(&self, name: &str, prefix: &str) -> Vec<String> {
        let mut archive = zip::ZipArchive::new(Cursor::new(self.output(name).await)).unwrap();
        let places = 0..archive.len();
        let read = |at| {
            let part = archive.by_index(at).unwrap();
            let is_wanted = part.enclosed_name().unwrap().to_str().unwrap().starts_with(prefix);
            is_wanted.then(|| io::read_to_string(part).unwrap())
        };
        places.filter_map(read).collect()
    }

    /// Deleting the thread removes its container. `BROCKET_TEST_KEEP` names a folder that gets its outputs first.
    async fn finish(self) {
        if let Some(folder) = env::var_os("BROCKET_TEST_KEEP") {
            for name in artifacts(&self.api.values(&self.thread).await) {
                std::fs::write(Path::new(&folder).join(name), self.output(name).await).unwrap();
            }
        }
        let (status, body) = self.api.call(Method::DELETE, &format!("/api/threads/{}", self.thread), Value::Null).await;
        assert!(status == 200 || status == 204, "{body}");
    }
}

fn activate(skill: &str) -> Step {
    Step::tool("activate_skill", json!({"name": skill}))
}

/// Runs a skill's script, but only if the model has been told of it.
fn script(skill: &str, name: &str, arguments: &str) -> Step {
    let command = format!("python3 /mnt/skills/public/{skill}/scripts/{name}");
    let (told, untold) = (Step::bash(format!("{command} {arguments}")), Step::bash("echo Nothing names it; false"));
    Step::from_request(move |request| if request.to_string().contains(&command) { &told } else { &untold }.clone())
}

fn write(path: &str, content: &str) -> Step {
    Step::tool("write_file", json!({"path": format!("/mnt/user-data/workspace/{path}"), "content": content}))
}

fn artifacts(values: &Value) -> Vec<&str> {
    let paths = values["artifacts"].as_array().unwrap().iter().map(|path| path.as_str().unwrap());
    let mut names: Vec<_> = paths.map(|path| path.trim_start_matches("/mnt/user-data/outputs/")).collect();
    names.sort_unstable();
    names
}

#[track_caller]
fn assert_has(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(text.contains(phrase), "{phrase:?} is not in {text}");
    }
}

#[tokio::test]
async fn a_messy_workbook_becomes_a_chart_and_a_report() {
    let job = Job::start(setup()).await;
    job.api.upload(&job.thread, "sales.xlsx", SALES).await;
    let steps = [
        activate("data-analysis"),
        script("data-analysis", "profile_data.py", "/mnt/user-data/uploads/sales.xlsx"),
        Step::bash(ANALYSE),
        activate("report-generation"),
        script("report-generation", "make_report.py", "report.md /mnt/user-data/outputs/sales-2024"),
    ];

    let values = job.run("How did sales go?", steps).await;

    assert_has(contents(&values, "tool")[1], &["Sales: 6 rows, 7 columns", "sum 891,000", "15 ('Grand total')"]);
    assert_eq!(artifacts(&values), ["clean.xlsx", "revenue.png", "sales-2024.docx", "sales-2024.pdf"]);
    for name in ["sales-2024.docx", "sales-2024.pdf"] {
        let figures = ["Sales grew 14.2% in 2024", "EUR 891,000, up from EUR 780,000", "248,500", "121,500"];
        let words = job.words(name).await;
        assert_has(&words, &figures);
        assert_has(
            &words.replace("&lt;", "<").replace("&gt;", ">"),
            &["Café Müller", "=Riverside <b>", "Total Coffee"],
        );
    }
    assert!(job.output("revenue.png").await.starts_with(b"\x89PNG"));
    assert_has(&job.parts("sales-2024.docx", "word/document.xml").await[0], &["<pic:pic", "<w:tblHeader/>"]);
    assert_has(&String::from_utf8_lossy(&job.output("sales-2024.pdf").await), &["/Subtype /Image"]);
    let sheets = job.parts("clean.xlsx", "xl/worksheets/sheet").await;
    assert_has(&sheets[1], &["<v>412000</v>", "<v>275000</v>", "<v>204000</v>"]);
    assert!(!sheets[0].contains("<f>"), "{}", sheets[0]);
    job.finish().await;
}

/// The report that the pages which were fetched support: each one's first paragraph, with a link to it.
fn report_from(request: &Value) -> String {
    let mut report = "# Heat pumps in old houses\n*A short review*\n\n## They work, at a price\n".to_owned();
    for message in request["messages"].as_array().unwrap().iter().filter(|message| message["role"] == "tool") {
        let page = message["content"].as_str().unwrap();
        let field = |name| page.lines().find_map(|line| line.strip_prefix(name));
        if let (Some(title), Some(url)) = (field("Title: "), field("URL: ")) {
            let claim = page.lines().find_map(|line| line.strip_suffix('.')).unwrap_or_default();
            report += &format!("{claim} ([{title}]({url})).\n\n");
        }
    }
    report
}

/// Fetches each address that the search gave.
fn read_results(request: &Value) -> Step {
    let results = request["messages"].as_array().unwrap().iter().rfind(|message| message["role"] == "tool").unwrap();
    let links = results["content"].as_str().unwrap().lines().filter_map(|line| line.split_once("]("));
    links.fold(Step::new(), |step, (_, url)| step.call("web_fetch", json!({"url": url.trim_end_matches(')')})))
}

#[tokio::test]
async fn a_search_of_the_web_becomes_a_cited_report() {
    let job = Job::start(if on_docker() { setup() } else { setup().services(1) }).await;
    let web = MockWeb::start().await;
    let claims = [
        "In 742 homes built before 1945, heat pumps gave 2.8 units of heat for each unit of electricity",
        "An installation in Köln or Αθήνα cost about EUR 14,200 in 2024, or a third less after grants",
    ];
    let urls = [
        web.page("/trial", "Field trial", "Heat pumps measured in homes", &format!("<p>{}.</p>", claims[0])),
        web.page("/costs", "Cost survey", "What heat pumps cost", &format!("<p>{}.</p>", claims[1])),
    ];
    web.page("/bread", "Sourdough", "Baking", "<p>Flour and water.</p>");
    web.open_to(&job.api).await;
    let steps = [
        Step::tool("web_search", json!({"query": "heat pumps"})),
        Step::from_request(read_results),
        activate("report-generation"),
        Step::from_request(|request| write("report.md", &report_from(request))),
        script("report-generation", "make_report.py", "report.md /mnt/user-data/outputs/heat-pumps"),
    ];

    let values = job.run("/research Do heat pumps work in old houses?", steps).await;

    assert_has(&job.stack.model.requests()[0].to_string(), &["Split the question"]);
    let read = values["sources"].as_array().unwrap().iter().filter(|source| source["read"] == true);
    assert_eq!(read.map(|source| source["url"].as_str().unwrap()).collect::<Vec<_>>(), urls);
    assert_eq!(artifacts(&values), ["heat-pumps.docx", "heat-pumps.pdf"]);
    for name in ["heat-pumps.docx", "heat-pumps.pdf"] {
        let words = job.words(name).await;
        let (body, sources) = words.split_once("Sources").unwrap_or_else(|| panic!("{words}"));
        assert_has(body, &claims);
        assert_has(sources, &["Field trial", &urls[0], "Cost survey", &urls[1]]);
    }
    let (links, pdf) = (job.parts("heat-pumps.docx", "word/_rels/document").await, job.output("heat-pumps.pdf").await);
    for url in &urls {
        assert_has(&links[0], &[&format!("Target=\"{url}\"")]);
        assert_has(&String::from_utf8_lossy(&pdf), &[&format!("/URI ({url})")]);
    }
    job.finish().await;
}

#[tokio::test]
async fn an_outline_becomes_a_deck() {
    let job = Job::start(setup()).await;
    job.api.upload(&job.thread, "outline.md", OUTLINE).await;
    let steps = [
        script("ppt-creation", "make_deck.py", "../uploads/outline.md /mnt/user-data/outputs/review.pptx"),
        Step::tool("present_files", json!({"filepaths": ["/mnt/user-data/outputs/review.pptx"]})),
    ];

    let values = job.run("/ppt-creation Make slides of this.", steps).await;

    assert_eq!(contents(&values, "tool")[0], "Wrote /mnt/user-data/outputs/review.pptx: 8 slides\n");
    assert_eq!(artifacts(&values), ["review.pptx"]);
    let words = job.words("review.pptx").await;
    let titles: Vec<_> =
        OUTLINE.lines().filter_map(|line| line.strip_prefix("# ").or(line.strip_prefix("## "))).collect();
    assert_has(&words, &titles);
    assert_has(&words, &["Both paid their way by June", "| Cold brew | 25,400 | 114,450 | +34% |"]);
    let slides = job.parts("review.pptx", "ppt/slides/slide").await;
    assert_eq!(slides.iter().filter(|slide| slide.contains("itle\"/>")).count(), 8, "{slides:?}");
    let charts = job.parts("review.pptx", "ppt/charts/chart").await.concat();
    assert_has(&charts, &["<c:barChart>", "<c:v>412.0</c:v>", "<c:lineChart>", "<c:v>0.65</c:v>"]);
    assert_has(&job.parts("review.pptx", "ppt/notesSlides/notes").await[0], &["Pause for questions."]);
    job.finish().await;
}

#[tokio::test]
async fn a_site_is_scraped_through_the_proxy_and_code_is_surveyed_and_a_new_skill_installs() {
    let job = Job::start(setup()).await;
    let web = MockWeb::start().await;
    let page = |row, rest| format!("<table><tr><th>Bean<th>Price<tr>{row}</table>{rest}");
    let shop = web.file("/shop", "text/html", page("<td>Caturra<td>9.50", "<a rel=next href=more>Next</a>"));
    web.file("/more", "text/html", page("<td>=1+1<td>-2", ""));
    web.open_to(&job.api).await;
    // The mock is on the loopback, which programs otherwise reach without the proxy.
    let scrape = format!(
        "NO_PROXY= no_proxy= python3 /mnt/skills/public/web-scraping/scripts/scrape.py table {shop} \
         --next 'a[rel=next]' --pause 0 --out ../outputs/beans.csv"
    );
    let steps = [
        Step::bash(scrape),
        activate("code-analysis"),
        script("code-analysis", "survey.py", "/mnt/skills/public/web-scraping"),
        activate("skill-creator"),
        write("bean-prices/SKILL.md", "---\nname: bean-prices\ndescription: List the price of beans.\n---\nAsk.\n"),
        script("skill-creator", "pack_skill.py", "bean-prices /mnt/user-data/outputs"),
    ];

    let values = job.run("Get the prices, and keep the way of doing it.", steps).await;

    assert_eq!(job.output("beans.csv").await, "\u{feff}Bean,Price\r\nCaturra,9.50\r\n'=1+1,-2\r\n".as_bytes());
    assert_has(contents(&values, "tool")[2], &["- Python: ", "## Likely entry points\n- scripts/scrape.py\n"]);
    let install = json!({"thread_id": job.thread, "path": "/mnt/user-data/outputs/bean-prices.skill"});
    assert_eq!(job.api.post("/api/skills/install", install).await["skill_name"], "bean-prices");
    assert_eq!(job.api.get("/api/skills/bean-prices").await["description"], "List the price of beans.");
    job.finish().await;
}
