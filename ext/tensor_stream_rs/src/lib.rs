//! The Ruby binding: values in and out, errors and the GVL. It does no maths.

#![deny(unsafe_code)]

mod attributes;
mod background;
#[allow(unsafe_code)]
mod c_api;
mod callbacks;
mod convert;
mod data;
mod errors;
mod family;
mod files;
mod flonum;
mod folding;
mod graph_class;
mod inbox;
mod last_feeds;
mod protobuf;
mod ranks;
mod request;
mod run;
mod settings_class;
mod stoppable;
mod system;
mod tensor_class;
mod trees;
mod variable_class;
mod yaml;

use magnus::{Error, Ruby, prelude::*};

#[magnus::init]
fn init(ruby: &Ruby) -> Result<(), Error> {
    errors::silence_panics();
    tensor_stream_core::prepare_for_forks();
    let native = ruby.define_module("TensorStreamRs")?.define_module("Native")?;
    system::define(native)?;
    files::define(native)?;
    yaml::define(native)?;
    protobuf::define(native)?;
    folding::define(native)?;
    trees::define(native)?;
    ranks::define(native)?;
    last_feeds::define(ruby, native)?;
    settings_class::define(ruby, native)?;
    variable_class::define(ruby, native)?;
    graph_class::define(ruby, native)?;
    tensor_class::define(ruby, ruby.define_module("TensorStreamRs")?, native)?;
    Ok(())
}
