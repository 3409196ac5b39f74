# frozen_string_literal: true

module TensorStreamRs
  # What `constant_initializer` gives. It builds its value once the variable's shape and type are known.
  # @api private
  class ConstantInitializer < TensorStream::Initializer
    def initialize(value, dtype)
      @value = NativeConstant.source?(value) ? NativeConstant.tensor_from(value) : value
      super(-> { build(nil, dtype) })
    end

    def build(dims, dtype)
      if @value in Array | Tensor
        TensorStream.constant(@value, dtype: dtype, shape: dims).op
      else
        TensorStream._op(:fill, nil, TensorStream.convert_to_tensor(@value, dtype: dtype))
      end
    end

    def shape
      case @value
      when Tensor then TensorStream::TensorShape.new(@value.shape)
      when Array then TensorStream::TensorShape.new(TensorStream.shape_eval(@value))
      end
    end
  end
end
