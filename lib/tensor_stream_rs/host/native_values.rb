# frozen_string_literal: true

require_relative "../native_constant"

module TensorStreamRs
  module Host
    # Lets a {Tensor} or a Numo array stand wherever TensorStream takes a nested Array.
    module NativeValues
      def constant(value, **options)
        NativeConstant.source?(value) ? NativeConstant.new(value, **options) : super
      end

      def convert_to_tensor(value, **options)
        NativeConstant.source?(value) ? NativeConstant.new(value, **options, internal: true) : super
      end

      TensorStream::Utils.prepend(self)

      # A copy of a node, with nested Arrays in place of the Tensor that it holds; nil if it holds none.
      def self.spelled_out(node)
        value = node.options[:value]
        node.dup.tap { |copy| copy.instance_variable_set(:@options, node.options.merge(value: value.to_a)) } if value.is_a?(Tensor)
      end

      # What the builders and the serializers see.
      module Nodes
        # Builders look at every constant, but can use only such small ones as shapes and axes.
        LARGEST_READ = 1024

        def const_value
          value = super
          (value.is_a?(Tensor) && value.shape.reduce(1) { |count, size| count * [size, 1].max } <= LARGEST_READ) ? value.to_a : value
        end

        def to_h = NativeValues.spelled_out(self)&.to_h || super

        TensorStream::Operation.prepend(self)
      end

      # The pbtxt writer.
      module Text
        private

        def tensor_value(tensor) = super(NativeValues.spelled_out(tensor.op) || tensor)

        def process_options(node) = super(NativeValues.spelled_out(node) || node)

        TensorStream::Pbtext.prepend(self)
      end

      # An operand takes its partner's type if that is a float. Otherwise it keeps its own, and the two are promoted.
      module Operands
        def beside(tensor, value, exact: false)
          return super unless NativeConstant.source?(value)
          return TensorStream.convert_to_tensor(value, dtype: tensor.data_type) if Inference::Types.float?(tensor.data_type)

          TensorStream.convert_to_tensor(value).tap { |constant| constant.op.loosely_typed = true }
        end

        Literals.singleton_class.prepend(self)
      end

      # What is assigned takes the variable's type.
      module Assignments
        def assign(value, **options) = super(Assignments.typed(value, data_type), **options)

        def assign_add(value, **options) = super(Assignments.typed(value, data_type), **options)

        def assign_sub(value, **options) = super(Assignments.typed(value, data_type), **options)

        def self.typed(value, dtype) = NativeConstant.source?(value) ? TensorStream.convert_to_tensor(value, dtype:) : value

        TensorStream::Variable.prepend(self)
      end

      # `constant_initializer`.
      module InitialConstants
        def initialize(value, dtype)
          super(NativeConstant.source?(value) ? NativeConstant.tensor_from(value) : value, dtype)
        end

        def build(dims, dtype) = @value.is_a?(Tensor) ? TensorStream.constant(@value, dtype:, shape: dims).op : super

        def shape = @value.is_a?(Tensor) ? TensorStream::TensorShape.new(@value.shape) : super

        Initializers::Constant.prepend(self)
      end

      TensorStream::Evaluator::RubyEvaluator.register_op(:const) do |_context, node, _inputs|
        value = node.options[:value]
        value.is_a?(Tensor) ? value.to_a : value
      end
    end
  end
end
