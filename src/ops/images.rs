//! PNG and JPEG.

use super::lowering::{Call, sizes};
use super::{Family, Role};
use crate::error::Result;
use crate::formats::image::{self, Resample, Wanted};
use crate::ir::Value;
use crate::tensor::{DType, Tensor, Text};
use crate::{bail, ensure};

pub const OPS: Family = (
    Role::Pure,
    &[
        ("decode_png", |call| decode(call, image::decode_png)),
        ("decode_jpg", |call| decode(call, image::decode_jpeg)),
        ("decode_image", |call| decode(call, image::decode)),
        ("encode_png", encode_png),
    ],
);

fn resized(call: &Call, picture: Tensor) -> Result<Tensor> {
    let Some(size) = call.options.ints("new_shape")? else { return Ok(picture) };
    let [height, width, ..] = sizes(&size)?[..] else {
        bail!(Value, "new_shape must be [height, width], not {size:?}")
    };
    let method = match call.options.text("resample_method") {
        None | Some("bilinear") => Resample::Bilinear,
        Some("nearest_neighbor") => Resample::Nearest,
        Some(other) => bail!(Value, "resample_method must be :bilinear or :nearest_neighbor, not {other}"),
    };
    image::resize(&picture, height, width, method)
}

fn decode(call: &mut Call, decoder: fn(&[u8], Wanted) -> Result<Tensor>) -> Result<Value> {
    call.only_when_running()?;
    let file = call.tensor(0)?;
    ensure!(file.dtype() == DType::Text && file.len() == 1, Execution, "an image must be one string");
    ensure!(call.options.int("ratio")?.is_none_or(|ratio| ratio == 1), Value, "ratio must be 1");
    let channels = if call.options.get("channels").is_some() { call.options.count("channels")? } else { 0 };
    let dtype = call.options.dtype("data_type")?.map_or(DType::U8, |dtype| call.numerics().storage(dtype));
    let picture =
        resized(call, decoder(&file.slice::<Text>()[0].bytes, Wanted { channels, deep: dtype == DType::U16 })?)?;
    Ok(call.constant(picture.cast(dtype)?).into())
}

fn encode_png(call: &mut Call) -> Result<Value> {
    call.only_when_running()?;
    let picture = call.tensor(0)?;
    // TensorStream declares every image literal as uint16, so only the values can tell whether 16 bits are meant.
    let is_uint16 = call.options.dtype("sample_type")?.unwrap_or(picture.dtype()) == DType::U16;
    let picture = picture.cast_checked(if is_uint16 && !picture.fits(DType::U8) { DType::U16 } else { DType::U8 })?;
    ensure!(
        matches!(picture.shape(), [_, _, 1 | 3 | 4]),
        Execution,
        "an image must have shape [height, width, 1, 3 or 4]"
    );
    let file = Text { bytes: image::encode_png(&resized(call, picture)?)?.into(), encoding: Text::BINARY };
    Ok(call.constant(Tensor::scalar(file)?).into())
}
