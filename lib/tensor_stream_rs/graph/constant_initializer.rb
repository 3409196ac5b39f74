# frozen_string_literal: true

require_relative "shaped_initializer"

module TensorStreamRs
  # What `constant_initializer` gives. A single value fills the variable, and a list is laid out in its shape.
  # @api private
  class ConstantInitializer < ShapedInitializer
    def initialize(value, dtype)
      @value = NativeConstant.source?(value) ? NativeConstant.tensor_from(value) : value
      super(dtype)
    end

    def build(dims, dtype)
      return TensorStream.constant(@value, dtype:, shape: dims).op if @value in Array | Tensor

      # The shape is left out here, and is set by {ShapedInitializer.complete}.
      TensorStream._op(:fill, nil, TensorStream.convert_to_tensor(@value, dtype:))
    end

    # The shape of a variable that is given none; nil for a single value.
    def shape
      value = @value
      case value
      when Tensor then TensorStream::TensorShape.new(value.shape)
      when Array then TensorStream::TensorShape.new(TensorStream.shape_eval(value))
      end
    end
  end
end
