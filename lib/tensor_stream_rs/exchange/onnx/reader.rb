# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Onnx
      # Turns a decoded model into a {Definition}. What we lack stays in it as an {Unsupported}, to be named with the rest.
      class Reader
        DEFAULTS = {f: 0.0, i: 0, s: ""}.freeze

        def initialize(path)
          @tensors = Tensors.new(path)
        end

        def read(model)
          opsets = opsets(model)
          graph = model[:graph] or raise FormatError, "it holds no graph"
          Definition.new(
            body: body(graph, opsets),
            functions: model.fetch(:functions, []).to_h { |function| [op_name(function, :name), function(function, opsets)] },
            metadata: model.fetch(:metadata_props, []).to_h { |entry| [entry.fetch(:key, ""), entry.fetch(:value, "")] }
          )
        end

        private

        def opsets(message)
          versions = message.fetch(:opset_import, []).to_h { |opset| [domain(opset), opset.fetch(:version, 0)] }
          own = versions[""]
          raise FormatError, "it uses opset #{own}, but only #{OPSETS.min} to #{OPSETS.max} are supported" if own && !OPSETS.cover?(own)

          versions
        end

        def domain(message) = message.fetch(:domain, "").then { |domain| (domain == "ai.onnx") ? "" : domain }

        def op_name(message, key) = [domain(message), message.fetch(key, ""), message.fetch(:overload, "")].reject(&:empty?).join(".")

        def body(graph, opsets)
          weights = graph.fetch(:initializer, []).to_h { |tensor| [tensor.fetch(:name, ""), or_unsupported { @tensors.read(tensor) }] }
          graph.fetch(:sparse_initializer, []).each do |sparse|
            weights[sparse.dig(:values, :name)] = Unsupported.new("sparse initializers")
          end
          inputs, outputs, inner = %i[input output value_info].map { |key| graph.fetch(key, []).map { |info| port(info) } }
          Body.new(inputs:, outputs:, weights:, nodes: nodes(graph, opsets), declared: (inner + outputs).to_h { |port| [port.name, port] }, defaults: {})
        end

        def function(function, outer)
          opsets = outer.merge(opsets(function))
          inputs, outputs = %i[input output].map { |key| function.fetch(key, []).map { |name| Port.new(name:) } }
          Body.new(inputs:, outputs:, weights: {}, nodes: nodes(function, opsets), declared: {}, defaults: attributes(function[:attribute_proto], opsets))
        end

        def port(info)
          tensor = info.dig(:type, :tensor_type)
          type = tensor ? or_unsupported { Onnx.dtype(tensor.fetch(:elem_type, 0)) } : Unsupported.new("inputs and outputs that are not tensors")
          shape = tensor&.dig(:shape)&.fetch(:dim, [])&.map { |dim| (dim[:dim_value] in 0..) ? dim[:dim_value] : dim[:dim_param] }
          Port.new(name: info.fetch(:name, ""), type:, shape:)
        end

        def nodes(owner, opsets)
          owner.fetch(:node, []).map do |node|
            inputs, outputs = %i[input output].map { |key| node.fetch(key, []).map { |name| name unless name.empty? } }
            opset = opsets.fetch(domain(node)) { domain(node).empty? ? raise(FormatError, "it does not say which opset it uses") : 1 }
            Node.new(name: node.fetch(:name, ""), op: op_name(node, :op_type), opset:, inputs:, outputs:, attributes: attributes(node[:attribute], opsets))
          end
        end

        def attributes(list, opsets) = list.to_a.to_h { |attribute| [attribute.fetch(:name, ""), or_unsupported { attribute(attribute, opsets) }] }

        def attribute(message, opsets)
          return Reference.new(message[:ref_attr_name]) unless message.fetch(:ref_attr_name, "").empty?

          case (key = ATTRIBUTE_FIELDS[message[:type]])
          when nil then raise Unsupported, "the kind of the attribute #{message[:name]}"
          when :t then @tensors.read(message.fetch(:t, {}))
          when :g then body(message.fetch(:g, {}), opsets)
          when :floats, :ints, :strings then Array(message[key])
          else message.fetch(key) { DEFAULTS.fetch(key) }
          end
        end

        def or_unsupported
          yield
        rescue Unsupported => lack
          lack
        end
      end
    end
  end
end
