# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # Sums, counts and selections by lists of ids, on `TensorStream`.
    module Segments
      # The sums of the rows that share an id, for each id up to the largest.
      def segment_sum(data, segment_ids, name:)
        Composite.build(:segment_sum, name) do |check|
          ids = check.ranked(check.integer(segment_ids, "segment_ids"), 1..1, "segment_ids")
          rows = check.numeric(data, "data")
          Segments.sum_by_id(rows, ids, Segments.id_count(ids))
        end
      end

      # The sums of the slices that share an id. A negative id drops its slice.
      def unsorted_segment_sum(data, segment_ids, num_segments, name:)
        Composite.build(:unsorted_segment_sum, name) do |check|
          ids = check.integer(segment_ids, "segment_ids")
          rows = check.numeric(data, "data")
          # An extra first segment takes the negative ids, and is then dropped.
          shifted_ids = TF.maximum(TF.cast(ids, :int64) + 1, 0)
          count = check.count(num_segments, "num_segments")
          Segments.sum_by_id(rows, shifted_ids, count + 1)[1..]
        end
      end

      # {#segment_sum} of the rows at `indices`.
      def sparse_segment_sum(data, indices, segment_ids, name:, num_segments:)
        Composite.build(:sparse_segment_sum, name) do |check|
          ids = check.ranked(check.integer(segment_ids, "segment_ids"), 1..1, "segment_ids")
          rows = TF.gather(check.numeric(data, "data"), check.integer(indices, "indices"))
          count = num_segments ? check.count(num_segments, "num_segments") : Segments.id_count(ids)
          Segments.sum_by_id(rows, ids, count)
        end
      end

      # How often each integer from 0 on occurs, or the sum of its weights.
      def bincount(arr, weights:, minlength:, maxlength:, dtype:, name:)
        Composite.build(:bincount, name) do |check|
          values = TF.cast(check.integer(arr, "arr"), :int32)
          bin_count = Segments.id_count(values)
          bin_count = _op(:max, bin_count, check.count(minlength, "minlength")) if minlength
          bin_count = _op(:min, bin_count, check.count(maxlength, "maxlength")) if maxlength
          amounts = if weights
            check.numeric(weights, "weights")
          else
            TF.ones(_op(:shape, values), dtype: check.dtype(dtype))
          end

          # An extra last bin takes the values beyond maxlength, and is then dropped.
          bins = _op(:min, values, bin_count)
          Segments.sum_by_id(amounts, bins, bin_count + 1)[...-1]
        end
      end

      # Counts with a row for each label and a column for each prediction.
      def confusion_matrix(labels, predictions, num_classes:, dtype:, name:, weights:)
        Composite.build(:confusion_matrix, name) do |check|
          rows = Segments.int32_vector(check.numeric(labels, "labels"))
          columns = Segments.int32_vector(check.numeric(predictions, "predictions"))
          cells = TF.stack([rows, columns], axis: 1)
          size = num_classes ? check.count(num_classes, "num_classes") : Segments.id_count(cells)
          amounts = weights ? TF.reshape(check.numeric(weights, "weights"), [-1]) : TF.ones_like(rows)
          TF.scatter_nd(cells, TF.cast(amounts, check.dtype(dtype)), [size, size])
        end
      end

      # @return [Array] a vector's distinct values as they first occur, and the position of each element among them
      def unique(x, out_idx:, name:)
        Composite.build(:unique, name) do |check|
          input = check.ranked(check.tensor(x), 1..1)
          outputs = _op(:unique, input)
          values = TF.gather(input, outputs[0])
          positions = TF.cast(outputs[1], check.choice(out_idx, "out_idx", %i[int32 int64]))
          [values, positions]
        end
      end

      # Outputs: where each distinct value first occurs, and each element's position among the distinct values.
      Inference.define :unique, outputs: true, type: :int64 do |op|
        input_dims = op.dims?(0) if op.output.eql?(1)
        input_dims || [nil]
      end
      Gradients.non_differentiable :unique

      # The slices where `mask` is true. The mask spans the axes from `axis` on, which become one.
      def boolean_mask(tensor, mask, name:, axis:)
        Composite.build(:boolean_mask, name) do |check|
          input = check.tensor(tensor)
          flags = check.ranked(check.tensor(mask, "the mask"), 1.., "the mask")
          mask_rank = flags.shape.ndims || 1
          first_axis = check.position(axis, input)
          end_axis = first_axis + mask_rank
          unless Dims.agree?(input.shape.shape&.slice(first_axis, mask_rank), flags.shape.shape)
            check.refuse("a mask of shape #{flags.shape.shape} does not suit shape #{input.shape.shape}")
          end

          shape = _op(:shape, input)
          flags = _op(:ensure_shape, TF.cast(flags, :boolean), shape[first_axis...end_axis])
          if mask_rank > 1
            merged_shape = TF.concat([shape[...first_axis], [TF.size(flags)], shape[end_axis..]], 0)
            input = TF.reshape(input, merged_shape)
          end
          true_positions = TF.where(TF.reshape(flags, [-1]))
          TF.gather(input, TF.reshape(true_positions, [-1]), axis: first_axis)
        end
      end

      # `count` sums, each of the slices of `data` that have its id.
      # @api private
      def self.sum_by_id(data, ids, count)
        data_shape = TF._op(:shape, data)
        id_rank = ids.shape.ndims || TF.rank(ids)
        slice_shape = data_shape[id_rank..]
        coordinates = TF.expand_dims(ids, -1)
        result_shape = TF.concat([[TF.cast(count, :int32)], slice_shape], 0)
        TF.scatter_nd(coordinates, data, result_shape)
      end

      # One more than the largest id, or 0 if there is none.
      # @api private
      def self.id_count(ids)
        largest = TF.reduce_max(TF.concat([[-1], int32_vector(ids)], 0))
        largest + 1
      end

      # @api private
      def self.int32_vector(tensor) = TF.reshape(TF.cast(tensor, :int32), [-1])
    end
  end
end
