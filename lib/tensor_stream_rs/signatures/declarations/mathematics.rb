# frozen_string_literal: true

module TensorStreamRs
  # Declares the parameters of the functions for arithmetic, reductions and rearrangements.
  # ../signature.rb and ../parameter.rb explain the syntax.
  module Signatures
    declare "Functions of elements", <<~TEXT
      abs(x; name = nil)
      acos(x; name = nil)
      asin(x; name = nil)
      atan(x; name = nil)
      ceil(x; name = nil)
      cos(x; name = nil)
      erf(x; name = nil)
      exp(x; name = nil)
      expm1(x; name = nil)
      floor(x; name = nil)
      is_finite(x; name = nil)
      is_inf(x; name = nil)
      is_nan(x; name = nil)
      log(x; name = nil)
      log1p(x; name = nil)
      logical_not(x; name = nil)
      negate(x; name = nil)
      negative(x; name = nil)
      reciprocal(x; name = nil)
      round(x; name = nil)
      rsqrt(x; name = nil)
      sigmoid(x; name = nil)
      sign(x; name = nil)
      sin(x; name = nil)
      sqrt(x; name = nil)
      square(x; name = nil)
      tan(x; name = nil)
      tanh(x; name = nil)
      add(x, y; name = nil)
      div(x, y; name = nil)
      divide(x, y; name = nil)
      equal(x, y; name = nil)
      floor_div(x, y; name = nil)
      greater(x, y; name = nil)
      greater_equal(x, y; name = nil)
      less(x, y; name = nil)
      less_equal(x, y; name = nil)
      logical_and(x, y; name = nil)
      logical_or(x, y; name = nil)
      max(x, y; name = nil)
      maximum(x, y; name = nil)
      min(x, y; name = nil)
      minimum(x, y; name = nil)
      mod(x, y; name = nil)
      mul(x, y; name = nil)
      multiply(x, y; name = nil)
      not_equal(x, y; name = nil)
      pow(x, y; name = nil)
      squared_difference(x, y; name = nil)
      sub(x, y; name = nil)
      subtract(x, y; name = nil)
      truediv = divide
      floordiv = floor_div
      floormod = mod
      atan2(y, x; name = nil)
      add_n(inputs; name = nil)
      cast(x, dtype; name = nil)
      to_float(x; name = nil)
      to_int32(x; name = nil)
      to_int64(x; name = nil)
      where(condition, x = nil, y = nil; name = nil)
      clip_by_value(t, clip_value_min, clip_value_max; name = nil)
      clip_by_norm(t, clip_norm; axes = nil, name = nil)
      clip_by_global_norm(t_list, clip_norm; use_norm = nil, name = nil)
    TEXT

    declare "Reductions", <<~TEXT
      reduce_all(input_tensor, axis|reduction_indices = nil; keepdims|keep_dims = false, name = nil)
      reduce_any(input_tensor, axis|reduction_indices = nil; keepdims|keep_dims = false, name = nil)
      reduce_logsumexp(input_tensor, axis|reduction_indices = nil; keepdims|keep_dims = false, name = nil)
      reduce_max(input_tensor, axis|reduction_indices = nil; keepdims|keep_dims = false, name = nil)
      reduce_mean(input_tensor, axis|reduction_indices = nil; keepdims|keep_dims = false, name = nil)
      reduce_min(input_tensor, axis|reduction_indices = nil; keepdims|keep_dims = false, name = nil)
      reduce_prod(input_tensor, axis|reduction_indices = nil; keepdims|keep_dims = false, name = nil)
      reduce_sum(input_tensor, axis|reduction_indices = nil; keepdims|keep_dims = false, name = nil)
      sum(input_tensor, axis|reduction_indices = nil; keepdims|keep_dims = false, name = nil)
      prod(input_tensor, axis|reduction_indices = nil; keepdims|keep_dims = false, name = nil)
      reduce(op, input, axis = nil; keepdims = false, name = nil)
      argmax(input, axis = nil; name = nil, dimension = nil, output_type = :int32)
      argmin(input, axis = nil; name = nil, dimension = nil, output_type = :int32)
      index_reduce(x, kind, axis = nil; keepdims = false, name = nil)
      cumsum(x; axis = 0, exclusive = false, reverse = false, name = nil)
      cumprod(x; axis = 0, exclusive = false, reverse = false, name = nil)
      top_k(input, k = 1; sorted = true, name = nil)
      sort(values; axis = -1, direction = "ASCENDING", name = nil)
      argsort(values; axis = -1, direction = "ASCENDING", ~stable, name = nil)
      segment_sum(data, segment_ids; name = nil)
      unsorted_segment_sum(data, segment_ids, num_segments; name = nil)
      sparse_segment_sum(data, indices, segment_ids; name = nil, num_segments = nil)
      unique(x; out_idx = :int32, name = nil)
      setdiff1d(x, y; index_dtype = :int32, name = nil)
      invert_permutation(x; name = nil)
      bincount(arr; weights = nil, minlength = nil, maxlength = nil, dtype = :int32, name: nil)
      confusion_matrix(labels, predictions; num_classes = nil, dtype = :int32, name = nil, weights = nil)
    TEXT

    declare "Matrices", <<~TEXT
      matmul(a, b; transpose_a = false, transpose_b = false, !adjoint_a = false, !adjoint_b = false, ~a_is_sparse,
        ~b_is_sparse, name = nil)
      mat_mul(a, b; transpose_a = false, transpose_b = false, name = nil)
      einsum(equation, *inputs; name: nil)
      tensordot(a, b, axes; name = nil)
      matrix_band_part(input, num_lower, num_upper; name = nil)
      diag(diagonal; name = nil)
      diag_part(input; name = nil)
      trace(x; name = nil)
      norm(tensor; ord = "euclidean", axis = nil, keepdims|keep_dims = false, name = nil)
      math.l2_normalize(x; axis|dim = nil, epsilon = 1e-12, name = nil)
      linalg.matmul = matmul
      linalg.einsum = einsum
      linalg.tensordot = tensordot
      linalg.band_part = matrix_band_part
      linalg.tensor_diag = diag
      linalg.tensor_diag_part = diag_part
      linalg.trace = trace
      linalg.norm = norm
      linalg.eye = eye
    TEXT

    declare "Shapes and slices", <<~TEXT
      shape(input; name = nil, out_type = :int32)
      shape_n(input; out_type = :int32, name = nil)
      size(input; name = nil, out_type = :int32)
      rank(input; name = nil)
      broadcast_gradient_args(s0, s1; name = nil)
      reshape(tensor, shape; name = nil)
      expand_dims(input, axis|dim = nil; name = nil)
      squeeze(input; axis|squeeze_dims = ..., name = nil)
      transpose(a, perm = nil; name = "transpose", ~conjugate)
      reverse(tensor, axis; name = nil)
      tile(input, multiples; name = nil)
      broadcast_to(input, shape; name = nil)
      pad(tensor, paddings; mode = "CONSTANT", name = nil, constant_values = 0)
      concat(values, axis; name = "concat")
      stack(values; axis = 0, name = "stack")
      pack(values; axis = 0, name = "pack")
      split(value, num_or_size_splits; axis = 0, num = nil, name = "split")
      unstack(value; num = nil, axis = 0, name = "unstack")
      unpack(value; num = nil, axis = 0, name = "unpack")
      index(tensor, position; name = nil)
      slice(input_|input, begin, size; name = nil)
      strided_slice(input_|input, begin, end, strides = nil;
        begin_mask = 0, end_mask = 0, ellipsis_mask = 0, new_axis_mask = 0, shrink_axis_mask = 0, ~var, name = nil)
      gather(params, indices; validate_indices = nil, name = nil, axis = nil, batch_dims = 0)
      gather_nd(params, indices; name = nil, batch_dims = 0)
      scatter_nd(indices, updates, shape; name = nil)
      boolean_mask(tensor, mask; name = nil, axis = 0)
      dynamic_partition(data, partitions, num_partitions; name = nil)
      dynamic_stitch(indices, data; name = nil)
    TEXT

    also_under_math = %w[
      abs acos asin atan ceil cos erf exp expm1 floor is_finite is_inf is_nan log log1p logical_not negative
      reciprocal round rsqrt sigmoid sign sin sqrt square tan tanh add divide equal greater greater_equal less
      less_equal logical_and logical_or maximum minimum mod multiply not_equal pow squared_difference subtract
      reduce_all reduce_any reduce_logsumexp reduce_max reduce_mean reduce_min reduce_prod reduce_sum truediv floordiv
      floormod atan2 add_n argmax argmin cumsum cumprod top_k segment_sum unsorted_segment_sum invert_permutation
      bincount confusion_matrix
    ]
    declare "Also under math", also_under_math.map { |name| "math.#{name} = #{name}\n" }.join
  end
end
