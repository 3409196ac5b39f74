//! The allow-list of what a pickle may name: what `torch.load(weights_only=True)` accepts.

use crate::error::Result;
use crate::tensor::DType;
use crate::{bail, ensure};

const FUNCTIONS: [&str; 19] = [
    "_codecs.encode",
    "collections.Counter",
    "collections.OrderedDict",
    "torch.Size",
    "torch._tensor._rebuild_from_type_v2",
    "torch._utils._rebuild_device_tensor_from_cpu_tensor",
    "torch._utils._rebuild_meta_tensor_no_storage",
    "torch._utils._rebuild_parameter",
    "torch._utils._rebuild_parameter_with_state",
    "torch._utils._rebuild_qtensor",
    "torch._utils._rebuild_sparse_tensor",
    "torch._utils._rebuild_tensor",
    "torch._utils._rebuild_tensor_v2",
    "torch._utils._rebuild_tensor_v3",
    "torch.device",
    "torch.nn.parameter.Parameter",
    "torch.serialization._get_layout",
    "torch.storage.TypedStorage",
    "torch.storage.UntypedStorage",
];
const BUILTINS: [&str; 5] = ["bytearray", "bytes", "complex", "frozenset", "set"];
/// How the names of dtypes and of quantization schemes start.
const SETTINGS: [&str; 10] =
    ["bcomplex", "bits", "complex", "float", "int", "per_channel_", "per_tensor_", "qint", "quint", "uint"];

/// How elements are stored. bfloat16 is read as uint16.
#[derive(Clone, Copy, PartialEq)]
pub struct Stored {
    pub dtype: DType,
    pub is_bfloat16: bool,
}

pub fn check(name: &str) -> Result<()> {
    let is_setting = |own: &str| !own.contains('.') && SETTINGS.iter().any(|start| own.starts_with(start));
    let is_allowed = FUNCTIONS.contains(&name)
        || builtin(name).is_some_and(|own| BUILTINS.contains(&own))
        || is_tensor_class(name)
        || torch_name(name).is_some_and(|own| own.ends_with("Storage") || is_setting(own))
        || stored(name).is_ok();
    ensure!(
        is_allowed,
        Format,
        "it names {name:?}, but only tensors and plain data are read; save a model's state_dict()"
    );
    Ok(())
}

/// Protocol 2 uses Python 2's name for the module.
pub fn builtin(name: &str) -> Option<&str> {
    name.strip_prefix("builtins.").or_else(|| name.strip_prefix("__builtin__."))
}

/// `torch.Tensor`, or one such as `torch.cuda.FloatTensor`.
pub fn is_tensor_class(name: &str) -> bool {
    torch_name(name).is_some_and(|own| own.ends_with("Tensor"))
}

/// The last part of a name that lies directly in `torch`, or in one of its modules for a device or a layout.
fn torch_name(name: &str) -> Option<&str> {
    let (module, own) = name.rsplit_once('.')?;
    ["torch", "torch.cuda", "torch.sparse", "torch.cuda.sparse"].contains(&module).then_some(own)
}

/// From a class of storage, or a dtype.
pub fn stored(name: &str) -> Result<Stored> {
    let own = torch_name(name).unwrap_or_default();
    let is_bfloat16 = matches!(own, "BFloat16Storage" | "bfloat16");
    let dtype = match own {
        _ if is_bfloat16 => DType::U16,
        "BoolStorage" | "bool" => DType::Bool,
        "ByteStorage" | "QUInt8Storage" => DType::U8,
        "CharStorage" | "QInt8Storage" => DType::I8,
        "ShortStorage" => DType::I16,
        "IntStorage" | "QInt32Storage" => DType::I32,
        "LongStorage" => DType::I64,
        "HalfStorage" => DType::F16,
        "FloatStorage" => DType::F32,
        "DoubleStorage" => DType::F64,
        _ => match DType::ALL.into_iter().find(|&dtype| dtype != DType::Text && dtype.name() == own) {
            Some(dtype) => dtype,
            None => bail!(UnsupportedType, "the type {name:.40} is not supported"),
        },
    };
    Ok(Stored { dtype, is_bfloat16 })
}

/// The bytes that a class of storage counts as one element, even if its type cannot be read.
pub fn storage_width(class: &str) -> usize {
    match torch_name(class) {
        Some("ComplexFloatStorage") => 8,
        Some("ComplexDoubleStorage") => 16,
        _ => stored(class).map_or(1, |stored| stored.dtype.width()),
    }
}
