# frozen_string_literal: true

module TensorStreamRs
  # Declares the parameters of the functions for neural networks, losses and images.
  # ../signature.rb and ../parameter.rb explain the syntax.
  module Signatures
    declare "Neural networks", <<~TEXT
      nn.relu(features; name = nil)
      nn.relu6(features; name = nil)
      nn.elu(features; name = nil)
      nn.selu(features; name = nil)
      nn.silu(features; name = nil)
      nn.softplus(features; name = nil)
      nn.swish = nn.silu
      nn.sigmoid(x; name = nil)
      nn.tanh = tanh
      nn.leaky_relu(features; alpha = 0.2, name = nil)
      nn.gelu(features; approximate = false, name = nil)
      nn.softmax(logits; axis|dim = nil, name = nil)
      nn.log_softmax(logits; axis|dim = -1, name = nil)
      nn.dropout(x, keep_prob = nil; noise_shape = nil, seed = nil, name = nil, rate = nil)
      nn.bias_add(value, bias; data_format = nil, name = nil)
      nn.xw_plus_b(x, weights, biases; name = nil)
      nn.conv1d(value|input, filters, stride, padding;
        ~use_cudnn_on_gpu, data_format = "NWC", name = nil, dilations: nil)
      nn.conv2d(input, filter|filters, strides, padding;
        ~use_cudnn_on_gpu, data_format = "NHWC", dilations = nil, name = nil)
      nn.conv2d_transpose(value|input, filter|filters, output_shape, strides;
        padding = "SAME", data_format = "NHWC", name = nil, dilations: nil)
      nn.depthwise_conv2d(input, filter, strides, padding; dilations|rate = nil, name = nil, data_format = "NHWC")
      nn.max_pool(value|input, ksize, strides, padding; data_format = "NHWC", name = nil)
      nn.avg_pool(value|input, ksize, strides, padding; data_format = "NHWC", name = nil)
      nn.moments(x, axes = nil; ~shift, name = nil, keepdims|keep_dims = false)
      nn.batch_normalization(x, mean, variance, offset, scale, variance_epsilon; name = nil)
      nn.layer_norm(x, scale, offset; epsilon = 1e-5, name = nil)
      nn.l2_normalize(x; axis|dim = nil, epsilon = 1e-12, name = nil)
      nn.scaled_dot_product_attention(q, k, v; mask = nil, causal = false, scale = nil, dropout = 0.0, name = nil)
      nn.embedding_lookup(params, ids; partition_strategy = "mod", name = nil, validate_indices = true, max_norm = nil)
      nn.top_k = top_k
      nn.in_top_k(predictions, targets, k; name = nil)
    TEXT

    declare "Losses", <<~TEXT
      nn.l2_loss(t; name = nil)
      nn.softmax_cross_entropy_with_logits(; labels, logits, !dim|axis = -1, name = nil)
      nn.softmax_cross_entropy_with_logits_v2(; labels, logits, !axis|dim = -1, name = nil)
      nn.sparse_softmax_cross_entropy_with_logits(; labels, logits, name = nil)
      nn.sigmoid_cross_entropy_with_logits(; labels, logits, name = nil)
      nn.weighted_cross_entropy_with_logits(labels|targets, logits, pos_weight; name = nil)
      nn.nce_loss(weights, biases, labels, inputs; num_sampled, num_classes, num_true = 1, sampled_values = nil,
        remove_accidental_hits = false, partition_strategy = "mod", name = nil, seed = nil)
      nn.sampled_softmax_loss(weights, biases, labels, inputs; num_sampled, num_classes, num_true = 1,
        sampled_values = nil, remove_accidental_hits = true, partition_strategy = "mod", name = nil, seed = nil)
      nn.log_uniform_candidate_sampler(true_classes, num_true, num_sampled, unique, range_max; seed = nil, name = nil)
    TEXT

    declare "Images", <<~TEXT
      image.decode_image(contents; channels = 0, dtype = :uint8, name = nil, ~expand_animations)
      image.decode_png(contents; channels = 0, dtype = :uint8, name = nil, new_shape: nil)
      image.decode_jpeg(contents; channels = 0, !ratio = 1, ~fancy_upscaling, !try_recover_truncated = false,
        ~acceptable_fraction, ~dct_method, name = nil, dtype: :uint8, new_shape: nil)
      image.encode_png(image; compression = -1, name = nil, new_shape: nil, resample_method: nil)
      image.convert_image_dtype(image, dtype; saturate = false, name = nil)
      image.per_image_standardization(image; name = nil)
      image.resize_images(images, size; method = "bilinear", align_corners = false, preserve_aspect_ratio = false,
        name = nil)
      image.resize = image.resize_images
      image.resize_bilinear(images, size; align_corners = false, name = nil, half_pixel_centers = false)
      image.resize_nearest_neighbor(images, size; align_corners = false, name = nil, half_pixel_centers = false)
      image.resize_bicubic(images, size; align_corners = false, name = nil, half_pixel_centers = false)
      image.resize_area(images, size; !align_corners = false, name = nil)
      image.crop_to_bounding_box(image, offset_height, offset_width, target_height, target_width; name = nil)
      image.pad_to_bounding_box(image, offset_height, offset_width, target_height, target_width; name = nil)
      image.resize_image_with_crop_or_pad(image, target_height, target_width; name = nil)
      image.resize_with_crop_or_pad = image.resize_image_with_crop_or_pad
      image.central_crop(image, central_fraction; name = nil)
      image.random_crop = random_crop
      image.flip_left_right(image; name = nil)
      image.flip_up_down(image; name = nil)
      image.random_flip_left_right(image; seed = nil, name = nil)
      image.random_flip_up_down(image; seed = nil, name = nil)
    TEXT
  end
end
