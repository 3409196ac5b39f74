# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module GraphDef
      # Turns a decoded graph into a {Definition}. Its inputs are its placeholders, and its outputs what nothing reads.
      class Reader
        LISTS = {
          float32: :float_val, float64: :double_val, int64: :int64_val, boolean: :bool_val, float16: :half_val, uint32: :uint32_val,
          uint64: :uint64_val, string: :string_val
        }.freeze
        NO_RESULTS = %w[Assert Const NoOp Placeholder].freeze
        # Hints for TensorFlow itself, and what the inputs already say: their types and how many they are.
        IMPLIED = /\A(_|N\z|Index\z|SrcT\z|T(?!runcate)\w*\z|use_cudnn_on_gpu\z|grad_[abxy]\z)/

        def read(graph)
          @nodes = graph.fetch(:node, []).to_h { |node| [node.fetch(:name, ""), node] }
          raise FormatError, "two of its nodes have one name" if @nodes.size < graph.fetch(:node, []).size

          results = unread_nodes
          needed = Traversal.postorder(results) { |node| sources(node).map { |name, _| named(name) } }.keys
          kinds = needed.group_by { |node| {"Placeholder" => :inputs, "Const" => :weights}.fetch(node[:op], :nodes) }
          counts = needed.flat_map { |node| sources(node) }.group_by(&:first).transform_values { |reads| reads.map(&:last).max + 1 }
          body = Body.new(
            inputs: @nodes.values.select { |node| node[:op] == "Placeholder" && counts.key?(node[:name]) }.map { |node| input(node) },
            outputs: results.map { |node| Port.new(name: node.fetch(:name, "")) },
            weights: kinds.fetch(:weights, []).to_h { |node| [node[:name], weight(node)] },
            nodes: kinds.fetch(:nodes, []).map { |node| node(node, counts.fetch(node[:name], 1)) }, declared: {}, defaults: {}
          )
          Definition.new(body:, functions: {}, metadata: {})
        end

        private

        def unread_nodes
          read = @nodes.values.flat_map { |node| node.fetch(:input, []) }.to_set { |input| input.b.delete_prefix("^").sub(/:\d+\z/, "") }
          unread = @nodes.reject { |name, node| read.include?(name.b) || NO_RESULTS.include?(node[:op]) }.values
          unread.empty? ? raise(FormatError, "it is neither an ONNX model nor a graph with an output") : unread
        end

        def named(name) = @nodes.fetch(name) { raise FormatError, "nothing computes #{name.inspect}" }

        # The nodes and their outputs that a node reads. A frozen graph has no state for a control input to order.
        def sources(node)
          node.fetch(:input, []).map(&:scrub).grep_v(/\A\^/).map do |input|
            (input =~ /\A(.*):(\d{1,4})\z/m) ? [$1.to_s, $2.to_i] : [input, 0]
          end
        end

        def value_name(name, output) = output.zero? ? name : "#{name}:#{output}"

        def node(message, count)
          name = message.fetch(:name, "")
          given = attributes(message).reject { |key, value| key.match?(IMPLIED) && (key.start_with?("_") || !value.is_a?(Unsupported)) }
          Node.new(name:, op: "tensorflow.#{message[:op]}", opset: 1, attributes: given,
            inputs: sources(message).map { |source, output| value_name(source, output) },
            outputs: Array.new(count) { |output| value_name(name, output) })
        end

        def input(node)
          type, shape = attributes(node).values_at("dtype", "shape")
          unless type in Symbol | Unsupported
            raise FormatError, "the placeholder #{node[:name].inspect} has no dtype, so TensorFlow did not write it"
          end

          Port.new(name: node[:name], type:, shape: (shape if shape.is_a?(Array)))
        end

        def weight(node)
          value = attributes(node)["value"]
          (value in Tensor | Unsupported) ? value : raise(FormatError, "the constant #{node[:name].inspect} has no value")
        end

        def attributes(node)
          node.fetch(:attr, []).to_h { |entry| [entry.fetch(:key, "").scrub, attribute(entry[:key], entry.fetch(:value, {}))] }
        end

        def attribute(name, message)
          kind, value = message.first
          case kind
          when nil then Unsupported.new("the kind of the attribute #{name}")
          when :b then value != 0
          when :type then GraphDef.dtype(value)
          when :shape then shape(value)
          when :tensor then tensor(value)
          when :list then value.values.flat_map(&:to_a)
          else value
          end
        end

        def shape(message)
          Inference::Dims.from(message.fetch(:dim, []).map { |dim| dim.fetch(:size, 0) }) if message.fetch(:unknown_rank, 0).zero?
        end

        def tensor(message)
          dtype, dims = GraphDef.dtype(message.fetch(:dtype, 0)), shape(message.fetch(:tensor_shape, {}))
          return dtype if dtype.is_a?(Unsupported)
          raise FormatError, "a constant cannot have the shape #{dims.inspect}" unless dims&.all?

          content = message[:tensor_content]
          (content&.size&.positive? && dtype != :string) ? Native.reinterpret(content, dtype, dims.compact) : listed(message, dtype, dims.compact)
        end

        # The last item is repeated as needed, and none means zeros. float16 is listed as its bits.
        def listed(message, dtype, dims)
          given, count = message.fetch(LISTS.fetch(dtype, :int_val), []), dims.reduce(1, :*)
          return Tensor.new(shape: [], dtype:).broadcast_to(dims) if given.size.zero?
          raise FormatError, "a constant of shape #{dims} has #{given.size} items" if given.size > count

          items = (dtype == :float16) ? Native.reinterpret(given.cast(:uint16), dtype, [given.size]) : Tensor.new(given).cast(dtype)
          return items.reshape(dims) if items.size == count

          Repeats.check_file(items.size, dims)
          Repeats.tensor(items, dims)
        end
      end
    end
  end
end
