# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Onnx
      # Turns an ONNX model's message into a {Definition}. What we lack stays in it as an {Unsupported}, so that one
      # error can name it all.
      class Reader
        # A scalar attribute that has its kind's default value may leave that out.
        SCALAR_DEFAULTS = {f: 0.0, i: 0, s: ""}.freeze
        OWN_DOMAIN = ""
        CLASSIC_DOMAIN = "ai.onnx.ml"

        # @param path [String, nil] nil for a model that came from an IO
        def initialize(path)
          @tensors = Tensors.new(path)
        end

        def read(model)
          opsets = opsets(model)
          graph = model[:graph] or raise FormatError, "it holds no graph"
          Definition.new(
            body: body(graph, opsets),
            functions: functions(model, opsets),
            metadata: model.fetch(:metadata_props, []).to_h { |entry| [entry.fetch(:key, ""), entry.fetch(:value, "")] }
          )
        end

        private

        # @return [Hash{String => Integer}] the version of each domain that a model or a function uses
        def opsets(owner)
          versions = owner.fetch(:opset_import, []).to_h { |opset| [domain(opset), opset.fetch(:version, 0)] }
          version = versions[OWN_DOMAIN]
          # Converters of classic models declare the lowest opset that has their few other ops.
          accepted = versions.key?(CLASSIC_DOMAIN) ? 1..OPSETS.max : OPSETS
          if version && !accepted.cover?(version)
            raise FormatError, "it uses opset #{version}, but only #{OPSETS.min} to #{OPSETS.max} are supported"
          end

          versions
        end

        # A Hash would copy a key that is not frozen.
        def name_of(message) = message.fetch(:name, "").freeze

        def domain(message)
          name = message.fetch(:domain, OWN_DOMAIN)
          (name == "ai.onnx") ? OWN_DOMAIN : name
        end

        def op_name(message, key)
          name = message.fetch(key, "")
          return name unless message.key?(:domain) || message.key?(:overload)

          [domain(message), name, message.fetch(:overload, "")].reject(&:empty?).join(".")
        end

        def body(graph, opsets)
          Body.new(
            inputs: ports(graph, :input),
            outputs: ports(graph, :output),
            weights: weights(graph),
            nodes: nodes(graph, opsets),
            ranks: ranks(graph),
            defaults: {}
          )
        end

        def functions(model, opsets)
          model.fetch(:functions, []).to_h { |message| [op_name(message, :name), function(message, opsets)] }
        end

        def function(message, model_opsets)
          opsets = model_opsets.merge(opsets(message))
          Body.new(
            inputs: message.fetch(:input, []).map { |name| Port.new(name:) },
            outputs: message.fetch(:output, []).map { |name| Port.new(name:) },
            weights: {},
            nodes: nodes(message, opsets),
            ranks: {},
            defaults: attributes(message.fetch(:attribute_proto, []), opsets)
          )
        end

        def weights(graph)
          initializers = graph.fetch(:initializer, [])
          @tensors.read_ahead(initializers)
          weights = initializers.to_h do |tensor|
            [name_of(tensor), or_unsupported { @tensors.read(tensor) }]
          end
          graph.fetch(:sparse_initializer, []).each do |sparse|
            weights[sparse.dig(:values, :name)] = Unsupported.new("sparse initializers")
          end
          weights
        end

        def ranks(graph)
          declared = graph.fetch(:value_info, []) + graph.fetch(:output, [])
          declared.to_h do |info|
            shape = info.dig(:type, :tensor_type, :shape)
            [name_of(info), shape&.fetch(:dim, [])&.size]
          end
        end

        def ports(graph, key)
          graph.fetch(key, []).map { |info| port(info) }
        end

        def port(info)
          name = info.fetch(:name, "")
          tensor = info.dig(:type, :tensor_type)
          return container_port(name, info.fetch(:type, {})) unless tensor

          code = tensor.fetch(:elem_type, 0)
          type = or_unsupported { Onnx.held_dtype(code) }
          shape = tensor[:shape]&.fetch(:dim, [])&.map { |dim| length(dim) }
          Port.new(name:, type:, shape:, narrow_type: Onnx.narrow_type(code))
        end

        # A map, or a sequence of tensors or of maps.
        def container_port(name, type)
          item = type.dig(:sequence_type, :elem_type)
          map = (item || type)[:map_type]
          tensor = map ? map.dig(:value_type, :tensor_type) : item&.dig(:tensor_type)
          raise Unsupported, "inputs and outputs that are optional, sparse or nested" unless tensor

          dtype = Onnx.dtype(tensor.fetch(:elem_type, 0))
          return Port.new(name:, type: dtype, container: :array) unless map

          key_type = Onnx.dtype(map.fetch(:key_type, 0))
          Port.new(name:, type: dtype, container: item ? :array_of_hashes : :hash, key_type:)
        rescue Unsupported => unsupported
          Port.new(name:, type: unsupported)
        end

        # Some tools write -1 for an unknown length.
        def length(dim)
          value = dim[:dim_value]
          (value && value >= 0) ? value : dim[:dim_param]
        end

        def nodes(owner, opsets)
          owner.fetch(:node, []).map do |node|
            Node.new(
              name: node.fetch(:name, ""),
              op: op_name(node, :op_type),
              opset: opset(domain(node), opsets),
              inputs: value_names(node, :input),
              outputs: value_names(node, :output),
              attributes: attributes(node.fetch(:attribute, []), opsets)
            )
          end
        end

        def opset(domain, opsets)
          return opsets.fetch(domain, 1) unless domain == OWN_DOMAIN

          opsets.fetch(domain) { raise FormatError, "it does not say which opset it uses" }
        end

        # An empty name is an optional input or output that is left out.
        def value_names(node, key)
          names = node[key] || []
          names.map! { |name| name.freeze unless name.empty? }
        end

        def attributes(messages, opsets)
          messages.to_h { |message| [name_of(message), or_unsupported { attribute(message, opsets) }] }
        end

        def attribute(message, opsets)
          referenced = message[:ref_attr_name]
          return Reference.new(referenced) if referenced && !referenced.empty?

          field = ATTRIBUTE_FIELDS[message[:type]]
          case field
          when nil then raise Unsupported, "the kind of the attribute #{message[:name]}"
          when :t then @tensors.read(message.fetch(:t, {}))
          when :g then body(message.fetch(:g, {}), opsets)
          when :floats, :ints, :strings then message[field].to_a
          else message.fetch(field) { SCALAR_DEFAULTS.fetch(field) }
          end
        end

        def or_unsupported
          yield
        rescue Unsupported => unsupported
          unsupported
        end
      end
    end
  end
end
