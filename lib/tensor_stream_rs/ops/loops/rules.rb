# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # The shape and gradient rules of the two ops that loops are made of.
    module Loops
      Inference.define :loop_variable, type: ->(op) { op.options[:data_type] }, varying: true do |op|
        op.declared_shape
      end
      Gradients.non_differentiable :loop_variable

      # `op.output` is the position of the output that is asked about.
      output_type = lambda do |op|
        next unless op.output

        # Only a backward loop's last output has no source. It tells whether that loop ran.
        Sections.new(op.node).source(op.output)&.data_type || :boolean
      end

      Inference.define :while_loop, outputs: true, type: output_type do |op|
        sections = Sections.new(op.node)
        iteration_dims = op.dims_of(sections.source(op.output))
        next unless iteration_dims

        if op.output < sections.initial.size
          # A loop variable keeps its start value if there is no iteration.
          Dims.common([op.dims(op.output), iteration_dims])
        else
          row_count = op.dims_of(sections.sequences.first)&.first if sections.exhaustive?
          [row_count, *iteration_dims]
        end
      end

      Gradients::Edges.define(:while_loop) { |node| Dependencies.new(Sections.new(node)).edges }

      Gradients.define :while_loop do |node, grads, needed|
        # Only a backward loop, which is itself a gradient, has a forward one.
        forward = Sections.new(node).forward
        if forward
          raise TensorStream::NotImplementedError, "there is no second derivative through the loop #{forward.name}; " \
            "unroll it"
        end

        Backward.new(self, node, grads, needed).gradients
      end
    end
  end
end
