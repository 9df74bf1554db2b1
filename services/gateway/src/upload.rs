//! Streams the files of one multipart request to the sandbox manager. It keeps all of them or none.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::extract::Request;
use axum::http::{Method, StatusCode, header};
use brocket_protocol::files::StoredFile;
use brocket_protocol::gateway::UploadLimits;
use brocket_service::ApiError;
use futures_util::{StreamExt, stream};
use multer::{Field, Multipart};
use tokio::sync::mpsc;

use crate::limits::storage::{self, Room, in_words};
use crate::owned_thread::{OwnedThread, encode};
use crate::state::App;

/// The room for boundaries, part headers and fields that are not files.
const ENVELOPE_BYTES: usize = 2 << 20;
const MOST_OTHER_FIELDS: usize = 16;
const LONGEST_NAME: usize = 1024;
const LONGEST_SILENCE: Duration = Duration::from_secs(60);
const HOW: &str = "Send multipart/form-data with each file in a field named `files`.";

/// Each stored file, with the name that it was sent under.
pub(crate) type Received = Vec<(String, StoredFile)>;

pub(crate) async fn receive(app: &App, thread: &OwnedThread, request: Request) -> Result<Received, ApiError> {
    let mut received = Received::new();
    let outcome = async {
        let form = Form::open(request, app.upload_limits)?;
        Form { room: Room::of(app, thread.owner).await?, ..form }.store_all(app, thread, &mut received).await?;
        // Other uploads may have counted on the same room.
        storage::check(app, thread.owner, 0).await?;
        // The thread may have been deleted in the meantime, and nothing would remove these files then.
        thread.confirm(app).await
    };
    let Err(refusal) = outcome.await else { return Ok(received) };
    for (_, file) in received {
        if let Err(error) = delete(app, thread, &file.filename).await {
            tracing::warn!(%error, "a file of a refused upload was left behind");
        }
    }
    Err(refusal)
}

/// The name and content of a form's only file, for the knowledge base.
pub(crate) async fn receive_one(app: &App, request: Request, most_bytes: u64) -> Result<(String, Bytes), ApiError> {
    let too_large = || ApiError::too_large(format!("A document may have {} at most.", in_words(most_bytes)));
    if request.body().size_hint().lower() > most_bytes + ENVELOPE_BYTES as u64 {
        return Err(too_large());
    }
    let mut form = Form::open(request, app.upload_limits)?;
    let (name, mut field) = form.next_file().await?.ok_or_else(no_file)?;
    let mut content = Vec::new();
    while let Some(chunk) = patiently(field.chunk()).await? {
        form.held.store(0, Relaxed);
        if (content.len() + chunk.len()) as u64 > most_bytes {
            return Err(too_large());
        }
        content.extend_from_slice(&chunk);
    }
    // The parser gives no further field while this one is held.
    drop(field);
    if form.next_file().await?.is_some() {
        return Err(ApiError::unprocessable("The form has several files. Send each document in a request of its own."));
    }
    Ok((name, content.into()))
}

pub(crate) async fn delete(app: &App, thread: &OwnedThread, name: &str) -> Result<(), ApiError> {
    if matches!(name, "." | "..") || name.contains(['/', '\0']) || name.len() > LONGEST_NAME {
        return Err(ApiError::bad_request("That is not the name of an upload. `uploads/list` has their names."));
    }
    let path = thread.at_manager(&format!("/uploads/{}", encode(name)));
    Ok(app.sandboxes.call(Method::DELETE, &path, None::<&()>).await?)
}

struct Form {
    parts: Multipart<'static>,
    limits: UploadLimits,
    total: u64,
    /// How many fields were not files.
    others: usize,
    room: Option<Room>,
    /// Bytes taken from the request since some last came out as a file's content.
    held: Arc<AtomicUsize>,
}

impl Form {
    fn open(request: Request, limits: UploadLimits) -> Result<Self, ApiError> {
        let media = request.headers().get(header::CONTENT_TYPE).and_then(|media| media.to_str().ok());
        let boundary = multer::parse_boundary(media.unwrap_or_default())
            .map_err(|_| ApiError::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, HOW))?;
        if request.body().size_hint().lower() > limits.max_total_size.saturating_add(ENVELOPE_BYTES as u64) {
            return Err(too_much(limits));
        }
        let held = Arc::new(AtomicUsize::new(0));
        // The parser buffers all that is ready, and part headers of any length, and it misses a first
        // boundary that arrives together with the end. So it is given one thing at a time, and cut
        // off once it holds too much.
        let chunks =
            stream::unfold((request.into_body().into_data_stream(), held.clone()), async |(mut body, held)| {
                let next = body.next().await;
                tokio::task::yield_now().await;
                let chunk = next?.and_then(|chunk| match held.fetch_add(chunk.len(), Relaxed) {
                    ..=ENVELOPE_BYTES => Ok(chunk),
                    _ => Err(axum::Error::new("too much of it is outside any file")),
                });
                Some((chunk, (body, held)))
            });
        Ok(Self { parts: Multipart::new(chunks, boundary), limits, total: 0, others: 0, room: None, held })
    }

    async fn next_file(&mut self) -> Result<Option<(String, Field<'static>)>, ApiError> {
        while let Some(field) = patiently(self.parts.next_field()).await? {
            // A form with no file chosen sends a part with an empty name.
            let Some(name) = field.file_name().filter(|name| !name.is_empty()).map(sent_name) else {
                self.others += 1;
                if self.others > MOST_OTHER_FIELDS {
                    return Err(ApiError::unprocessable(format!(
                        "The form has too many fields: more than {MOST_OTHER_FIELDS} that are no files. {HOW}"
                    )));
                }
                continue;
            };
            if field.name() != Some("files") {
                return Err(ApiError::unprocessable(format!("A file is in another field. {HOW}")));
            }
            if name.len() > LONGEST_NAME {
                return Err(ApiError::unprocessable(format!("A file's name is longer than {LONGEST_NAME} bytes.")));
            }
            return Ok(Some((name, field)));
        }
        Ok(None)
    }

    async fn store_all(mut self, app: &App, thread: &OwnedThread, received: &mut Received) -> Result<(), ApiError> {
        while let Some((name, field)) = self.next_file().await? {
            if received.len() == self.limits.max_files {
                let most = self.limits.max_files;
                return Err(ApiError::too_large(format!(
                    "One upload may hold {most} files. Send the rest in another."
                )));
            }
            let (sender, receiver) = mpsc::channel(2);
            let (read, stored) = tokio::join!(self.pump(&name, field, sender), store(app, thread, &name, receiver));
            received.push((name, read.and(stored)?));
        }
        if received.is_empty() { Err(no_file()) } else { Ok(()) }
    }

    /// Sends the content, then `None` to say that it is whole.
    async fn pump(
        &mut self,
        name: &str,
        mut field: Field<'static>,
        to: mpsc::Sender<Option<Bytes>>,
    ) -> Result<(), ApiError> {
        let mut size = 0;
        loop {
            let chunk = patiently(field.chunk()).await?;
            self.held.store(0, Relaxed);
            let length = chunk.as_ref().map_or(0, Bytes::len) as u64;
            (size, self.total) = (size + length, self.total + length);
            if size > self.limits.max_file_size {
                let limit = in_words(self.limits.max_file_size);
                return Err(ApiError::too_large(format!(
                    "\"{name}\" is larger than the limit of {limit} for one file (`uploads.max_file_size`)."
                )));
            }
            if self.total > self.limits.max_total_size {
                return Err(too_much(self.limits));
            }
            self.room.map_or(Ok(()), |room| room.fits(self.total))?;
            let last = chunk.is_none();
            // When the manager stops reading, its own answer says why.
            if to.send(chunk).await.is_err() || last {
                return Ok(());
            }
        }
    }
}

async fn store(
    app: &App,
    thread: &OwnedThread,
    name: &str,
    content: mpsc::Receiver<Option<Bytes>>,
) -> Result<StoredFile, ApiError> {
    // A body that ends in an error makes the manager discard the file.
    let body = stream::unfold(content, async |mut content| match content.recv().await {
        Some(chunk) => Some((Ok(chunk?), content)),
        None => Some((Err(std::io::Error::other("the upload was refused")), content)),
    });
    let request = Request::post(thread.at_manager(&format!("/uploads?name={}", encode(name))))
        .body(Body::from_stream(body.fuse()))
        .map_err(ApiError::internal)?;
    Ok(app.sandboxes.read(app.sandboxes.expect_success(request).await?.into_body()).await?)
}

/// Undoes the three escapes that browsers and curl apply to a file's name.
fn sent_name(name: &str) -> String {
    name.replace("%22", "\"").replace("%0D", "\r").replace("%0A", "\n")
}

async fn patiently<T>(read: impl Future<Output = multer::Result<T>>) -> Result<T, ApiError> {
    match tokio::time::timeout(LONGEST_SILENCE, read).await {
        Ok(Ok(read)) => Ok(read),
        Ok(Err(multer::Error::StreamReadFailed(cause))) => {
            Err(ApiError::bad_request(format!("The upload cannot be read: {cause}.")))
        }
        Ok(Err(cause)) => Err(ApiError::bad_request(format!("The upload cannot be read: {cause}. {HOW}"))),
        Err(_) => Err(ApiError::new(StatusCode::REQUEST_TIMEOUT, "The upload stalled for a minute. Send it again.")),
    }
}

fn no_file() -> ApiError {
    ApiError::unprocessable(format!("There is no file. {HOW}"))
}

fn too_much(limits: UploadLimits) -> ApiError {
    let (total, each) = (in_words(limits.max_total_size), in_words(limits.max_file_size));
    ApiError::too_large(format!(
        "The upload is larger than the limit of {total} in all (`uploads.max_total_size`); one file may have {each}."
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_form_reads_the_same_however_it_is_cut_into_chunks() {
        let form = "preamble\r\n--b\r\ncontent-disposition: form-data; name=\"note\"\r\n\r\nskipped\r\n\
                    --b\r\ncontent-disposition: form-data; name=\"files\"; filename=\"a\"\r\n\r\n1\r\n--\r\n--b--\r\n";
        for size in 1..=form.len() {
            let chunks = form.as_bytes().chunks(size).map(Ok::<_, std::io::Error>);
            let request = Request::post("/").header(header::CONTENT_TYPE, "multipart/form-data; boundary=b");
            let request = request.body(Body::from_stream(stream::iter(chunks))).unwrap();
            let mut parts = Form::open(request, UploadLimits::default()).unwrap().parts;
            drop(patiently(parts.next_field()).await.unwrap());
            let file = patiently(parts.next_field()).await.unwrap().unwrap();
            assert_eq!(file.text().await.unwrap(), "1\r\n--", "chunks of {size}");
            assert!(patiently(parts.next_field()).await.unwrap().is_none());
        }
    }
}
