//! A thread's files through the gateway.

use std::io::Write;
use std::net::TcpStream;

use brocket_testkit::{Api, Method, Step, answer, ask, eventually};
use serde_json::{Value, json};

use crate::{both_shapes, setup};

const FORM: &str = "multipart/form-data; boundary=edge";
const END: &str = "--edge--\r\n";

fn part(name: &str, content: &str) -> String {
    format!("--edge\r\ncontent-disposition: form-data; name=\"files\"; filename=\"{name}\"\r\n\r\n{content}\r\n")
}

async fn send_form(api: &Api, thread: &str, form: String) -> (u16, Value) {
    answer(api.request(Method::POST, &format!("/api/threads/{thread}/uploads")).header("content-type", FORM).body(form))
        .await
}

async fn uploads(api: &Api, thread: &str) -> Vec<String> {
    let list = api.get(&format!("/api/threads/{thread}/uploads/list")).await;
    list["files"].as_array().unwrap().iter().map(|file| file["filename"].as_str().unwrap().into()).collect()
}

#[tokio::test]
async fn files_of_any_name_come_back_by_their_urls_and_are_deleted_one_at_a_time() {
    for shape in both_shapes() {
        let stack = shape.start().await;
        let api = stack.api();
        let thread = api.thread().await;
        let names = ["a.pdf", "a.pdf", "list", "报告 #1 100%+?.csv", "../../up.txt", "%2e%2e", ".."];
        let form: String = names.iter().enumerate().map(|(number, name)| part(name, &"x".repeat(number))).collect();
        let (status, result) = send_form(&api, &thread, form + END).await;
        assert_eq!(status, 200, "{result}");
        for (number, file) in result["files"].as_array().unwrap().iter().enumerate() {
            assert_eq!((&file["original_filename"], &file["size"]), (&json!(names[number]), &json!(number)));
            let url = file["artifact_url"].as_str().unwrap();
            assert_eq!(api.get(url).await, "x".repeat(number), "{url}");
            let name = url.strip_prefix(&format!("/api/threads/{thread}/artifacts/mnt/user-data/uploads/")).unwrap();
            let delete = api.call(Method::DELETE, &format!("/api/threads/{thread}/uploads/{name}"), Value::Null).await;
            assert_eq!((delete.0, uploads(&api, &thread).await.len()), (200, names.len() - number - 1), "{name}");
        }
    }
}

#[tokio::test]
async fn a_refused_upload_keeps_none_of_its_files() {
    for shape in both_shapes() {
        let stack = shape.config("uploads: {max_files: 3, max_file_size: 10, max_total_size: 15}").start().await;
        let api = stack.api();
        let thread = api.thread().await;
        api.upload(&thread, "good.txt", "earlier").await;
        let good = part("good.txt", "123456");
        let cases = [
            (part("big", "12345678901") + END, 413, "\"big\" is larger than the limit of 10 bytes"),
            (part("more", "1234567890") + END, 413, "15 bytes in all"),
            (part("a", "").repeat(3) + END, 413, "may hold 3 files"),
            (part("cut", "123"), 400, "cannot be read"),
            (part("a", "").replace("\"files\"", "\"file\"") + END, 422, "named `files`"),
            (part(&"n".repeat(2000), "") + END, 422, "name is longer"),
        ];
        for (rest, expected, cause) in cases {
            let (status, body) = send_form(&api, &thread, good.clone() + &rest).await;
            assert!(status == expected && body["detail"].as_str().unwrap().contains(cause), "{status} {body}");
            assert_eq!(uploads(&api, &thread).await, ["good.txt"], "{cause}");
        }
        assert_eq!(send_form(&api, &thread, END.into()).await.0, 422);
        assert_eq!(api.call(Method::POST, &format!("/api/threads/{thread}/uploads"), json!({})).await.0, 415);
        assert_eq!(api.text(&thread, "uploads/good.txt").await, "earlier");
    }
}

#[tokio::test]
async fn an_upload_whose_client_hangs_up_keeps_nothing_and_endless_headers_are_cut_off() {
    for shape in both_shapes() {
        let stack = shape.start().await;
        let api = stack.api();
        let thread = api.thread().await;
        let mut socket = TcpStream::connect(stack.gateway().url().trim_start_matches("http://")).unwrap();
        let head = format!("POST /api/threads/{thread}/uploads HTTP/1.1\r\nhost: here\r\ncontent-length: 9999");
        let body = part("whole", "1") + &part("half", "2");
        write!(socket, "{head}\r\nx-api-key: {}\r\ncontent-type: {FORM}\r\n\r\n{body}", stack.token()).unwrap();
        eventually("the first file", || async { (uploads(&api, &thread).await == ["whole"]).then_some(()) }).await;
        drop(socket);
        eventually("no file", || async { uploads(&api, &thread).await.is_empty().then_some(()) }).await;

        let (status, body) = send_form(&api, &thread, format!("--edge\r\nx: {}", "y".repeat(4 << 20))).await;
        assert!(status == 400 && body["detail"].as_str().unwrap().contains("outside any file"), "{status} {body}");
        let large: Vec<u8> = (0..9_000_000u32).map(|number| (number % 251) as u8).collect();
        assert_eq!(api.upload(&thread, "large", large.clone()).await.0, 200);
        assert!(api.file(&thread, "uploads/large").await == Some(large));
    }
}

#[tokio::test]
async fn an_artifact_is_served_in_ranges_and_a_page_never_as_the_app() {
    for shape in both_shapes() {
        let stack = shape.start().await;
        let api = stack.api();
        let thread = api.thread().await;
        api.upload(&thread, "a.html", "<b>0123456789").await;
        let root = format!("/api/threads/{thread}/artifacts/mnt/user-data");
        let get = async |query: &str, name: &str, value: &str| {
            api.request(Method::GET, &format!("{root}/uploads/a.html{query}")).header(name, value).send().await.unwrap()
        };
        let part = get("", "range", "bytes=3-5").await;
        let headers = part.headers().clone();
        let header = |name: &str| headers[name].to_str().unwrap();
        assert_eq!((part.status().as_u16(), header("content-range")), (206, "bytes 3-5/13"));
        assert_eq!(part.text().await.unwrap(), "012");
        assert_eq!(header("content-disposition"), "attachment; filename=\"a.html\"; filename*=UTF-8''a.html");
        assert!(
            header("content-security-policy").starts_with("sandbox;") && header("x-content-type-options") == "nosniff"
        );
        assert_eq!(get("", "if-none-match", header("etag")).await.status(), 304);
        let past = get("", "range", "bytes=13-").await;
        assert_eq!((past.status().as_u16(), past.headers()["content-range"].to_str().unwrap()), (416, "bytes */13"));
        let preview = get("?preview=true", "accept", "*/*").await;
        assert!(preview.headers()["content-disposition"].as_bytes().starts_with(b"inline"));
        assert!(preview.headers()["content-security-policy"].as_bytes().starts_with(b"sandbox allow-scripts;"));
        let head = api.request(Method::HEAD, &format!("{root}/uploads/a.html")).send().await.unwrap();
        assert_eq!(head.headers()["content-length"], "13");
        for path in ["uploads/..%2F..%2F..%2Fetc%2Fhosts", "uploads/a%00", "elsewhere/a.html"] {
            assert_eq!(api.call(Method::GET, &format!("{root}/{path}"), Value::Null).await.0, 400, "{path}");
        }
    }
}

#[tokio::test]
async fn an_earlier_turn_can_be_read_compared_and_branched_from_and_outlives_the_original() {
    for shape in both_shapes() {
        let stack = shape.start().await;
        let api = stack.api();
        let thread = api.thread().await;
        let turn = |word| ask(&stack.model.script([Step::bash(format!("echo {word} > ../outputs/a.txt"))]));
        let first = api.wait(&thread, turn("one")).await;
        let second = api.wait(&thread, turn("two")).await;
        let (before, after) = (first["snapshot"].as_str().unwrap(), second["snapshot"].as_str().unwrap());
        assert_eq!(api.text(&thread, &format!("outputs/a.txt?snapshot={before}")).await, "one\n");
        let changes = api.get(&format!("/api/threads/{thread}/changes?before={before}&after={after}")).await;
        assert!(changes["files"][0]["diff"].as_str().unwrap().contains("-one\n+two"), "{changes}");

        let from = json!({"message_id": first["messages"].as_array().unwrap().last().unwrap()["id"]});
        let branch = api.post(&format!("/api/threads/{thread}/branches"), from).await;
        assert_eq!(api.call(Method::DELETE, &format!("/api/threads/{thread}"), Value::Null).await.1["success"], true);
        assert_eq!(api.file(&thread, "outputs/a.txt").await, None);
        assert_eq!(api.text(branch["thread_id"].as_str().unwrap(), "outputs/a.txt").await, "one\n");
    }
}

#[tokio::test]
async fn someone_elses_thread_is_a_404_on_every_route_even_for_the_admin() {
    let stack = setup().start().await;
    let api = stack.api();
    let thread = api.thread().await;
    api.upload(&thread, "filename", "theirs").await;
    stack.stop().await;
    // There is no way to make a second account yet, so the thread is given away in the database.
    let give_away = "import sqlite3, sys, uuid\n\
                     with sqlite3.connect(sys.argv[1]) as db: db.execute('UPDATE threads SET owner_id = ?', [str(uuid.uuid4())])";
    let python =
        std::process::Command::new("python3").args(["-c", give_away]).arg(stack.data_dir().join("brocket.db")).status();
    assert!(python.unwrap().success());
    stack.start().await;
    let (document, mut refused) = (api.get("/api/openapi.json").await, 0);
    for (path, item) in
        document["paths"].as_object().unwrap().iter().filter(|(path, _)| path.starts_with("/api/threads/"))
    {
        let path = path
            .replace("{thread_id}", &thread)
            .replace("{path}", "mnt/user-data/uploads/filename")
            .replace(['{', '}'], "");
        for method in item.as_object().unwrap().keys() {
            let found = api.call(method.to_uppercase().parse().unwrap(), &path, Value::Null).await;
            assert_eq!(found, (404, json!({"detail": format!("There is no thread {thread}.")})), "{method} {path}");
            refused += 1;
        }
    }
    assert!(refused >= 8);
}
