# frozen_string_literal: true

module TensorStreamRs
  module Training
    # Writes a net as an ONNX model whose inputs take every length that the net does.
    #
    # A net that builds for an unknown length may still fail on another, or compute something else. So a length is
    # left open (symbolic) only if, at some other length, the open graph gives what `predict` would.
    class Export
      # An axis of a row of one input.
      Axis = Struct.new(:input, :index)

      def initialize(network, signature)
        @network = network
        @signature = signature
        @columns = signature.inputs.map(&:column)
        @shapes = signature.inputs.map(&:shape)
      end

      def write(path, metadata)
        @network.program(:predict, @signature.example) # Draws any weights that have no value yet.
        trace = build(open_shapes(open_axes))
        inputs = named("input", trace.side(:x))
        outputs = named("output", trace.outputs)
        TensorStreamRs.export_onnx(path, inputs:, outputs:, metadata:)
      end

      private

      def named(name, value)
        case value
        when Array then value.each_with_index.to_h { |part, index| ["#{name}_#{index}", part] }
        when Hash then value.transform_keys(&:to_s)
        else {name => value}
        end
      end

      # The axes that may have any length. Those of one length may have to change together, as those of token ids
      # and their mask do, so they are tried together first, and then one by one.
      def open_axes
        open = []
        all_axes.group_by { |axis| [axis.index, length(axis)] }.each_value do |group|
          if free?(group, open)
            open.concat(group)
          elsif group.size > 1
            group.each { |axis| open << axis if free?([axis], open) }
          end
        end
        open
      end

      def all_axes
        @shapes.each_with_index.flat_map do |shape, input|
          shape.each_index.map { |index| Axis.new(input, index) }
        end
      end

      def length(axis) = @shapes.fetch(axis.input).fetch(axis.index)

      def resized(axes, length)
        @shapes.each_with_index.map do |shape, input|
          shape.each_with_index.map { |own, index| axes.include?(Axis.new(input, index)) ? length : own }
        end
      end

      def open_shapes(axes) = resized(axes, nil)

      # Whether these axes can be left open, as well as those that already are.
      def free?(axes, open)
        general = attempt { build(open_shapes(open + axes)) }
        return false unless general && agrees?(general, @shapes)

        own = length(axes.fetch(0))
        other_lengths = [own + 1, own - 1, own * 2, own / 2].uniq.select(&:positive?) - [own]
        other_lengths.any? { |other| agrees?(general, resized(axes, other)) }
      end

      # Whether the open trace gives what a trace for exactly these shapes does, for one made-up row.
      def agrees?(general, shapes)
        table = @signature.example(shapes)
        got = attempt { run(general, table) }
        return false unless got

        wanted = attempt { run(exact_trace(shapes), table) }
        return false unless wanted

        got.each_with_index.all? do |output, index|
          is_one_row = [nil, 1].include?(output.shape.first)
          is_one_row && same?(output, wanted.fetch(index))
        end
      end

      # Made-up inputs may give NaN, which then shows nothing either way.
      def same?(ours, theirs)
        ours.allclose?(theirs, rtol: 1e-3, atol: 1e-4) || (ours.shape == theirs.shape && Training.nan?(theirs))
      end

      def exact_trace(shapes)
        return build(shapes) unless shapes == @shapes

        @own_trace ||= build(shapes)
      end

      def build(shapes)
        Training.in_new_graph { Trace.new(@network.net, @columns, shapes, training: false) }
      end

      def run(trace, table)
        session = Training.new_session
        session.reseed(0)
        session.run(Training.parts_of(trace.outputs), feed_dict: trace.feeds(table), as: :tensor)
      end

      # The user's code may fail in any way on a length that it does not expect.
      def attempt
        yield
      rescue
        nil
      end
    end
  end
end
