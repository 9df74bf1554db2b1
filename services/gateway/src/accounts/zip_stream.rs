//! A zip that is sent while it is written, and waits for its reader.

use std::io::{self, Write};
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes};
use brocket_service::ApiError;
use futures_util::{StreamExt, stream};
use parking_lot::Mutex;
use tokio::sync::mpsc;
use zip::write::{SimpleFileOptions, StreamWriter};
use zip::{CompressionMethod, ZipWriter};

/// Packing this much does not hold up the thread's other tasks for long.
const PIECE_BYTES: usize = 64 << 10;
const LONGEST_STALL: Duration = Duration::from_mins(1);

/// What the writer has packed, and is yet to be sent.
#[derive(Clone, Default)]
struct Packed(Arc<Mutex<Vec<u8>>>);

impl Write for Packed {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub(super) struct ZipStream {
    zip: ZipWriter<StreamWriter<Packed>>,
    packed: Packed,
    /// `None` says that the zip is whole.
    pieces: mpsc::Sender<Option<Bytes>>,
}

impl ZipStream {
    /// Unless [`Self::finish`] is reached, the body ends with an error: a zip that stops short must not seem whole.
    pub fn open() -> (Self, Body) {
        let ((pieces, mut receiver), packed) = (mpsc::channel::<Option<Bytes>>(2), Packed::default());
        let cut = || Some(Err(io::Error::other("the zip could not be written to its end")));
        let body = stream::poll_fn(move |context| {
            receiver.poll_recv(context).map(|piece| piece.map_or_else(cut, |piece| piece.map(Ok)))
        });
        (Self { zip: ZipWriter::new_stream(packed.clone()), packed, pieces }, Body::from_stream(body))
    }

    pub fn begin(&mut self, name: &str) -> Result<(), ApiError> {
        let options = SimpleFileOptions::default().compression_method(CompressionMethod::Deflated);
        self.zip.start_file(name, options.compression_level(Some(1)).large_file(true)).map_err(ApiError::internal)
    }

    pub async fn write(&mut self, bytes: &[u8]) -> Result<(), ApiError> {
        for piece in bytes.chunks(PIECE_BYTES) {
            self.zip.write_all(piece).map_err(ApiError::internal)?;
            let ready = std::mem::take(&mut *self.packed.0.lock());
            if !ready.is_empty() {
                send(&self.pieces, Some(ready.into())).await?;
            }
        }
        Ok(())
    }

    pub async fn copy(&mut self, name: &str, body: Body) -> Result<(), ApiError> {
        self.begin(name)?;
        let mut chunks = body.into_data_stream();
        while let Some(chunk) = chunks.next().await {
            self.write(&chunk.map_err(ApiError::internal)?).await?;
        }
        Ok(())
    }

    pub async fn finish(self) -> Result<(), ApiError> {
        self.zip.finish().map_err(ApiError::internal)?;
        let rest = std::mem::take(&mut *self.packed.0.lock());
        send(&self.pieces, Some(rest.into())).await?;
        send(&self.pieces, None).await
    }
}

async fn send(pieces: &mpsc::Sender<Option<Bytes>>, piece: Option<Bytes>) -> Result<(), ApiError> {
    pieces.send_timeout(piece, LONGEST_STALL).await.map_err(|_| ApiError::bad_request("The download was given up."))
}
