# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # Checks what a user connects or feeds to a model's inputs.
    module Inputs
      class << self
        # @param given [Hash] tensors, or values that become constants, by the inputs' names
        # @return [Hash{String => TensorStream::Tensor}]
        def check(body, given)
          refuse "inputs must be a Hash of names and tensors, not #{Errors.kind_of(given)}" unless given.is_a?(Hash)

          given.to_h do |name, value|
            port = port_named(body, name.to_s)
            type = port.type
            # A type that we lack is reported with the rest of what the model needs.
            [port.name, type.is_a?(Symbol) ? tensor(port, type, value) : value]
          end
        end

        # What to feed to an input. A cast to an integer type would wrap 300 to 44, or drop a fraction, so it is
        # checked.
        def feed(name, value, type)
          refuse "the input #{name} needs a value, not nil" if value.nil?
          return in_utf8(value) if type == :string
          return value unless Inference::Types.integer?(type)
          return value if value.is_a?(Tensor) && value.dtype == type

          converted = Tensor.new(value, dtype: type)
          return converted if converted.cast(:float64) == Tensor.new(value, dtype: :float64)

          refuse "the input #{name} is #{type}, which cannot hold the numbers given"
        end

        # What to feed for a growing cache: a position-major view. For a `present` of ours, that is the engine's own
        # buffer again, so it grows in place.
        def past(port, value)
          tensor = value.is_a?(Tensor) ? value : Tensor.new(value, dtype: port.type)
          tensor = with_inner_axes(port, tensor) unless declared_shape?(port, tensor.shape)
          tensor.__send__(:native_permuted, Shared::Caches::TO_STORED)
        end

        # The inverse of {past}.
        def present(stored) = stored.__send__(:native_permuted, Shared::Caches::FROM_STORED)

        # The engine holds an integer of 4 or 2 bits in a byte, which has room for more.
        def check_range(name, value, range)
          numbers = Tensor.new(value, dtype: :int64).reshape(-1).to_a
          return if numbers.all? { |number| range.cover?(number) }

          refuse "the input #{name} holds only #{range.begin} to #{range.end}"
        end

        # A model of a data frame has an input for each column.
        # @param feeds [Hash{String => Object}] those of a run that failed
        def check_rows(feeds)
          rows = feeds.transform_values { |value| shape_of(value).first }.compact
          return if rows.values.uniq.size <= 1

          counts = rows.uniq(&:last).map { |name, count| "#{name} has #{count}" }
          refuse "the inputs must have equal numbers of rows, but #{counts.join(" and ")}"
        end

        # Nested Arrays are taken to be regular.
        def shape_of(value)
          return [value.size, *shape_of(value.first)] if value.is_a?(Array)

          value.respond_to?(:shape) ? value.shape : []
        end

        private

        # A model's own texts are UTF-8, and are compared byte by byte. Binary Strings stay as they are.
        def in_utf8(value)
          elements = (value.is_a?(Tensor) && value.dtype == :string) ? value.to_a : value
          return value if comparable?(elements)

          converted = elements.is_a?(Array) ? elements.map { |item| in_utf8(item) } : Utf8.from(elements)
          value.is_a?(Tensor) ? Tensor.new(converted) : converted
        end

        def comparable?(value)
          case value
          when String then value.encoding == Encoding::BINARY || Utf8.valid?(value)
          when Array then value.all? { |item| comparable?(item) }
          else true
          end
        end

        # It runs for every cache of every token, so it allocates nothing.
        def declared_shape?(port, shape)
          declared = port.shape || shape
          return false unless shape.size == declared.size

          shape.each_index { |axis| return false if declared[axis].is_a?(Integer) && declared[axis] != shape[axis] }
          true
        end

        # An empty Array cannot show the lengths of its inner axes. Any other wrong shape is refused.
        def with_inner_axes(port, tensor)
          inner = (Inference::Dims.from(port.shape) || []).drop(tensor.rank)
          shape = tensor.shape + inner.map { |length| length || 0 }
          return Tensor.new(shape:, dtype: port.type) if tensor.size.zero? && declared_shape?(port, shape)

          refuse "the input #{port.name} must have shape #{port.shape}, not #{tensor.shape}"
        end

        def port_named(body, name)
          port = body.inputs.find { |input| input.name == name }
          return port if port

          required = body.required_inputs.map(&:name)
          refuse "the model has no input named #{name}; it takes #{required.join(", ")}"
        end

        def tensor(port, type, value)
          tensor = value.is_a?(TensorStream::Tensor) ? value : constant(port.name, value, type)
          refuse "the input #{port.name} is in another graph" unless tensor.graph.equal?(TensorStream.get_default_graph)
          unless Inference::Types.same?(tensor.data_type, type)
            refuse "the input #{port.name} must be #{type}, not #{tensor.data_type}"
          end
          unless Inference::Dims.agree?(Inference::Dims.from(port.shape), tensor.shape.shape)
            refuse "the input #{port.name} must have shape #{port.shape}, not #{tensor.shape.shape}"
          end

          tensor
        end

        def constant(name, value, type)
          NativeConstant.new(Tensor.new(feed(name, value, type), dtype: type))
        end

        def refuse(problem)
          raise TensorStream::ValueError, problem
        end
      end
    end
  end
end
