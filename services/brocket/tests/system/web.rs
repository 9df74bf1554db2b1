//! `web_search` and `web_fetch` through a run. Every host that is named is a mock of the test's own.

use std::io::{self, Write};
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use axum::body::Body;
use axum::http::StatusCode;
use brocket_testkit::{Method, MockWeb, Stack, Step, ask, eventually};
use encoding_rs::{GBK, SHIFT_JIS, WINDOWS_1251};
use flate2::Compression;
use flate2::write::{GzEncoder, ZlibEncoder};
use futures_util::stream;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs::default_provider;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};

use crate::client::{each, with};
use crate::compact_on_request::compact;
use crate::errand::contents;
use crate::subagents::lead;
use crate::window::{SUMMARY, text_of};
use crate::{both_shapes, setup};

type Call = (&'static str, Value);

fn fetch(url: &str) -> Call {
    ("web_fetch", json!({"url": url}))
}

fn search(query: &str) -> Call {
    ("web_search", json!({"query": query}))
}

/// The results of calls that the model makes at once.
async fn results(stack: &Stack, thread: &str, calls: &[Call], extra: Value) -> Vec<String> {
    let step = calls.iter().fold(Step::new(), |step, (name, args)| step.call(name, args.clone()));
    let values = stack.api().wait(thread, with(ask(&stack.model.script([step, Step::say("Done.")])), extra)).await;
    let all = contents(&values, "tool");
    assert!(all.len() >= calls.len(), "{values}");
    all[all.len() - calls.len()..].iter().map(|text| text.to_string()).collect()
}

async fn expect(stack: &Stack, thread: &str, cases: Vec<(Call, &str)>) {
    let (calls, expected): (Vec<_>, Vec<_>) = cases.into_iter().unzip();
    for ((result, expected), call) in results(stack, thread, &calls, json!({})).await.iter().zip(expected).zip(&calls) {
        assert!(result.contains(expected), "{call:?} should give {expected:?}, not {result:.600}");
    }
}

async fn opened() -> (Stack, MockWeb, String) {
    let (stack, web) = (setup().start().await, MockWeb::start().await);
    web.open_to(&stack.api()).await;
    let thread = stack.api().thread().await;
    (stack, web, thread)
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn pdf(text: &str) -> String {
    let content = format!("BT /F1 12 Tf 72 700 Td ({text}) Tj ET");
    let objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        "<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents 4 0 R/Resources<</Font<</F1 5 0 R>>>>>>",
        &format!("<</Length {}>>\nstream\n{content}\nendstream", content.len()),
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    ];
    let (mut file, mut table) = ("%PDF-1.4\n".to_owned(), "xref\n0 6\n0000000000 65535 f \n".to_owned());
    for (object, number) in objects.iter().zip(1..) {
        table += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    format!("{file}{table}trailer\n<</Size 6/Root 1 0 R>>\nstartxref\n{}\n%%EOF\n", file.len())
}

#[tokio::test]
async fn a_search_and_a_fetch_give_sources_and_the_key_stays_in_the_gateway() {
    for shape in both_shapes() {
        let web = MockWeb::start().await;
        let shape = shape.env("TAVILY_API_KEY", MockWeb::KEY).env("BROCKET_SEARCH_URL", web.url("/tavily"));
        let stack = shape.env("BROCKET_LOG", "brocket=trace").start().await;
        let (api, prose) =
            (stack.api(), "<p>Wardens walked the forest, and counted what they saw there.</p>".repeat(12));
        api.call(Method::PUT, "/api/network", json!({"mode": "allowlist", "internal_hosts": [web.host()]})).await;
        let census = web.page("/census", "The census", "Deer counted", &format!("{prose}<a href='maps'>412 deer</a>"));
        let (diet, short) = (web.page("/diet", "Diet", "What deer eat", ""), web.redirect("/c", "census#top"));

        let (thread, calls) =
            (api.thread().await, [search("deer"), fetch(&short), ("bash", json!({"command": "env"}))]);
        let said = results(&stack, &thread, &calls, json!({})).await;
        assert_eq!(said[0], format!("1. [The census]({census})\n   Deer counted\n2. [Diet]({diet})\n   What deer eat"));
        assert!(said[1].starts_with(&format!("Title: The census\nURL: {census}\n\n")), "{}", said[1]);
        assert!(said[1].ends_with(&format!("[412 deer]({})", web.url("/maps"))), "{}", said[1]);
        assert!(!said[1].contains("Subscribe") && !said[1].contains("track()"), "{}", said[1]);

        let source = |url: &str, title: &str, read: bool| json!({"url": url, "title": title, "read": read});
        let sources = json!([
            source(&diet, "Diet", false),
            source(&short, "The census", true),
            source(&census, "The census", true)
        ]);
        let forged = json!({"input": {"messages": [stack.model.script([Step::say("Hi.")])], "sources": []}});
        let values = api.wait(&thread, with(ask(""), forged)).await;
        assert_eq!(values["sources"], sources);
        let logs: String = stack.processes().iter().map(|process| process.log()).collect();
        assert!(!format!("{values}{logs}{:?}", stack.model.requests()).contains(MockWeb::KEY));

        let tools = stack.model.requests()[0]["tools"].as_array().unwrap().clone();
        let web_tools = tools.iter().filter(|tool| tool["function"]["name"].as_str().unwrap().starts_with("web_"));
        let sizes: Vec<_> = web_tools.map(|tool| tool.to_string().len()).collect();
        assert!(sizes.len() == 2 && sizes[0] + sizes[1] < 950, "{sizes:?}");
    }
}

#[tokio::test]
async fn any_charset_compression_or_kind_of_text_reads_the_same() {
    let (stack, web, thread) = opened().await;
    let (japanese, russian, chinese) =
        ("鹿は森に住んでいます。", "Олень живёт в лесу и ест траву.", "这只鹿住在森林里。");
    let declared = format!("<html><head><meta charset=gbk></head><body><p>{chinese}</p>");
    let utf16: Vec<_> = "\u{feff}<p>café</p>".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let (json, code) = ("{\"a_b\": \"<b>*x*</b>\",\n \"n\": 1.0}", "<html>\n  <b>source_code</b>\n</html>");
    let packed = |coding: &'static str, bytes: Vec<u8>| {
        web.answer(&format!("/{coding}"), move || {
            ([("content-type", "text/plain"), ("content-encoding", coding)], bytes.clone())
        })
    };
    let mut deflated = ZlibEncoder::new(Vec::new(), Compression::fast());
    deflated.write_all(b"deflated text").unwrap();
    let cases = [
        (web.file("/jp", "text/html; charset=\"Shift_JIS\"", SHIFT_JIS.encode(&format!("<p>{japanese}")).0), japanese),
        (web.file("/ru", "text/plain", WINDOWS_1251.encode(russian).0), russian),
        (web.file("/cn", "text/html", GBK.encode(&declared).0), chinese),
        (web.file("/wide", "text/html; charset=iso-8859-1", utf16), "\n\ncafé"),
        (web.file("/api", "application/json", json), json),
        (web.file("/raw/index.html", "text/plain", code), code),
        (web.file("/paper", "application/octet-stream", pdf("Antlers grow back")), "Antlers grow back"),
        (packed("gzip", gzip(b"zipped text")), "zipped text"),
        (packed("deflate", deflated.finish().unwrap()), "deflated text"),
        (web.file("/caf%C3%A9%20au%20lait", "text/plain", "found").replace("%C3%A9%20", "é "), "found"),
    ];
    expect(&stack, &thread, cases.iter().map(|(url, expected)| (fetch(url), *expected)).collect()).await;
}

#[tokio::test]
async fn a_long_text_comes_in_pages_that_join_up_from_one_download() {
    let (stack, web, thread) = opened().await;
    let lines: String = (0..3000).map(|number| format!("line {number}\n")).collect();
    let text = format!("{lines}{}", "鹿".repeat(9000));
    let url = web.redirect("/start", &web.file("/long", "text/plain; charset=utf-8", text.clone()));
    let page = |number: u32| ("web_fetch", json!({"url": url, "page": number}));
    let mut pages = results(&stack, &thread, &[fetch(&url)], json!({})).await;
    pages.extend(results(&stack, &thread, &[page(2), page(3), page(4)], json!({})).await);
    assert_eq!(pages.pop().unwrap(), "There is no page 4: the last is 3.");
    assert!(pages[0].ends_with("\n\n[Page 1 of 3. For more, call again with page=2.]"));
    let bodies = pages.iter().map(|page| page.split("\n\n").nth(1).unwrap());
    assert_eq!(bodies.collect::<String>().replace('\n', ""), text.replace('\n', ""));
    assert_eq!(web.requests(), ["/start", "/long"]);

    let closed = results(&stack, &thread, &[page(2)], json!({"context": {"egress": {"mode": "none"}}})).await;
    assert!(closed[0].ends_with("the run's policy allows no connections."), "{closed:?}");
    expect(&stack, &stack.api().thread().await, vec![(page(3), "[Page 3 of 3.]")]).await;
    assert_eq!(web.requests().len(), 4);
}

#[tokio::test]
async fn a_pages_long_title_is_cut() {
    let (stack, web, thread) = opened().await;
    let prose = "<p>Wardens walked the forest, and counted what they saw there.</p>".repeat(12);
    let page = |length: usize| fetch(&web.page(&format!("/{length}"), &"é".repeat(length), "", &prose));
    let heading = format!("Title: {}\nURL: ", "é".repeat(200));
    expect(&stack, &thread, vec![(page(200), heading.as_str()), (page(201), heading.as_str())]).await;
}

#[tokio::test]
async fn what_cannot_be_read_says_why_and_is_no_source() {
    let (stack, web, thread) = opened().await;
    let bomb = gzip(&vec![b'a'; 1 << 20]).repeat(1000);
    let endless = || Body::from_stream(stream::repeat_with(|| Ok::<_, io::Error>(vec![b'a'; 1 << 20])));
    let cut = || Body::from_stream(stream::iter([Ok("begun"), Err(io::Error::other("gone"))]));
    let cases = [
        (web.url("/missing"), "404 Not Found"),
        (web.answer("/private", || StatusCode::FORBIDDEN), "needs a login"),
        (web.redirect("/loop", "/loop"), "more than 10 times"),
        (web.redirect("/away", "file:///mnt/user-data/none"), "Only an http or https URL"),
        (web.answer("/bomb", move || ([("content-encoding", "gzip")], bomb.clone())), "more than 20 MiB"),
        (web.answer("/broken", || ([("content-encoding", "gzip")], "not zipped")), "damaged"),
        (web.answer("/endless", endless), "more than 20 MiB"),
        (web.answer("/cut", cut), "connection"),
        (web.file("/photo", "image/png", *b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01"), "download it with curl"),
        (web.file("/app", "text/html", "<div id=app></div><script>start()</script>"), "runs scripts"),
        (format!("http://me:secret@{}/", web.host()), "a login"),
        ("/mnt/user-data/uploads/a.pdf".into(), "Only an http or https URL"),
        (web.url(&"/a".repeat(3000)), "up to 4096 bytes"),
    ];
    let mut cases: Vec<_> = cases.iter().map(|(url, expected)| (fetch(url), *expected)).collect();
    cases.extend([(search("unicorn"), "Nothing was found"), (search(" "), "1 to 400 characters")]);
    expect(&stack, &thread, cases).await;
    assert_eq!(stack.api().values(&thread).await["sources"], Value::Null);

    stack.api().call(Method::PUT, "/api/search", json!({"provider": "off"})).await;
    expect(&stack, &thread, vec![(search("deer"), "switched off")]).await;
    assert!(!stack.model.requests().last().unwrap()["tools"].to_string().contains("web_search"));
}

#[tokio::test]
async fn every_policy_applies_to_a_search_and_to_each_hop_of_a_fetch() {
    let ((stack, web, thread), closed) = (opened().await, MockWeb::start().await);
    let (api, of_thread) = (stack.api(), format!("/api/threads/{thread}/network"));
    let (page, hidden) = (web.page("/deer", "Deer", "", "<p>Shy.</p>"), closed.file("/", "text/plain", "hidden"));
    let (by_name, hop) = (hidden.replace("127.0.0.1", "localhost"), web.redirect("/hop", &hidden));
    api.call(Method::PUT, "/api/network", json!({"mode": "public", "internal_hosts": [web.host()]})).await;
    expect(&stack, &thread, [&by_name, &hidden, &hop].map(|url| (fetch(url), "its address is not public")).into())
        .await;

    // From here on a sandbox keeps the thread's refusals.
    let calls = [("bash", json!({"command": "echo hi"})), search("deer"), fetch(&page)];
    let refusals = |why: &str| {
        let refusal = format!("{} was refused: {why}.", web.host());
        vec!["hi\n".into(), format!("Nothing was searched. The search service at {refusal}"), refusal]
    };
    let narrow = json!({"context": {"egress": {"mode": "allowlist", "hosts": [closed.host()]}}});
    assert_eq!(results(&stack, &thread, &calls, narrow).await, refusals("the host is not on the run's allowlist"));
    api.call(Method::PUT, &of_thread, json!({"mode": "none"})).await;
    assert_eq!(
        results(&stack, &thread, &calls, json!({})).await,
        refusals("the thread's policy allows no connections")
    );
    assert_eq!((web.requests(), closed.requests()), (vec!["/hop".to_owned()], Vec::new()));
    assert_eq!(each(&api.get(&of_thread).await["refusals"], "count"), json!([2, 2, 2, 1]));

    api.call(Method::PUT, &of_thread, json!({"mode": "allowlist", "hosts": [web.host()]})).await;
    expect(&stack, &thread, vec![(search("deer"), &page), (fetch(&page), "Shy.")]).await;
}

#[tokio::test]
async fn a_page_can_still_be_cited_after_a_summary_that_leaves_it_out() {
    let (stack, web, thread) = opened().await;
    let url = web.page("/census", "The census", "", "<p>Wardens counted the deer.</p>");
    expect(&stack, &thread, vec![(fetch(&url), "Wardens")]).await;
    stack.api().wait(&thread, ask(&stack.model.script([Step::say("A long answer. ".repeat(200))]))).await;
    stack.model.aside(Step::say(SUMMARY));
    assert_eq!(compact(&stack, &thread, json!({})).await.1["compacted"], true);
    stack.api().wait(&thread, ask(&stack.model.script([]))).await;
    let sent = text_of(&stack.model.requests().pop().unwrap());
    assert!(sent.contains(&format!("were read:\n{url} \"The census\"")) && !sent.contains("Wardens"), "{sent}");
}

#[tokio::test]
async fn a_sub_agents_sources_reach_its_parent_and_the_links_that_it_made_up_do_not() {
    let (stack, web, thread) = opened().await;
    let (maps, made_up, noted) = (web.url("/maps"), web.url("/made-up"), web.url("/noted"));
    let census = web.page("/census", "The census", "Deer counted", &format!("<p>See <a href='{maps}'>maps</a>.</p>"));
    let (diet, notes) = (web.page("/diet", "Diet", "What deer eat", ""), "/mnt/user-data/workspace/notes.md");
    let prompt = stack.model.script([
        Step::tool("web_search", json!({"query": "deer"})).call("web_fetch", json!({"url": census})),
        Step::tool("write_file", json!({"path": notes, "content": format!("[Noted]({noted})\n")})),
        Step::tool("read_file", json!({"path": notes})),
        Step::say(format!("See [a]({census}), [b]({maps}), [c]({made_up}) and [d]({noted}).")),
    ]);
    let task = Step::tool("task", json!({"description": "Count", "prompt": prompt, "subagent_type": "researcher"}));
    let values = stack.api().wait(&thread, lead(&stack, [task, Step::say("Done.")], json!({}))).await;

    let child = stack.api().values(values["tasks"][0]["thread_id"].as_str().unwrap()).await;
    assert!(contents(&child, "tool")[3].contains(&noted), "{child}");
    assert_eq!(each(&values["sources"], "url"), json!([diet, census, maps]));
    assert_eq!(each(&values["sources"], "read"), json!([false, true, false]));
}

#[tokio::test]
async fn a_run_can_be_stopped_while_a_site_stalls() {
    let (stack, web, thread) = opened().await;
    let url = web.answer("/slow", || Body::from_stream(stream::pending::<io::Result<String>>()));
    let run =
        stack.api().begin(&thread, ask(&stack.model.script([Step::tool("web_fetch", json!({"url": url}))]))).await;
    eventually("the request", async || (!web.requests().is_empty()).then_some(())).await;
    stack.api().post(&format!("/api/langgraph{run}/cancel?wait=1"), Value::Null).await;
    assert_eq!(stack.api().get(&format!("/api/langgraph{run}")).await["status"], "interrupted");
    assert!(!stack.api().values(&thread).await.to_string().contains("30 seconds"));
}

/// TLS for `site.test` and for its own address, in front of `web`. It also plays a proxy that leads there, and
/// keeps what it was asked as one.
async fn secure_front(keys: &Path, web: &MockWeb) -> (String, Arc<Mutex<Vec<String>>>) {
    let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=site.test -keyout key \
                   -out certificate -addext subjectAltName=IP:127.0.0.1,DNS:site.test -addext basicConstraints=CA:FALSE";
    let made = Command::new("openssl").args(request.split(' ')).current_dir(keys).output().unwrap();
    assert!(made.status.success(), "{made:?}");
    let certificate = CertificateDer::from_pem_file(keys.join("certificate")).unwrap();
    let key = PrivateKeyDer::from_pem_file(keys.join("key")).unwrap();
    let builder = ServerConfig::builder_with_provider(default_provider().into()).with_safe_default_protocol_versions();
    let config = builder.unwrap().with_no_client_auth().with_single_cert(vec![certificate], key).unwrap();
    let (tls, listener) = (TlsAcceptor::from(Arc::new(config)), TcpListener::bind("127.0.0.1:0").await.unwrap());
    let (address, heads) = (listener.local_addr().unwrap().to_string(), Arc::<Mutex<Vec<_>>>::default());
    let (log, behind) = (heads.clone(), web.host().to_owned());
    let serve = async move |mut client: TcpStream| {
        let (mut first, mut head, mut site) = ([0], String::new(), TcpStream::connect(&behind).await?);
        client.peek(&mut first).await?;
        while first[0].is_ascii_uppercase() && !head.ends_with("\r\n\r\n") {
            head.push(client.read_u8().await?.into());
        }
        log.lock().extend((!head.is_empty()).then(|| head.clone()));
        if head.starts_with("GET") {
            site.write_all(head.as_bytes()).await?;
            return tokio::io::copy_bidirectional(&mut client, &mut site).await;
        }
        if head.starts_with("CONNECT") {
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
        }
        tokio::io::copy_bidirectional(&mut tls.accept(client).await?, &mut site).await
    };
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            let serve = serve.clone();
            tokio::spawn(async move { serve(client).await });
        }
    });
    (address, heads)
}

#[tokio::test]
async fn https_is_verified_and_outside_hosts_go_through_the_upstream_proxy() {
    let (web, keys) = (MockWeb::start().await, tempfile::tempdir().unwrap());
    let (front, heads) = secure_front(keys.path(), &web).await;
    web.file("/note", "text/plain", "arrived");
    let egress =
        json!({"internal_hosts": [front], "upstream": format!("http://me:pw@{front}"), "upstream_resolves": true});
    let shape = setup().config(format!("sandbox: {}", json!({"egress": egress}))).env("BROCKET_EGRESS", "public");
    let stack = shape.env("SSL_CERT_FILE", keys.path().join("certificate").to_str().unwrap()).start().await;
    let cases = vec![
        (fetch(&format!("https://{front}/note")), "arrived"),
        (fetch("site.test/note"), "URL: https://site.test/note\n\narrived"),
        (fetch("http://site.test/note"), "arrived"),
        (fetch("https://other.test/note"), "certificate not valid for name"),
    ];
    expect(&stack, &stack.api().thread().await, cases).await;
    let mut heads = heads.lock().clone();
    heads.sort();
    assert!(heads.iter().all(|head| head.contains("Basic bWU6cHc=")), "{heads:?}");
    let asked: Vec<_> = heads.iter().map(|head| head.split(" HTTP/").next().unwrap()).collect();
    assert_eq!(asked, ["CONNECT other.test:443", "CONNECT site.test:443", "GET http://site.test/note"]);
}
