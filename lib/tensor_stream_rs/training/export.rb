# frozen_string_literal: true

module TensorStreamRs
  module Training
    # Writes a net as an ONNX model whose inputs take every length that the net does.
    #
    # A net that builds for an unknown length may still fail on another, or compute something else. So a length is left
    # open only if, at some other length, the open graph gives what `predict` would.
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
        @network.program(:predict, @signature.example)
        trace = build(open_shapes(open_axes))
        TensorStreamRs.export_onnx(path, inputs: named("input", trace.side(:x)), outputs: named("output", trace.outputs), metadata:)
      end

      private

      def named(name, value)
        return value.each_with_index.to_h { |part, index| ["#{name}_#{index}", part] } if value.is_a?(Array)

        value.is_a?(Hash) ? value.transform_keys(&:to_s) : {name => value}
      end

      # Axes of one length may have to change together, as those of token ids and their mask do.
      def open_axes
        axes = @shapes.each_with_index.flat_map { |shape, input| shape.each_index.map { |index| Axis.new(input, index) } }
        axes.group_by { |axis| [axis.index, length(axis)] }.values.reduce([]) do |open, group|
          next open + group if free?(group, open)
          next open if group.one?

          group.reduce(open) { |found, axis| free?([axis], found) ? [*found, axis] : found }
        end
      end

      def length(axis) = @shapes.fetch(axis.input).fetch(axis.index)

      def resized(axes, length)
        @shapes.each_with_index.map do |shape, input|
          shape.each_with_index.map { |own, index| axes.include?(Axis.new(input, index)) ? length : own }
        end
      end

      def open_shapes(axes) = resized(axes, nil)

      def free?(axes, open)
        general = attempt { build(open_shapes(open + axes)) } or return false
        own = length(axes.fetch(0))
        others = [own + 1, own - 1, own * 2, own / 2].uniq.select(&:positive?) - [own]
        agrees?(general, @shapes) && others.any? { |other| agrees?(general, resized(axes, other)) }
      end

      def agrees?(general, shapes)
        table = @signature.example(shapes)
        got = attempt { run(general, table) } or return false
        wanted = attempt { run(exact_trace(shapes), table) } or return false
        got.each_with_index.all? { |ours, index| [nil, 1].include?(ours.shape.first) && same?(ours, wanted.fetch(index)) }
      end

      # Made-up inputs may give NaN, which then shows nothing either way.
      def same?(ours, theirs)
        ours.allclose?(theirs, rtol: 1e-3, atol: 1e-4) || (ours.shape == theirs.shape && Training.nan?(theirs))
      end

      def exact_trace(shapes) = (shapes == @shapes) ? @own_trace ||= build(shapes) : build(shapes)

      def build(shapes) = Training.in_new_graph { Trace.new(@network.net, @columns, shapes, training: false) }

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
