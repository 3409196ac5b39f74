# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # Picking, placing and repeating elements, on `TensorStream`.
    module Indexing
      # A new axis of length `depth`, which holds `on_value` at each index and `off_value` elsewhere. An index outside
      # `0...depth` gives `off_value` throughout.
      #
      # @param axis [Integer, nil] where the new axis goes; last by default
      # @param dtype [Symbol, nil] by default that of the values, or float32
      # @return [TensorStream::Tensor]
      def one_hot(indices, depth, on_value:, off_value:, axis:, dtype:, name:)
        check = Arguments.new(:one_hot)
        positions = check.integer(indices, "indices")
        given = [on_value, off_value].compact
        partner = given.grep(TensorStream::Tensor).first
        shared = partner && given.map { |value| Literals.type(value) ? Literals.operand_for(partner, value) : partner }.map(&:data_type)
        type = (dtype && check.dtype(dtype)) || shared&.reduce { |one, other| Inference::Types.promote(one, other) } || Literals.type(given) ||
          TensorStream::Tensor.detect_type(given.first)
        values = [[on_value, true], [off_value, false]].map do |value, default|
          check.ranked(TensorStream.cast(check.tensor(value.nil? ? default : value, dtype: type), type), 0..0, "each value")
        end
        place = check.axis(axis || -1, positions.shape.ndims&.succ)
        _op(:one_hot, positions, check.count(depth, "depth"), *values, axis: place, name: name)
      end

      Inference.define :one_hot, type: ->(op) { op.type(2) } do |op|
        dims = op.dims(0)
        dims.dup.insert(Inference::Dims.axis(op.options[:axis] || -1, dims.size + 1), op.shape(1).first)
      end
      Gradients.non_differentiable :one_hot

      # The elements or slices of `params` whose coordinates lie along the last axis of `indices`.
      # @return [TensorStream::Tensor]
      def gather_nd(params, indices, name:, batch_dims:)
        return Composite.build(:gather_nd, name) { |check| Batches.gather_nd(check, params, indices, batch_dims) } unless batch_dims.eql?(0)

        check = Arguments.new(:gather_nd)
        source = check.tensor(params, "params")
        _op(:gather_nd, source, Indexing.coordinates(check, indices, source.shape.ndims), name: name)
      end

      Inference.define :gather_nd do |op|
        *outer, depth = op.dims(1)
        outer + op.dims(0).drop(depth) if depth
      end
      Gradients.define(:gather_nd) { |node, grad| [op(:scatter_nd, node.inputs[1], grad, shape(node.inputs[0]))] }

      # Zeros of `shape`, with `updates` added at the coordinates along the last axis of `indices`.
      # @return [TensorStream::Tensor]
      def scatter_nd(indices, updates, shape, name:)
        check = Arguments.new(:scatter_nd)
        dims = Indexing.shape_vector(check, shape)
        _op(:scatter_nd, Indexing.coordinates(check, indices, dims.shape.shape&.first), check.numeric(updates, "updates"), dims, name: name)
      end

      Inference.define(:scatter_nd, type: ->(op) { op.type(1) }) { |op| op.shape(2) }
      Gradients.define(:scatter_nd) { |node, grad| [nil, op(:gather_nd, grad, node.inputs[0])] }

      # `x`, repeated along its missing axes and those of length 1 until it has `shape`.
      # @return [TensorStream::Tensor]
      def broadcast_to(x, shape, name:)
        check = Arguments.new(:broadcast_to)
        input = check.tensor(x)
        dims = input.shape.shape
        if dims&.all? && shape.is_a?(Array) && shape.all?(Integer) && catch(:unknown) { Inference::Dims.broadcast(dims, shape) } != shape
          check.refuse("shape #{dims} does not broadcast to #{shape}")
        end
        _op(:broadcast_to, input, Indexing.shape_vector(check, shape), name: name)
      end

      Inference.define(:broadcast_to) { |op| op.options[:mutual] ? Inference::Dims.broadcast(op.dims(0), op.shape(1)) : op.shape(1) }
      Gradients.define(:broadcast_to) { |node, grad| [unbroadcast(grad, node.inputs[0], node)] }

      # `x`, back to front along some axes.
      # @param axis [Integer, Array<Integer>, TensorStream::Tensor]
      # @return [TensorStream::Tensor]
      def reverse(x, axis, name:)
        check = Arguments.new(:reverse)
        input = check.tensor(x)
        _op(:reverse, input, check.axes(axis.is_a?(Integer) ? [axis] : axis, input) || check.refuse("needs an axis"), name: name)
      end

      Inference.define(:reverse) { |op| op.dims(0) }
      Gradients.define(:reverse) { |node, grad| [op(:reverse, grad, node.inputs[1])] }

      # A new last axis, true at the first `lengths` positions. Fractional lengths are truncated.
      # @param maxlen [Integer, TensorStream::Tensor, nil] the length of that axis; by default the largest of `lengths`
      # @return [TensorStream::Tensor]
      def sequence_mask(lengths, maxlen:, dtype:, name:)
        Composite.build(:sequence_mask, name) do |check|
          counts = TensorStream.cast(check.numeric(lengths, "lengths"), :int64)
          # The extra 0 is the answer when there are no lengths, or only negative ones.
          limit = maxlen || _op(:reduce_max, _op(:concat, 0, [0], _op(:reshape, TensorStream.cast(counts, :int32), [-1])), nil)
          TensorStream.cast(_op(:range, 0, check.count(limit, "maxlen"), 1) < _op(:expand_dims, counts, -1), check.dtype(dtype))
        end
      end

      # @api private
      def self.coordinates(check, indices, rank)
        check.ranked(check.integer(indices, "indices"), 1.., "indices").tap do |tensor|
          depth = tensor.shape.shape&.last
          check.refuse("#{depth} coordinates are too many for rank #{rank}") if depth && rank && depth > rank
        end
      end

      # @api private
      def self.shape_vector(check, shape)
        check.refuse("the shape #{shape} has a negative length") if shape.is_a?(Array) && shape.grep(Integer).any?(&:negative?)
        check.ranked(check.integer(shape.is_a?(TensorStream::TensorShape) ? shape.shape : shape, "the shape"), 1..1, "the shape")
      end

      Inference.define :gather do |op|
        dims = op.dims(0)
        axis = Inference::Dims.axis(op.options[:axis] ? op.integer(:axis) : 0, dims.size)
        dims.take(axis) + op.dims(1) + dims.drop(axis + 1)
      end
      Inference.define(:gather_grad) { |op| op.shape(2) }
      Gradients.define(:gather) { |node, grad| [scatter(grad, node.inputs[1], node.inputs[0], axis: node.options[:axis] || 0)] }
      Gradients.define(:gather_grad) { |node, grad| [op(:gather, grad, node.inputs[1], axis: node.options[:axis] || 0)] }

      Inference.define(:setdiff1d, outputs: true, type: ->(op) { (op.output == 1) ? op.options[:index_dtype] || :int32 : op.type(0) }) { [nil] }
      Gradients.define(:setdiff1d) { |node, (grad)| grad ? [scatter(grad, cast(output(node, 1), :int32), node.inputs[0])] : [] }
    end
  end
end
