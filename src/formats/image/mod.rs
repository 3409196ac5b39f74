//! PNG and JPEG. An image is a uint8 tensor of shape [height, width, channels].

mod jpeg;
mod png;
mod resize;

pub use self::jpeg::decode_jpeg;
pub use self::png::{decode_png, encode_png};
pub use self::resize::{Resample, resize};

use crate::error::Result;
use crate::tensor::{DType, Tensor};
use crate::{bail, ensure};

fn dimensions(image: &Tensor) -> Result<[usize; 3]> {
    match *image.shape() {
        [height, width, channels] if image.dtype() == DType::U8 && !image.is_empty() => Ok([height, width, channels]),
        _ => bail!(Execution, "an image is uint8[height, width, channels] and not empty, not {}", image.tensor_type()),
    }
}

/// Refuses a header that claims more pixels than the format's best compression could fit in the file.
fn check_claim(height: usize, width: usize, file: &[u8], most_pixels_per_byte: u128) -> Result<()> {
    let (bytes, backed) = (file.len(), file.len() as u128 * most_pixels_per_byte);
    ensure!(
        height as u128 * width as u128 <= backed,
        Limit,
        "an image of {bytes} bytes claims {width}x{height} pixels"
    );
    Ok(())
}
