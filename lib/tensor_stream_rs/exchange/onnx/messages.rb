# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Onnx
      # The messages that an exported model is made of.
      module Messages
        class << self
          def tensor(tensor, name = nil)
            data = (tensor.dtype == :string) ? {string_data: tensor.reshape(-1).to_a} : {raw_data: tensor}
            {name:, dims: tensor.shape, data_type: TYPES.index(tensor.dtype), **data}
          end

          def port(name, dtype, shape)
            dim = shape&.map { |length| length.is_a?(Integer) ? {dim_value: length} : {dim_param: length} }
            {name:, type: {tensor_type: {elem_type: TYPES.index(dtype), shape: dim && {dim:}}}}
          end

          def node(op_type, input, output, attributes)
            {op_type:, input:, output:, name: output.first, attribute: attributes.map { |name, value| attribute(name.to_s, value) }}
          end

          private

          def attribute(name, value)
            key = {Float => :f, Integer => :i, String => :s, Hash => :g, Array => :ints}.fetch(value.class)
            {:name => name, :type => ATTRIBUTE_FIELDS.key(key), key => value}
          end
        end
      end
    end
  end
end
