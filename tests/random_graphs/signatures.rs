//! What each op takes. The letters are explained in `arguments.rs`, and the options in `options.rs`.

/// Ops, their inputs and their options.
const SIGNATURES: &[(&str, &str, &str)] = &[
    ("where select", "b~~", ""),
    ("where", "b", ""),
    ("logical_and logical_or logical_not", "bB", ""),
    ("add_n no_op flow_group shape_n broadcast_transform", "x~~", ""),
    ("identity print", "xx", ""),
    ("assert_equal", "x!", ""),
    ("cast", "x", "declared"),
    ("gelu", "x", "approximate"),
    ("bias_add", "xl", "data_format"),
    ("shape rank size", "x", "out_type"),
    ("zeros_like ones_like", "x", "data_type"),
    ("reshape", "xr", ""),
    ("squeeze", "x", "axis"),
    ("expand_dims", "xa", ""),
    ("broadcast_to", "cs", ""),
    ("broadcast_to", "xS", ""),
    ("broadcast_gradient_args", "ss", ""),
    ("zeros ones", "s", "declared"),
    ("fill", "sc", "declared"),
    ("fill zeros random_uniform", "_c", "declared shape stream seed_words"),
    ("eye", "nn", "declared"),
    ("range", "nnn", "dtype bounded"),
    ("range", "ccc", "dtype"),
    ("one_hot", "incc", "axis"),
    ("case_grad", "nbxx", ""),
    ("random_uniform", "s", "declared minval maxval stream seed_words per_run"),
    ("glorot_uniform", "s", "declared stream seed_words per_run"),
    ("random_standard_normal truncated_normal", "s", "declared mean stddev stream seed_words per_run"),
    ("multinomial", "2n", "output_type stream seed_words"),
    ("sum prod mean reduce_max reduce_min reduce_any reduce_all", "xA", "keepdims"),
    ("index_reduce", "xA", "keepdims kind"),
    ("argmax arg_max argmin arg_min", "xA", "dimension output_type"),
    ("cumsum cumprod", "x", "axis exclusive reverse"),
    ("argsort", "x", "axis descending"),
    ("top_k", "xn", ""),
    ("softmax log_softmax softmax_grad", "x=", "axis"),
    ("sparse_softmax_cross_entropy_with_logits", "xL", ""),
    ("layer_norm", "xll", "epsilon"),
    ("mat_mul", "2m", ""),
    ("mat_mul", "xm", ""),
    ("mat_mul", "x=", "transpose_a transpose_b"),
    ("conv2d depthwise_conv2d", "4k", "strides padding dilations"),
    ("max_pool avg_pool max_pool_grad_grad", "4=", "ksize strides padding"),
    ("transpose", "xp", ""),
    ("transpose", "x", ""),
    ("reverse", "xA", ""),
    ("slice", "x0v", ""),
    ("truncate tile", "xv", ""),
    ("strided_slice", "xwww", ""),
    ("pad", "xP", "mode"),
    ("index", "xn", ""),
    ("gather", "xi", "axis"),
    ("gather_nd", "xi", ""),
    ("gather_along", "xI", "axis"),
    ("concat concat_v2", "zx==", ""),
    ("concat_v2", "x==a", ""),
    ("stack", "x==", "axis"),
    ("split", "xna", ""),
    ("split", "xva", ""),
    ("unstack", "x", "axis num"),
    ("dynamic_stitch flow_dynamic_stitch", "i=", ""),
    ("dynamic_stitch", "iI==", ""),
    ("dynamic_partition", "xL", "num_partitions"),
    ("setdiff1d", "11", "index_dtype"),
    ("invert_permutation", "p", ""),
    ("encode_png", "g", "new_shape resample_method"),
    ("decode_png decode_jpg", "G", "channels new_shape resample_method data_type"),
    ("apply_gradient_descent", "Vf=", ""),
    ("apply_momentum", "VVc=c", "use_nesterov"),
    ("apply_adagrad", "VVc=", ""),
    ("apply_adadelta", "VVVccc=", ""),
    ("apply_adam", "VVVcccccc=", ""),
    ("apply_rms_prop", "VVVcccc=", ""),
    ("apply_centered_rms_prop", "VVVVcccc=", ""),
    ("variable variable_v2", "W", ""),
    ("assign", "W=", ""),
    ("assign_add assign_sub", "W~", ""),
    ("const", "", "value declared"),
];

/// A gradient op, the op that it undoes, and its inputs: a digit is that op's input, a letter from `A` on is the shape
/// of one, and `y` is like its result.
const ADJOINTS: &[(&str, &str, &str)] = &[
    ("conv2d_backprop_input", "conv2d", "A1y"),
    ("conv2d_backprop_filter", "conv2d", "0By"),
    ("depthwise_conv2d_backprop_input", "depthwise_conv2d", "A1y"),
    ("depthwise_conv2d_backprop_filter", "depthwise_conv2d", "0By"),
    ("max_pool_grad", "max_pool", "0y"),
    ("avg_pool_grad", "avg_pool", "Ay"),
    ("strided_slice_grad", "strided_slice", "A123y"),
    ("gather_grad", "gather", "y1A"),
    ("scatter_nd", "gather_nd", "1yA"),
    ("scatter_along", "gather_along", "y1A"),
];

/// An op that is not listed is taken to be elementwise.
pub fn signatures(op: &str) -> Vec<(&'static str, &'static str)> {
    let listed = SIGNATURES.iter().filter(|(ops, ..)| ops.split(' ').any(|name| name == op));
    let listed: Vec<_> = listed.map(|&(_, inputs, options)| (inputs, options)).collect();
    if listed.is_empty() { vec![("x~", "")] } else { listed }
}

pub fn adjoint(op: &str) -> Option<(&'static str, &'static str)> {
    ADJOINTS.iter().find(|adjoint| adjoint.0 == op).map(|&(_, forward, inputs)| (forward, inputs))
}
