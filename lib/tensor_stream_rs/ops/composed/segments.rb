# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # Sums, counts and selections by lists of ids, on `TensorStream`.
    module Segments
      # The sums of the rows that share an id, for each id up to the largest.
      def segment_sum(data, segment_ids, name:)
        Composite.build(:segment_sum, name) do |check|
          ids = check.ranked(check.integer(segment_ids, "segment_ids"), 1..1, "segment_ids")
          Segments.sums(check.numeric(data, "data"), ids, Segments.count(ids))
        end
      end

      # The sums of the slices that share an id. A negative id drops its slice.
      def unsorted_segment_sum(data, segment_ids, num_segments, name:)
        Composite.build(:unsorted_segment_sum, name) do |check|
          ids = check.integer(segment_ids, "segment_ids")
          sums = Segments.sums(check.numeric(data, "data"), TF.maximum(TF.cast(ids, :int64) + 1, 0), check.count(num_segments, "num_segments") + 1)
          sums[1..]
        end
      end

      # {#segment_sum} of the rows at `indices`.
      def sparse_segment_sum(data, indices, segment_ids, name:, num_segments:)
        Composite.build(:sparse_segment_sum, name) do |check|
          ids = check.ranked(check.integer(segment_ids, "segment_ids"), 1..1, "segment_ids")
          rows = TF.gather(check.numeric(data, "data"), check.integer(indices, "indices"))
          Segments.sums(rows, ids, num_segments ? check.count(num_segments, "num_segments") : Segments.count(ids))
        end
      end

      # How often each integer from 0 on occurs, or the sum of its weights.
      def bincount(arr, weights:, minlength:, maxlength:, dtype:, name:)
        Composite.build(:bincount, name) do |check|
          values = TF.cast(check.integer(arr, "arr"), :int32)
          size = Segments.count(values)
          size = _op(:max, size, check.count(minlength, "minlength")) if minlength
          size = _op(:min, size, check.count(maxlength, "maxlength")) if maxlength
          counted = weights ? check.numeric(weights, "weights") : TF.ones(_op(:shape, values), dtype: check.dtype(dtype))
          # One more bin takes the values beyond maxlength.
          Segments.sums(counted, _op(:min, values, size), size + 1)[...-1]
        end
      end

      # Counts with a row for each label and a column for each prediction.
      def confusion_matrix(labels, predictions, num_classes:, dtype:, name:, weights:)
        Composite.build(:confusion_matrix, name) do |check|
          sides = {"labels" => labels, "predictions" => predictions}.map do |role, side|
            TF.reshape(TF.cast(check.numeric(side, role), :int32), [-1])
          end
          pairs = TF.stack(sides, axis: 1)
          size = num_classes ? check.count(num_classes, "num_classes") : Segments.count(pairs)
          counted = weights ? TF.reshape(check.numeric(weights, "weights"), [-1]) : TF.ones_like(sides.first)
          TF.scatter_nd(pairs, TF.cast(counted, check.dtype(dtype)), [size, size])
        end
      end

      # @return [Array] a vector's distinct values as they first occur, and the position of each element among them
      def unique(x, out_idx:, name:)
        Composite.build(:unique, name) do |check|
          input = check.ranked(check.tensor(x), 1..1)
          found = _op(:unique, input)
          [TF.gather(input, found[0]), TF.cast(found[1], check.choice(out_idx, "out_idx", %i[int32 int64]))]
        end
      end

      Inference.define(:unique, outputs: true, type: :int64) { |op| op.output.eql?(1) ? op.dims?(0) || [nil] : [nil] }
      Gradients.non_differentiable :unique

      # The slices where `mask` is true. The mask spans the axes from `axis` on, which become one.
      def boolean_mask(tensor, mask, name:, axis:)
        Composite.build(:boolean_mask, name) do |check|
          input, flags = check.tensor(tensor), check.ranked(check.tensor(mask, "the mask"), 1.., "the mask")
          span = flags.shape.ndims || 1
          first = check.position(axis, input)
          masked = input.shape.shape&.slice(first, span)
          unless Inference::Dims.agree?(masked, flags.shape.shape)
            check.refuse("a mask of shape #{flags.shape.shape} does not suit shape #{input.shape.shape}")
          end
          shape = _op(:shape, input)
          flags = _op(:ensure_shape, TF.cast(flags, :boolean), shape[first...first + span])
          input = TF.reshape(input, TF.concat([shape[...first], [TF.size(flags)], shape[first + span..]], 0)) if span > 1
          TF.gather(input, TF.reshape(TF.where(TF.reshape(flags, [-1])), [-1]), axis: first)
        end
      end

      # @api private
      def self.sums(data, ids, count)
        row = TF._op(:shape, data)[(ids.shape.ndims || TF.rank(ids))..]
        TF.scatter_nd(TF.expand_dims(ids, -1), data, TF.concat([[TF.cast(count, :int32)], row], 0))
      end

      # One more than the largest id, or 0 if there is none.
      # @api private
      def self.count(ids) = TF.reduce_max(TF.concat([[-1], TF.reshape(TF.cast(ids, :int32), [-1])], 0)) + 1
    end
  end
end
