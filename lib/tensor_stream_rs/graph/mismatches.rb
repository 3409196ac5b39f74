# frozen_string_literal: true

module TensorStreamRs
  module Inference
    # Finds operands whose static shapes cannot match.
    # @api private
    module Contradictions
      BROADCASTING = %i[
        add sub mul div real_div floor_div mod pow squared_difference max min atan2 equal not_equal less less_equal greater
        greater_equal logical_and logical_or bitwise_and bitwise_or bitwise_xor
      ].to_set.freeze
      OTHERS = %i[mat_mul stack concat reshape transpose squeeze bias_add conv2d where assign].to_set.freeze

      class << self
        # @return [String, nil] what is wrong
        def of(node)
          return unless BROADCASTING.include?(node.operation) ? node.shape.shape.nil? : OTHERS.include?(node.operation)
          return unless BuildContext.current.check_shapes

          problem = nil
          catch(:unknown) { problem = find(Operands.new(node), node) }
          return unless problem && certain?(node)

          "#{problem}; the operands have shapes #{node.inputs.compact.map { |input| input.shape.shape&.inspect || "?" }.join(", ")}"
        end

        private

        def find(op, node)
          case node.operation
          when :mat_mul then product(op)
          when :stack then "the shapes differ" if differ?(known(op, 0))
          when :concat then joined(op)
          when :reshape then reshaped(op)
          when :transpose then order(op) if op.inputs[1]
          when :squeeze then "an axis to drop is not of length 1" if op.list(:axis).any? { |axis| axis && ![1, nil].include?(op.dims(0).fetch(axis, 0)) }
          when :bias_add then "the bias does not suit the channels" unless Dims.agree?(op.dims(1), [op.dims(0)[(op.options[:data_format] == "NCHW") ? 1 : -1]])
          when :conv2d
            suits = Dims.agree?(op.dims(0), [nil] * 4) && Dims.agree?(op.dims(1), [nil, nil, op.dims(0)[3], nil])
            "the filter does not suit the channels" unless suits
          when :where then "the values do not broadcast" if op.inputs[1] && clash?(op.dims(1), op.dims(2))
          when :assign then assigned(op, node.graph.variable_names[op.options[:var_name].to_s])
          else "the shapes do not broadcast" if clash?(op.dims(0), op.dims(1))
          end
        end

        def known(op, first) = (first...op.inputs.size).filter_map { |position| op.dims?(position) }

        def clash?(left, right) = catch(:unknown) { Dims.broadcast(left, right) }.nil?

        def differ?(shapes) = shapes.any? && catch(:unknown) { Dims.merge(shapes) }.nil?

        def product(op)
          left, right = op.dims(0), op.dims(1)
          return "both must have rank 2 or more" if left.size < 2 || right.size < 2
          return "the batches do not broadcast" if clash?(left.take(left.size - 2), right.take(right.size - 2))

          unless Dims.agree?([left[op.options[:transpose_a] ? -2 : -1]], [right[op.options[:transpose_b] ? -1 : -2]])
            "the inner lengths differ"
          end
        end

        # `[]` joins tensors of any rank.
        def joined(op)
          axis, parts = op.integer(0), known(op, 1) - [[0]]
          return "axis #{axis} is out of range" if parts.any? { |part| part.any? && !axis.between?(-part.size, part.size - 1) }

          "the shapes differ outside axis #{axis}" if differ?(parts.map { |part| Dims.with(part, axis, nil) })
        end

        def reshaped(op)
          total, wanted = Dims.product(op.dims(0)), op.list(1)
          rest = Dims.product(wanted - [-1])
          if total && rest && (wanted.include?(-1) ? rest.positive? && total % rest != 0 : total != rest)
            "#{total} elements do not fill shape #{wanted}"
          end
        end

        def order(op) = ("#{op.list(1)} is not an order for #{op.dims(0).size} axes" if op.list(1).size != op.dims(0).size)

        def assigned(op, variable)
          dims = variable&.shape&.shape
          "variable #{variable&.name} has shape #{dims}" if dims&.any? && dims.all?(1..) && !Dims.agree?(dims, op.dims(0))
        end

        # TensorStream only guesses the shape of a user's own op.
        def certain?(node)
          Traversal.postorder([node]) { |reader| Readers.sources(reader) }.keys.all? { |source| Inference.defines?(source.operation) }
        end
      end
    end
  end
end
