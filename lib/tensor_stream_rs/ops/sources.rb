# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # Constants, placeholders and generated tensors.
    module Sources
      # A placeholder that has the value of `input` when it is not fed.
      # @param shape [Array<Integer, nil>, nil] of the values that may be fed
      # @return [TensorStream::Tensor]
      def placeholder_with_default(input, shape, name:)
        check = Arguments.new(:placeholder_with_default)
        default, dims = check.tensor(input), Inference::Dims.from(shape)
        check.refuse("the default has shape #{default.shape.shape}, not #{dims}") unless Inference::Dims.agree?(default.shape.shape, dims)
        _op(:placeholder_with_default, default, shape: dims, name:)
      end

      Inference.define(:placeholder_with_default, varying: true) { |op| op.declared(op.options[:shape]) }
      Gradients.define(:placeholder_with_default) { |_, grad| [grad] }

      Inference.define :const, routing: true do |op|
        dims = []
        value = op.options[:value]
        while value.is_a?(Array)
          dims << value.size
          value = value.first
        end
        value = value.op if value.is_a?(TensorStream::Tensor)
        inner = value.respond_to?(:shape) ? value.shape : []
        dims + (inner.is_a?(Array) ? inner : op.dims_of(value) || throw(:unknown))
      end
      Gradients::Edges.define(:const) { |node| Gradients::Edges.embedded(node.const_value).map(&:first) }
      Gradients.define :const do |node, grad, needed|
        paths = Gradients::Edges.embedded(node.const_value).map(&:last)
        each_needed(needed) { |position| paths[position].reduce(grad) { |part, index| op(:index, part, index) } }
      end

      TensorStream::Evaluator::RubyEvaluator.register_op(:const) do |_context, node, _inputs|
        value = node.options[:value]
        value.is_a?(Tensor) ? value.to_a : value
      end

      Inference.define(:placeholder, routing: true, outside_loops: true) { |op| op.declared(op.options[:shape]) }
      Inference.define(:zeros, :ones, type: Inference::Types::REQUESTED, own_type: true) { |op| op.generated }
      Inference.define(:zeros_like, :ones_like, shape_inputs: 1) { |op| op.dims(0) }
      Inference.define(:eye, own_type: true) { |op| Inference::Dims.from([op.value?(0), op.value?(1)]) }
      Gradients.non_differentiable :placeholder, :zeros, :ones, :zeros_like, :ones_like, :eye

      Inference.define(:fill) { |op| op.generated unless op.dims?(1)&.any? }
      Gradients.define(:fill) { |node, grad| [nil, unbroadcast(grad, node.inputs[1])] }

      Inference.define :range, type: ->(op) { op.options[:dtype] || op.promoted } do |op|
        first, last, step = Array.new(3) { |position| op.value?(position) }
        next [nil] unless [first, last, step].all?(Integer) && step != 0
        # TensorStream writes `range(n)` as a start of n and a limit of 0.
        next [((0...first).step(step).size if first >= 0 && step.positive?)] if last.zero? && !op.options[:bounded]

        [(first...last).step(step).size]
      end
      Gradients.non_differentiable :range

      # `range` cannot tell a limit of 0 from no limit, and ignores `dtype:`. `eye` makes only one matrix.
      module RangeArguments
        def eye(num_rows, batch_shape: nil, **options)
          return super(num_rows, **options) unless batch_shape

          matrix = super(num_rows, **options, name: nil)
          TF.broadcast_to(matrix, TF.concat([Indexing.lengths(Arguments.new(:eye), batch_shape), _op(:shape, matrix)], 0), name: options[:name])
        end

        def range(start = 0, limit = nil, delta = 1, name: "range", dtype: nil, output_type: :int32)
          Inference::Types.check(dtype)
          options = {name: name, dtype: dtype, output_type: output_type}
          # Only where it can matter, so that other saved graphs stay as they were.
          options[:bounded] = true if limit && !0.eql?(start) && (!limit.is_a?(Numeric) || limit.zero?)
          bounds = [start, limit || 0, delta]
          if Inference::Types.float?(dtype)
            bounds = (limit ? bounds : [0, start, delta]).map { |bound| TensorStream.convert_to_tensor(bound, dtype: dtype) }
          end
          _op(:range, *bounds, options)
        end

        TensorStream::Ops.prepend(self)
      end

      # TensorStream types an Array by its first or last item, so `[1, 2.5]` loses its fraction. Every Integer is int32,
      # a Rational gives nil, and tensors are noticed only at the top of an Array. It also lacks native values.
      module Conversions
        def constant(value, dtype: nil, shape: nil, **options)
          Inference::Types.check(dtype)
          return NativeConstant.new(value, dtype:, shape:, **options) if NativeConstant.source?(value)
          if Conversions.empty_inside?(value, shape)
            return TensorStream.zeros(shape, dtype: dtype || Literals.type(value) || :float32, name: options.fetch(:name, "Const"))
          end
          raise TensorStream::ValueError, "a constant must be real, not #{value}" if value.is_a?(Complex) && !value.imaginary.zero?

          value = Float(value) if value.is_a?(Numeric) && !value.integer?
          items, items_type = Conversions.few_items(value, dtype, shape)
          return NativeConstant.new(items, dtype: items_type, shape:, fill: true, **options) if items

          type = Literals.type(value) unless dtype
          return super unless type

          last = value
          last = last.last while last.is_a?(Array)
          Conversions.note(super(value, dtype: type, shape:, **options), last)
        end

        # Every input of every node comes through here, so it binds its own arguments.
        def convert_to_tensor(given = nil, type = nil, label = nil, value: given, dtype: type, name: label)
          Inference::Types.check(dtype)
          return value if value.nil? || value.is_a?(TensorStream::Tensor)
          return convert_to_tensor(value.to_int, dtype:, name:) if value.is_a?(Dimension)
          return NativeConstant.new(value, dtype:, name:, internal: true) if NativeConstant.source?(value)

          if value.is_a?(Array) && value.none?(TensorStream::Tensor) && Literals.leaves(value).any?(TensorStream::Tensor)
            return TensorStream.stack(value)
          end

          natural = Literals.type(value) unless dtype
          constant = super(value, dtype: natural || dtype, name:)
          natural ? Conversions.note(constant, value) : constant
        end

        def placeholder(dtype, **options)
          Inference::Types.check(dtype)
          super
        end

        # Nested Arrays cannot hold the lengths that follow a 0, and would be too many after large ones. An op makes such a constant.
        def self.empty_inside?(value, shape)
          return false unless shape.is_a?(Array) && shape.all?(Integer) && shape.include?(0) && (value in Numeric | [])

          shape[...-1].to_a.then { |outer| outer.include?(0) || Repeats.many?(1, outer) }
        end

        # If `value` has only a few items for a large shape: those as a Tensor, and the constant's type.
        def self.few_items(value, dtype, shape)
          return unless shape.is_a?(Array) && shape.all?(Integer) && shape.all?(1..) && Repeats.many?(1, shape)

          items = Literals.leaves(value)
          return unless Repeats.many?(items.size, shape) && items.all? { |item| item in Numeric | String | true | false }

          type = dtype || Literals.type(items) || TensorStream::Tensor.detect_type(items.last)
          [Tensor.new((type == :string) ? items.map(&:to_s) : items, dtype: holder(items, type)), type]
        end

        # A type that loses nothing of `items`. Each run's numerics decide how they are rounded or wrapped.
        def self.holder(items, type)
          return :float64 if Inference::Types.float?(type)
          return type unless Inference::Types.integer?(type)

          (items.grep(Numeric).any? { |item| item >= 2**63 }) ? :uint64 : :int64
        end

        # Marks a constant to which TensorStream, going by `sample`, would have given another type.
        def self.note(constant, sample)
          constant.op.loosely_typed = true if constant.data_type != TensorStream::Tensor.detect_type(sample)
          constant
        end

        TensorStream::Utils.prepend(self)
      end

      # `constant(values, shape:)` nests the values wrongly from rank 3, and ignores the shape at other times.
      # `constant(false)` is taken for a missing value, and holds nil.
      module Constants
        def initialize(data_type, rank, shape, options = {})
          value = options[:value]
          if value.is_a?(Array) && shape.is_a?(Array) && shape.all?(Integer) && shape.all?(1..) && shape != shape_eval(value)
            options = options.merge(value: Repeats.nested(value.flatten, shape) || value)
          elsif false.equal?(value)
            filled = shape.reverse.reduce(TensorStream::Tensor.cast_dtype(false, data_type)) { |item, length| Array.new(length) { item } }
            options = options.merge(value: filled)
          end
          super
          @value = op.options[:value] = false if false.equal?(options[:value])
          @shape = TensorStream::TensorShape.new(op.shape.shape)
          @rank = @shape.rank
        end

        TensorStream::Constant.prepend(self)
      end

      TensorStream.extend(self)
    end
  end
end
