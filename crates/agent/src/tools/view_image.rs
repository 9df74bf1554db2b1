use brocket_protocol::sandbox::WORKSPACE;
use serde::Deserialize;
use serde_json::{Value, json};

use super::present_files::{absolute, is_downloadable};
use super::{Answer, Call, Reach, Tool};
use crate::host::Halt;
use crate::{Run, picture};

const MAX_FILE_BYTES: usize = 32 << 20;

#[derive(Deserialize)]
pub(super) struct ViewImage {
    image_path: String,
}

impl Tool for ViewImage {
    const NAME: &str = "view_image";
    const DESCRIPTION: &str =
        "Lets you see a PNG, JPEG, GIF, WebP or BMP file, such as an upload or a chart that you made.";
    const REQUIRED: &[&str] = &["image_path"];
    const REACH: Reach = Reach::Reads;

    fn properties() -> Value {
        json!({"image_path": {"type": "string"}})
    }

    fn is_offered(run: &Run) -> bool {
        run.settings().is_ok_and(|settings| settings.model.supports_vision)
    }

    /// Not every protocol lets a result hold a picture, so it follows as a message of its own.
    async fn run(self, run: &Run, _: &Call) -> Result<Answer, Halt> {
        let path = absolute(&self.image_path);
        if !run.settings()?.model.supports_vision {
            return Ok(Answer::error("This model cannot see pictures. Examine the file with a program instead."));
        }
        if !is_downloadable(&path) {
            return Ok(Answer::error(format!("{path} cannot be viewed where it is. Copy it into {WORKSPACE} first.")));
        }
        // Taken before the file is read, since that is where the memory goes.
        let _turn = run.options.cancel.run_until_cancelled(picture::take_turn()).await.ok_or(Halt::Cancelled)?;
        let prepared = match run.options.sandbox.read(&path, MAX_FILE_BYTES).await? {
            Ok(bytes) => tokio::task::spawn_blocking(move || picture::prepare(bytes))
                .await
                .unwrap_or_else(|_| Err(picture::DAMAGED.into())),
            Err(cause) => Err(cause),
        };
        let picture = match prepared {
            Ok(picture) => picture,
            Err(cause) => return Ok(Answer::error(format!("{path} cannot be viewed. {cause}"))),
        };
        let text = format!("{path} has {} by {} pixels. It follows.", picture.size.0, picture.size.1);
        Ok(Answer {
            events: vec![picture.event(&path)],
            artifact: Some(json!({"path": path})),
            ..Answer::success(text)
        })
    }
}
