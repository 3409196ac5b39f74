# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Onnx
      # The messages that an exported model is made of.
      module Messages
        ATTRIBUTE_FIELD_BY_CLASS = {Float => :f, Integer => :i, String => :s, Hash => :g, Array => :ints}.freeze

        class << self
          def tensor(tensor, name = nil)
            message = {name:, dims: tensor.shape, data_type: TYPES.index(tensor.dtype)}
            return message.merge(string_data: tensor.reshape(-1).to_a) if tensor.dtype == :string

            message.merge(raw_data: tensor)
          end

          # @param shape [Array<Integer, String>, nil] lengths and symbolic names; nil for any rank
          def port(name, dtype, shape)
            dim = shape&.map { |length| dimension(length) }
            tensor_type = {elem_type: TYPES.index(dtype), shape: dim && {dim:}}
            {name:, type: {tensor_type:}}
          end

          # A node is named after its first output.
          def node(op_type, input, output, attributes)
            attribute = attributes.map { |name, value| attribute(name.to_s, value) }
            {op_type:, input:, output:, name: output.first, attribute:}
          end

          private

          def dimension(length)
            length.is_a?(Integer) ? {dim_value: length} : {dim_param: length}
          end

          def attribute(name, value)
            field = ATTRIBUTE_FIELD_BY_CLASS.fetch(value.class)
            {:name => name, :type => ATTRIBUTE_FIELDS.key(field), field => value}
          end
        end
      end
    end
  end
end
