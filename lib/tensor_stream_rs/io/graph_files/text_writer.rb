# frozen_string_literal: true

module TensorStreamRs
  module GraphFiles
    # Writes a graph as protocol buffer text. The ops keep TensorStream's names and inputs.
    module TextWriter
      OMITTED = %i[name internal_name value shape].freeze

      class << self
        def graph(nodes)
          lines = nodes.flat_map { |tensor| node(tensor.op) }
          [*lines, *message("versions", ["producer: 26"])].join("\n")
        end

        # An input that is left out has an empty name.
        def node(node)
          inputs = node.inputs.reverse.drop_while(&:nil?).reverse.flatten.map { |input| "input: #{quote(input&.op&.name)}" }
          attributes = attributes(node).flat_map do |key, value|
            message("attr", ["key: #{quote(key)}", *message("value", attribute(value))])
          end
          message("node", ["name: #{quote(node.name)}", "op: #{quote(node.operation.to_s.split("_").map(&:capitalize).join)}", *inputs, *attributes])
        rescue TensorStream::ValueError => error
          raise NodeErrors.about(node, :Value, "cannot write it as text: #{error.message}"), cause: nil
        end

        def message(name, lines) = ["#{name} {", *lines.map { |line| "  #{line}" }, "}"]

        private

        def attributes(node)
          type = Inference::Types.canonical(node.data_type)
          given = node.options.reject do |key, value|
            value.nil? || OMITTED.include?(key) || key.start_with?("__") || value.is_a?(TensorStream::Variable)
          end
          given[:value] = constant(node.options[:value], type) if node.operation == :const
          shape = %i[placeholder variable_v2].include?(node.operation) ? node.shape : node.options[:shape]
          given[:shape] = TensorStream::TensorShape.new(Inference::Dims.from(shape)) if shape && node.operation != :const
          given[:dtype] = type if node.operation == :placeholder
          {T: (type if type_name(type)), **given}.compact
        end

        # Floats keep every digit, as :ruby numerics uses them all.
        def constant(value, type)
          return if value.nil?
          return integer_constant(value, type) if Inference::Types.integer?(type)

          held = (Inference::Types.float?(type) || type == :unknown) ? :float64 : type
          tensor = value.is_a?(Tensor) ? value : Tensor.new(value, dtype: held)
          [tensor, type_name(type) ? type : tensor.dtype]
        end

        # One whose type cannot hold its values is written in a type that can.
        def integer_constant(value, type)
          tensor = Tensor.new(value)
          tensor = Tensor.new(value, dtype: :float64) if Inference::Types.float?(tensor.dtype)
          tensor = HeldValues.exact_cast(tensor, type) || tensor
          [tensor, tensor.dtype]
        end

        def attribute(value)
          case value
          in [Tensor => tensor, Symbol => type] then tensor(tensor, type)
          in true | false then ["b: #{value}"]
          in Integer then ["i: #{value}"]
          in Numeric then ["f: #{value.to_f}"]
          in Symbol if type_name(value) then ["type: #{type_name(value)}"]
          in String | Symbol then ["s: #{quote(value)}"]
          in TensorStream::TensorShape then shape("shape", value.shape)
          in TensorStream::Tensor if value.op.operation == :const then attribute(value.op.const_value)
          in [Array, *] then tensor(Tensor.new(value, dtype: :int64), :int64)
          in Array then message("list", value.flat_map { |item| attribute(item) })
          else raise TensorStream::ValueError, "an option is a #{value.class}"
          end
        end

        def tensor(tensor, type)
          fields = {float32: "float", float64: "double", int64: "int64", uint32: "uint32", uint64: "uint64", boolean: "bool", string: "string"}
          field = fields.fetch(type, "int")
          listed = type == :string || (tensor.rank.zero? && type != :float16) || (type == :float32 && tensor.cast(type).cast(tensor.dtype) != tensor)
          items = tensor.reshape(-1).to_a.map { |item| "#{field}_val: #{item.is_a?(String) ? quote(item) : item}" } if listed
          content = items || "tensor_content: #{quote(tensor.cast(type).to_binary)}"
          message("tensor", ["dtype: #{type_name(type)}", *shape("tensor_shape", tensor.shape), *content])
        end

        def shape(name, dims)
          message(name, dims ? dims.flat_map { |length| message("dim", ["size: #{length || -1}"]) } : ["unknown_rank: true"])
        end

        def type_name(type) = Attributes::TYPES.find { |_, (own, _)| own == Inference::Types.canonical(type) }&.first

        def quote(text) = "\"#{TextFormat.escape(text.to_s.b)}\""
      end
    end
  end
end
