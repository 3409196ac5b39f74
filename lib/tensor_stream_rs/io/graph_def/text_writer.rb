# frozen_string_literal: true

module TensorStreamRs
  module GraphDef
    # Writes a graph as valid protocol buffer text. This is `as_graph_def`.
    # The ops keep TensorStream's names and inputs.
    # The private methods give Arrays of lines.
    module TextWriter
      # Options that the node's own fields give, or that are written in another form.
      OMITTED_OPTIONS = %i[name internal_name value shape].freeze
      LIST_FIELDS = {
        float32: "float_val", float64: "double_val", int64: "int64_val", uint32: "uint32_val", uint64: "uint64_val",
        boolean: "bool_val", string: "string_val"
      }.freeze

      # A constant's elements, and the type that the file declares for them.
      Constant = Struct.new(:tensor, :dtype)

      class << self
        # @return [String]
        def graph(tensors)
          lines = tensors.flat_map { |tensor| node(tensor.op) }
          (lines + message("versions", ["producer: 26"])).join("\n")
        end

        private

        def node(node)
          op = node.operation.to_s.split("_").map(&:capitalize).join
          entries = attributes(node).flat_map do |key, value|
            message("attr", ["key: #{quote(key)}", *message("value", attribute(value))])
          end
          message("node", ["name: #{quote(node.name)}", "op: #{quote(op)}", *inputs(node), *entries])
        rescue TensorStream::ValueError => error
          raise NodeErrors.about(node, :Value, "cannot write it as text: #{error.message}"), cause: nil
        end

        # An input that is left out has an empty name, unless it comes last.
        def inputs(node)
          given = node.inputs.reverse.drop_while(&:nil?).reverse.flatten
          given.map { |input| "input: #{quote(input&.op&.name)}" }
        end

        def attributes(node)
          type = Inference::Types.canonical(node.data_type)
          given = node.options.reject { |key, value| omitted?(key, value) }
          if node.operation == :const
            given[:value] = constant(node.options[:value], type)
          else
            given[:shape] = declared_shape(node)
          end
          given[:dtype] = type if node.operation == :placeholder
          given = {T: type, **given} if Types.name_of(type)
          given.compact
        end

        def omitted?(key, value)
          value.nil? || OMITTED_OPTIONS.include?(key) || key.start_with?("__") || value.is_a?(TensorStream::Variable)
        end

        def declared_shape(node)
          shape = %i[placeholder variable_v2].include?(node.operation) ? node.shape : node.options[:shape]
          shape && TensorStream::TensorShape.new(Inference::Dims.from(shape))
        end

        # Floats keep every digit, as :ruby numerics uses them all.
        def constant(value, type)
          return if value.nil?
          raise TensorStream::ValueError, "its value holds other nodes" if holds_nodes?(value)
          return integer_constant(value, type) if Inference::Types.integer?(type)

          held_type = (Inference::Types.float?(type) || type == :unknown) ? :float64 : type
          tensor = value.is_a?(Tensor) ? value : Tensor.new(value, dtype: held_type)
          Constant.new(tensor, Types.name_of(type) ? type : tensor.dtype)
        end

        def holds_nodes?(value)
          value.is_a?(Array) && value.flatten.any?(TensorStream::Tensor)
        end

        # One whose type cannot hold its values is written in a type that can.
        def integer_constant(value, type)
          tensor = Tensor.new(value)
          tensor = Tensor.new(value, dtype: :float64) if Inference::Types.float?(tensor.dtype)
          tensor = HeldValues.exact_cast(tensor, type) || tensor
          Constant.new(tensor, tensor.dtype)
        end

        def attribute(value)
          case value
          in Constant then tensor(value.tensor, value.dtype)
          in true | false then ["b: #{value}"]
          in Integer then ["i: #{value}"]
          in Numeric then ["f: #{Float(value)}"]
          in Symbol if Types.name_of(value) then ["type: #{Types.name_of(value)}"]
          in String | Symbol then ["s: #{quote(value)}"]
          in TensorStream::TensorShape then shape("shape", value.shape)
          in TensorStream::Tensor if value.op.operation == :const then attribute(value.op.const_value)
          in [Array, *] then tensor(Tensor.new(value, dtype: :int64), :int64)
          in Array then list(value)
          else raise TensorStream::ValueError, "an option is a #{value.class}"
          end
        end

        # A list has items of one kind.
        def list(items)
          items = items.map { |item| Float(item) } if items.all?(Numeric) && !items.all?(Integer)
          message("list", items.flat_map { |item| attribute(item) })
        end

        def tensor(tensor, dtype)
          elements = if listed?(tensor, dtype)
            field = LIST_FIELDS.fetch(dtype, "int_val")
            tensor.reshape(-1).to_a.map { |item| "#{field}: #{item.is_a?(String) ? quote(item) : item}" }
          else
            ["tensor_content: #{quote(tensor.cast(dtype).to_binary)}"]
          end
          message("tensor", ["dtype: #{Types.name_of(dtype)}", *shape("tensor_shape", tensor.shape), *elements])
        end

        # Whether to write the elements one by one, and not as raw bytes.
        def listed?(tensor, dtype)
          return true if dtype == :string
          return dtype != :float16 if tensor.rank.zero?

          # Raw bytes would round these.
          dtype == :float32 && tensor.cast(dtype).cast(tensor.dtype) != tensor
        end

        def shape(field, dims)
          return message(field, ["unknown_rank: true"]) unless dims

          message(field, dims.flat_map { |length| message("dim", ["size: #{length || -1}"]) })
        end

        def message(field, lines)
          ["#{field} {", *lines.map { |line| "  #{line}" }, "}"]
        end

        def quote(text) = Protobuf::Escapes.quote(text.to_s)
      end
    end
  end
end
