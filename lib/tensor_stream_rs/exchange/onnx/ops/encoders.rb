# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Onnx
      # Ops that look up categories and labels, and those that read or write maps.
      class Encoders < Importer
        include Shared::Lookups

        UNUSED = "_Unused"

        # Version 1 has only `classes_strings`, which it maps to their positions or back.
        define "ai.onnx.ml.LabelEncoder" do |x, classes_strings: nil, keys_strings: nil, keys_int64s: nil,
          keys_floats: nil, keys_tensor: nil, values_strings: nil, values_int64s: nil, values_floats: nil,
          values_tensor: nil, default_string: UNUSED, default_int64: -1, default_float: -0.0, default_tensor: nil|

          if classes_strings
            next either_way(x, classes_strings, classes_strings.each_index.to_a, default_string, default_int64)
          end

          keys = one_list("keys", string: keys_strings, int64: keys_int64s, float32: keys_floats, any: keys_tensor)
          values = one_list(
            "values", string: values_strings, int64: values_int64s, float32: values_floats, any: values_tensor
          )
          defaults = {string: default_string, float32: default_float, float64: default_float}
          default = default_tensor ? default_tensor.reshape([]).to_a : defaults.fetch(values.dtype, default_int64)
          # Before version 4, the first of equal keys counts.
          next translated(x, reversed(keys), reversed(values), default) if opset < 4

          translated(x, keys, values, default)
        end

        define "ai.onnx.ml.CategoryMapper" do |x, cats_strings:, cats_int64s:, default_string: UNUSED,
          default_int64: -1|

          either_way(x, cats_strings, cats_int64s, default_string, default_int64)
        end

        # A float is truncated. An unknown category gives zeros, or an error.
        define "ai.onnx.ml.OneHotEncoder" do |x, cats_strings: nil, cats_int64s: nil, zeros: 1|
          categories = one_list("categories", string: cats_strings, int64: cats_int64s)
          x = map(:sign, x) * map(:floor, map(:abs, x)) if x.float?
          positions = positions_in(categories, x)
          positions = known_positions(positions) if zeros.zero?
          op(:one_hot, positions, categories.size, Value.from(1, :float32), Value.from(0, :float32), axis: -1)
        end

        define "ai.onnx.ml.ZipMap" do |scores, classlabels_strings: nil, classlabels_int64s: nil|
          labels = one_list("labels", string: classlabels_strings, int64: classlabels_int64s).to_a
          rows = (scores.dims&.size == 1) ? scores.unsqueeze([0]) : scores
          width = rows.dims&.last
          raise FormatError, "it has #{labels.size} labels for #{width} scores" if width && width != labels.size

          LabeledRows.new(width ? rows : op(:ensure_shape, rows, [-1, labels.size]), labels)
        end

        define "ai.onnx.ml.DictVectorizer" do |x, string_vocabulary: nil, int64_vocabulary: nil|
          hash_input(x).vectorized(one_list("keys", string: string_vocabulary, int64: int64_vocabulary).to_a)
        end

        define "ai.onnx.ml.CastMap" do |x, cast_to: "TO_FLOAT", map_form: "DENSE", max_map: 1|
          dtype = choose(:cast_to, cast_to, "TO_FLOAT" => :float32, "TO_INT64" => :int64, "TO_STRING" => :string)
          is_dense = choose(:map_form, map_form, "DENSE" => true, "SPARSE" => false)
          next hash_input(x).in_key_order.convert(dtype) if is_dense
          raise LimitError, "a map of #{max_map} entries is too large" if max_map > Folding::BUDGET

          blank = (x.dtype == :string) ? "0" : 0
          hash_input(x).vectorized((0...max_map).to_a, blank).convert(dtype)
        end

        private

        def hash_input(x)
          x.is_a?(HashInput) ? x : raise(Unsupported, "a map that is not one of the model's inputs")
        end

        def reversed(list) = Tensor.new(list.to_a.reverse, dtype: list.dtype)

        def translated(x, keys, values, default)
          raise FormatError, "it has #{keys.size} keys for #{values.size} values" unless keys.size == values.size

          entries(Tensor.new([default, *values.to_a], dtype: values.dtype), positions_in(keys, x) + 1)
        end

        # Strings to integers, or integers to strings.
        def either_way(x, strings, integers, default_string, default_integer)
          texts = Tensor.new(strings, dtype: :string)
          numbers = Tensor.new(integers, dtype: :int64)
          return translated(x, texts, numbers, default_integer) if x.dtype == :string

          translated(x, numbers, texts, default_string)
        end

        def known_positions(positions)
          asserted(positions, positions >= 0, "expected one of the categories that the model was trained on")
        end
      end
    end
  end
end
