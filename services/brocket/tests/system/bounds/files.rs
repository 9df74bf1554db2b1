//! Uploads, downloads and the terminal.

use brocket_testkit::{Method, Step, answer, ask, within};
use futures_util::StreamExt;
use futures_util::future::join_all;
use reqwest::multipart::{Form, Part};
use serde_json::Value;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;

use super::{assert_refused, bytes, numbered, takes};
use crate::setup;

#[tokio::test]
async fn forms_paths_zips_and_a_terminals_messages_are_bounded() {
    let stack = setup().start().await;
    let api = stack.api();
    let thread = api.thread().await;
    takes(1024, (422, "longer than 1024 bytes"), async |n| api.upload(&thread, &bytes(n), "a").await).await;
    let with_fields = async |n: usize| {
        let form = numbered(n).fold(Form::new(), |form, name| form.text(name, "a"));
        let form = form.part("files", Part::text("a").file_name("a.txt"));
        answer(api.request(Method::POST, &format!("/api/threads/{thread}/uploads")).multipart(form)).await
    };
    takes(16, (422, "too many fields"), with_fields).await;
    let list = async |n: usize| {
        let path = format!("/api/threads/{thread}/folders?path={:/<n$}", "/mnt/user-data/uploads");
        api.call(Method::GET, &path, Value::Null).await
    };
    takes(4096, (400, "1 to 4096 bytes"), list).await;
    let program = api.request(Method::POST, "/api/programs").body(vec![0_u8; (64 << 20) + 1]);
    assert_refused(answer(program).await, (413, "at most 64 MiB"));

    let address = stack.gateway().url().replace("http://", "");
    let mut request = format!("ws://{address}/api/threads/{thread}/terminal").into_client_request().unwrap();
    request.headers_mut().insert("x-api-key", stack.token().parse().unwrap());
    let connection = TcpStream::connect(address).await.unwrap();
    let (mut socket, _) = tokio_tungstenite::client_async(request, connection).await.unwrap();
    // Only the head of a masked binary frame: content that the server leaves unread would reset the connection.
    let head = [[0x82_u8, 0xFF].as_slice(), &((1_u64 << 20) + 1).to_be_bytes(), &[0; 4]].concat();
    socket.get_mut().write_all(&head).await.unwrap();
    let mut seen = String::new();
    while !seen.contains("A message may have at most 1048576 bytes.") {
        let message = within("the refusal", socket.next()).await.unwrap_or_else(|| panic!("only {seen}")).unwrap();
        seen.push_str(&String::from_utf8_lossy(&message.into_data()));
    }
}

#[tokio::test]
async fn a_seventeenth_folder_download_at_once_is_refused() {
    let stack = setup().start().await;
    let api = stack.api();
    let thread = api.thread().await;
    // It takes no room, and no zip of it ends before the test does.
    api.wait(&thread, ask(&stack.model.script([Step::bash("truncate -s 100G hole")]))).await;
    let path = format!("/api/threads/{thread}/folders/zip?path=/mnt/user-data/workspace");
    let asked = join_all((0..17).map(|_| api.request(Method::GET, &path).send()));
    let replies = within("the downloads to begin", asked).await.into_iter().map(Result::unwrap);
    let (begun, mut refused): (Vec<_>, Vec<_>) = replies.partition(|reply| reply.status() == 200);
    assert_eq!(begun.len(), 16);
    let refused = refused.remove(0);
    assert_refused((refused.status().as_u16(), refused.json().await.unwrap()), (503, "too many folders"));
}
