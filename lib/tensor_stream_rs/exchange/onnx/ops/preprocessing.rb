# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Onnx
      # The steps of a pipeline that scale, fill in and choose numeric features.
      class Preprocessing < Importer
        define "ai.onnx.ml.Scaler" do |x, offset: [0.0], scale: [1.0]|
          x = with_width(x, offset, scale)
          # ONNX Runtime rounds a double only at the end.
          x = x.cast(:float32) unless x.float?
          ((x - per_feature(offset)) * per_feature(scale)).cast(:float32)
        end

        define "ai.onnx.ml.Imputer" do |x, imputed_value_floats: [], imputed_value_int64s: [],
          replaced_value_float: 0.0, replaced_value_int64: 0|

          imputed = x.float? ? imputed_value_floats : imputed_value_int64s
          replaced = x.float? ? replaced_value_float : replaced_value_int64
          x = with_width(x, imputed)
          is_missing = replaced.to_f.nan? ? map(:is_nan, x) : map(:equal, x, replaced)
          where(is_missing, per_feature(imputed), x)
        end

        # Each row is divided by its norm, unless that is 0. MAX takes no absolute values.
        define "ai.onnx.ml.Normalizer" do |x, norm: "MAX"|
          x = x.cast(:float32)
          norms = case norm
          when "MAX" then x.reduce(:reduce_max, [-1], keepdims: true)
          when "L1" then map(:abs, x).reduce(:sum, [-1], keepdims: true)
          when "L2" then map(:sqrt, (x * x).reduce(:sum, [-1], keepdims: true))
          else raise Unsupported, "norm = #{norm.inspect}"
          end
          x / where(map(:equal, norms, 0), 1, norms)
        end

        define "ai.onnx.ml.Binarizer" do |x, threshold: 0.0|
          ((x.float? ? x : x.cast(:float64)) > threshold).cast(x.dtype)
        end

        # It picks along the last axis, and gives a vector's picks as one row.
        define "ai.onnx.ml.ArrayFeatureExtractor" do |x, positions|
          op(:gather, x.with_rank(2), positions.reshape([-1]), axis: -1)
        end

        # Each input is cut to its width, or padded with zeros.
        define "ai.onnx.ml.FeatureVectorizer" do |first, *others, inputdimensions:|
          inputs = [first, *others]
          unless inputs.size == inputdimensions.size && inputdimensions.none?(&:negative?)
            raise FormatError, "#{inputs.size} inputs cannot have the widths #{inputdimensions}"
          end

          concat(inputs.zip(inputdimensions).map { |x, width| fitted(x.cast(:float32), width) }, 1)
        end

        private

        # One number stands for every feature.
        def per_feature(numbers)
          raise FormatError, "it has no value for its features" if numbers.empty?

          numbers.one? ? numbers.fetch(0) : numbers
        end

        # Without this check, a single feature would be broadcast to a whole list of them.
        def with_width(x, *lists)
          width = lists.map(&:size).max.to_i
          known = x.dims&.last
          return x if width <= 1 || known == width
          raise FormatError, "it has #{width} values for #{known} features" if known

          op(:ensure_shape, x, [*[-1] * (x.rank - 1), width])
        end

        def fitted(x, width)
          x = x.with_rank(2)
          rows = x.reshape([x.size(0), product(x.sizes.drop(1))])
          zeros = Value.from(0.0, :float32).expand([x.size(0), map(:max, -rows.size(1) + width, 0)])
          concat([rows.slice(1, 0, width), zeros], 1).reshape([x.size(0), width])
        end
      end
    end
  end
end
