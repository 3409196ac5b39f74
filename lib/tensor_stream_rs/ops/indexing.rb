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
        default_type = Indexing.promoted_type([on_value, off_value].compact)
        type = dtype ? check.dtype(dtype) : default_type
        on = Indexing.scalar(check, on_value, type, default: true)
        off = Indexing.scalar(check, off_value, type, default: false)
        result_rank = positions.shape.ndims&.succ
        new_axis = check.axis(axis || -1, result_rank)
        _op(:one_hot, positions, check.count(depth, "depth"), on, off, axis: new_axis, name:)
      end

      Inference.define :one_hot, type: ->(op) { op.type(2) } do |op|
        indices = op.dims(0)
        depth = op.value_as_shape(1).first
        Dims.insert(indices, op.options[:axis] || -1, depth)
      end
      Gradients.non_differentiable :one_hot

      # The elements or slices of `params` whose coordinates lie along the last axis of `indices`.
      # @return [TensorStream::Tensor]
      def gather_nd(params, indices, name:, batch_dims:)
        unless batch_dims.eql?(0)
          return Composite.build(:gather_nd, name) { |check| Batches.gather_nd(check, params, indices, batch_dims) }
        end

        check = Arguments.new(:gather_nd)
        source = check.tensor(params, "params")
        coordinates = Indexing.coordinates(check, indices, source.shape.ndims)
        _op(:gather_nd, source, coordinates, name:)
      end

      Inference.define :gather_nd do |op|
        *index_axes, coordinate_count = op.dims(1)
        index_axes + op.dims(0).drop(coordinate_count) if coordinate_count
      end

      Gradients.define :gather_nd do |node, grad|
        params, indices = node.inputs
        [op(:scatter_nd, indices, grad, shape(params))]
      end

      # Zeros of `shape`, with `updates` added at the coordinates along the last axis of `indices`.
      # @return [TensorStream::Tensor]
      def scatter_nd(indices, updates, shape, name:)
        check = Arguments.new(:scatter_nd)
        result_shape = Indexing.shape_vector(check, shape)
        result_rank = result_shape.shape.shape&.first
        coordinates = Indexing.coordinates(check, indices, result_rank)
        _op(:scatter_nd, coordinates, check.numeric(updates, "updates"), result_shape, name:)
      end

      Inference.define(:scatter_nd, type: ->(op) { op.type(1) }) { |op| op.value_as_shape(2) }
      Gradients.define :scatter_nd do |node, grad|
        indices = node.inputs[0]
        [nil, op(:gather_nd, grad, indices)]
      end

      # `x`, repeated along its missing axes and those of length 1 until it has `shape`.
      # @return [TensorStream::Tensor]
      def broadcast_to(x, shape, name:)
        check = Arguments.new(:broadcast_to)
        input = check.tensor(x)
        dims = input.shape.shape
        if dims&.all? && shape.is_a?(Array) && shape.all?(Integer)
          broadcast = catch(:unknown) { Dims.broadcast(dims, shape) }
          check.refuse("shape #{dims} does not broadcast to #{shape}") unless broadcast == shape
        end
        _op(:broadcast_to, input, Indexing.shape_vector(check, shape), name:)
      end

      # With `mutual`, as in ONNX's Expand, the shape broadcasts against the input too.
      Inference.define :broadcast_to do |op|
        op.options[:mutual] ? Dims.broadcast(op.dims(0), op.value_as_shape(1)) : op.value_as_shape(1)
      end
      Gradients.define(:broadcast_to) { |node, grad| [unbroadcast(grad, node.inputs[0], node)] }

      # `x`, back to front along some axes.
      # @param axis [Integer, Array<Integer>, TensorStream::Tensor]
      # @return [TensorStream::Tensor]
      def reverse(x, axis, name:)
        check = Arguments.new(:reverse)
        input = check.tensor(x)
        check.refuse("needs an axis") if axis.nil?

        axes = axis.is_a?(Integer) ? [axis] : axis
        _op(:reverse, input, check.axes(axes, input), name:)
      end

      Inference.define(:reverse) { |op| op.dims(0) }
      Gradients.define :reverse do |node, grad|
        axes = node.inputs[1]
        [op(:reverse, grad, axes)]
      end

      # A new last axis, true at the first `lengths` positions. Fractional lengths are truncated.
      # @param maxlen [Integer, TensorStream::Tensor, nil] the length of that axis; by default the largest of `lengths`
      # @return [TensorStream::Tensor]
      def sequence_mask(lengths, maxlen:, dtype:, name:)
        Composite.build(:sequence_mask, name) do |check|
          counts = TF.cast(check.numeric(lengths, "lengths"), :int64)
          width = check.count(maxlen || Indexing.largest_or_zero(counts), "maxlen")
          positions = _op(:range, 0, width, 1)
          mask = positions < _op(:expand_dims, counts, -1)
          TF.cast(mask, check.dtype(dtype))
        end
      end

      Inference.define :gather do |op|
        params = op.dims(0)
        given_axis = op.options[:axis] ? op.integer(:axis) : 0
        axis = Dims.axis(given_axis, params.size)
        params.take(axis) + op.dims(1) + params.drop(axis + 1)
      end

      Gradients.define :gather do |node, grad|
        params, indices = node.inputs
        [scatter(grad, indices, params, axis: node.options[:axis] || 0)]
      end

      # Inputs: slices, their indices, and the shape of the zeros that they are added to.
      Inference.define(:gather_grad) { |op| op.value_as_shape(2) }
      Gradients.define :gather_grad do |node, grad|
        indices = node.inputs[1]
        [op(:gather, grad, indices, axis: node.options[:axis] || 0)]
      end

      # Outputs: the elements of the first input that are not in the second, and their indices.
      setdiff1d_type = ->(op) { (op.output == 1) ? op.options[:index_dtype] || :int32 : op.type(0) }
      Inference.define(:setdiff1d, outputs: true, type: setdiff1d_type) { [nil] }
      Gradients.define :setdiff1d do |node, (values_grad)|
        next [] unless values_grad

        indices = cast(output(node, 1), :int32)
        [scatter(values_grad, indices, node.inputs[0])]
      end

      # The type that some values promote to. A literal takes the type of a tensor among them, if it fits that.
      # @api private
      def self.promoted_type(values)
        tensor = values.grep(TensorStream::Tensor).first #: tensor?
        if tensor
          types = values.map do |value|
            operand = Literals.type(value) ? Literals.operand_for(tensor, value) : tensor
            operand.data_type
          end
          promoted = types.reduce { |type, other| Types.promote(type, other) }
        end
        promoted || Literals.type(values) || TensorStream::Tensor.detect_type(values.first)
      end

      # @api private
      def self.scalar(check, value, type, default:)
        value = default if value.nil?
        converted = TF.cast(check.tensor(value, dtype: type), type)
        check.ranked(converted, 0..0, "each value")
      end

      # Checks `indices`, whose last axis holds coordinates in a tensor of this rank.
      # @api private
      def self.coordinates(check, indices, rank)
        tensor = check.ranked(check.integer(indices, "indices"), 1.., "indices")
        count = tensor.shape.shape&.last
        check.refuse("#{count} coordinates are too many for rank #{rank}") if count && rank && count > rank

        tensor
      end

      # A user's shape as an integer vector.
      # @api private
      def self.shape_vector(check, shape)
        if shape.is_a?(Array) && shape.grep(Integer).any?(&:negative?)
          check.refuse("the shape #{shape} has a negative length")
        end

        lengths = shape.is_a?(TensorStream::TensorShape) ? shape.shape : shape
        check.ranked(check.integer(lengths, "the shape"), 1..1, "the shape")
      end

      # The largest element as an int32. It is 0 if there are no elements, or only negative ones.
      # @api private
      def self.largest_or_zero(counts)
        flat = TF._op(:reshape, TF.cast(counts, :int32), [-1])
        TF._op(:reduce_max, TF._op(:concat, 0, [0], flat), nil)
      end
    end
  end
end
