//! Turns an image file into one that every provider takes: upright, of a modest size, and PNG or JPEG.

use std::io::Cursor;

use base64::prelude::{BASE64_STANDARD, Engine};
use brocket_protocol::journal::Event;
use brocket_protocol::message::Content;
use image::codecs::jpeg::JpegEncoder;
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, Limits, Rgb, RgbImage};
use serde_json::{Value, json};
use tokio::sync::{Semaphore, SemaphorePermit};

/// Providers scale a larger one down to about this anyway.
const LONGEST_SIDE: u32 = 1568;
const MAX_BYTES: usize = 700 << 10;
/// Room for a photograph of 60 megapixels.
const MAX_DECODED_BYTES: u64 = 200 << 20;

pub(crate) const DAMAGED: &str = "The file is damaged.";

pub(crate) struct Picture {
    pub media_type: &'static str,
    pub bytes: Vec<u8>,
    /// Of the original, upright.
    pub size: (u32, u32),
}

impl Picture {
    /// Shows it to the model, as the picture at this path.
    pub(crate) fn event(&self, path: &str) -> Event {
        let url = format!("data:{};base64,{}", self.media_type, BASE64_STANDARD.encode(&self.bytes));
        let pixels = u64::from(self.size.0) * u64::from(self.size.1);
        let content = Content::Blocks(vec![
            json!({"type": "text", "text": format!("<image>{}</image>", Value::from(path))}),
            json!({"type": "image_url", "image_url": {"url": url}, "pixels": pixels}),
        ]);
        Event::Picture(content.into())
    }
}

/// One picture is decoded at a time, which bounds the memory.
pub(crate) async fn take_turn() -> SemaphorePermit<'static> {
    static TURNS: Semaphore = Semaphore::const_new(1);
    TURNS.acquire().await.expect("it is never closed")
}

/// The kind is told by the content, whatever the name says. The error is addressed to the model.
pub(crate) fn prepare(file: Vec<u8>) -> Result<Picture, String> {
    convert(&file).map_err(|cause| match cause {
        ImageError::Unsupported(_) => "It is no PNG, JPEG, GIF, WebP or BMP. Convert it to one of these first.".into(),
        ImageError::Limits(_) => "It has too many pixels. Scale it down first.".into(),
        other => format!("{DAMAGED} {:.200}", other.to_string()),
    })
}

fn convert(file: &[u8]) -> Result<Picture, ImageError> {
    let mut reader = ImageReader::new(Cursor::new(file)).with_guessed_format()?;
    let (format, mut limits) = (reader.format(), Limits::default());
    limits.max_alloc = Some(MAX_DECODED_BYTES);
    reader.limits(limits.clone());
    let mut decoder = reader.into_decoder()?;
    limits.reserve(decoder.total_bytes())?;
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    let mut image = DynamicImage::from_decoder(decoder)?;
    let (width, height) = (image.width(), image.height());
    if width.max(height) > LONGEST_SIDE {
        image = image.thumbnail(LONGEST_SIDE, LONGEST_SIDE);
    }
    let wide = image.width();
    image.apply_orientation(orientation);
    let size = if image.width() == wide { (width, height) } else { (height, width) };
    // Always encoded anew: that also leaves out where a photograph was taken.
    let (image, mut bytes) = (on_white(&image), Vec::new());
    if format != Some(ImageFormat::Jpeg) {
        image.write_to(&mut Cursor::new(&mut bytes), ImageFormat::Png)?;
        if bytes.len() <= MAX_BYTES {
            return Ok(Picture { media_type: "image/png", bytes, size });
        }
    }
    for quality in [85, 60, 30] {
        bytes.clear();
        image.write_with_encoder(JpegEncoder::new_with_quality(&mut bytes, quality))?;
        if bytes.len() <= MAX_BYTES {
            break;
        }
    }
    Ok(Picture { media_type: "image/jpeg", bytes, size })
}

/// Some providers show what is transparent as black, on which a chart's labels vanish.
fn on_white(image: &DynamicImage) -> RgbImage {
    let image = image.to_rgba8();
    RgbImage::from_fn(image.width(), image.height(), |x, y| {
        let [red, green, blue, alpha] = image.get_pixel(x, y).0.map(u16::from);
        Rgb([red, green, blue].map(|value| ((value * alpha + 255 * (255 - alpha)) / 255) as u8))
    })
}

#[cfg(test)]
mod tests {
    use image::{ImageEncoder, Rgba, RgbaImage};

    use super::*;

    fn saved(image: impl Into<DynamicImage>, format: ImageFormat) -> Vec<u8> {
        let mut bytes = Cursor::new(Vec::new());
        image.into().write_to(&mut bytes, format).unwrap();
        bytes.into_inner()
    }

    fn shown(file: Vec<u8>) -> (&'static str, (u32, u32), RgbImage) {
        let picture = prepare(file).unwrap();
        (picture.media_type, picture.size, image::load_from_memory(&picture.bytes).unwrap().into_rgb8())
    }

    #[test]
    fn every_kind_becomes_a_png_on_white() {
        let image = RgbaImage::from_fn(2, 1, |x, _| if x == 0 { Rgba([255, 0, 0, 255]) } else { Rgba([0; 4]) });
        for format in [ImageFormat::Png, ImageFormat::Gif, ImageFormat::WebP, ImageFormat::Bmp] {
            let (kind, size, seen) = shown(saved(image.clone(), format));
            assert_eq!(
                (kind, size, seen.into_raw()),
                ("image/png", (2, 1), vec![255, 0, 0, 255, 255, 255]),
                "{format:?}"
            );
        }
    }

    #[test]
    fn a_photograph_is_turned_upright_and_scaled_down() {
        let mut file = Vec::new();
        let mut encoder = JpegEncoder::new(&mut file);
        let turn_right = b"MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0";
        encoder.set_exif_metadata(turn_right.to_vec()).unwrap();
        RgbImage::new(3136, 16).write_with_encoder(encoder).unwrap();
        let (kind, size, seen) = shown(file);
        assert_eq!((kind, size, seen.dimensions()), ("image/jpeg", (16, 3136), (8, 1568)));
    }

    #[test]
    fn a_picture_too_large_as_a_png_becomes_a_jpeg() {
        let noise = |height: u32| {
            let mut state = 1_u64;
            let pixel = |_, _| {
                state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
                let [red, green, blue, ..] = state.to_be_bytes();
                Rgb([red, green, blue])
            };
            saved(RgbImage::from_fn(500, height, pixel), ImageFormat::Png)
        };
        let heights: Vec<u32> = (256..512).collect();
        let too_high = heights[heights.partition_point(|height| noise(*height).len() <= 700 << 10)];
        for (height, kind) in [(too_high - 1, "image/png"), (too_high, "image/jpeg")] {
            let picture = prepare(noise(height)).unwrap();
            assert_eq!((picture.media_type, picture.bytes.len() <= 700 << 10), (kind, true));
        }
    }

    #[test]
    fn a_file_that_is_no_whole_picture_of_a_sane_size_is_refused_with_the_cause() {
        let png = saved(RgbImage::from_fn(64, 64, |x, y| Rgb([x as u8, y as u8, (x * y) as u8])), ImageFormat::Png);
        let mut huge = saved(RgbImage::new(1, 1), ImageFormat::Bmp);
        huge[18..26].copy_from_slice(&[60_000_u32.to_le_bytes(); 2].concat());
        for (file, cause) in [
            (b"<svg/>".to_vec(), "is no PNG"),
            (vec![], "is no PNG"),
            (png[..png.len() / 2].to_vec(), "damaged"),
            (huge, "too many pixels"),
        ] {
            let said = prepare(file).err().unwrap();
            assert!(said.contains(cause), "{said}");
        }
    }
}
