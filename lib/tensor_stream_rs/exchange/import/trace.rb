# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # Tells an {Import} what inference cannot, by running the nodes that are built so far on one set of feeds. The
    # import then holds only for feeds that give the same answers, so each answer leaves a *guard*: a node that raises
    # for any others.
    #
    # The engine works out most shapes while it plans, so a question seldom computes anything.
    class Trace
      # Carries a run's error past the import, which would blame it on the file.
      class Failure < StandardError; end

      # A tensor with more elements is data, and not a setting such as an axis.
      MAX_SETTING_SIZE = 64
      # Before {#settle} learns all of every input: from which input on it learns what.
      EARLY_ATTEMPTS = [[1, :shape], [1, :elements], [0, :shape]].freeze

      # @return [Array<TensorStream::Tensor>]
      attr_reader :guards

      # @param feeds [Hash{String => Object}] by the inputs' names
      def initialize(feeds)
        @feeds = feeds
        @feed_dict = {}
        @guards = []
        @session = TensorStream::Session.new(:rust_evaluator)
      end

      # @param placeholders [Hash{String => TensorStream::Tensor}]
      def connect(placeholders)
        @feed_dict = @feeds.transform_keys { |name| placeholders.fetch(name) }
      end

      # @return [Value] the same value, whose rank is known
      def with_rank(value)
        guarded(value.with_checked_rank(shape_of(value).size))
      end

      # Gives the block a node's inputs with more and more known of them, until it stops raising {Undetermined}. What
      # comes after the first input is tried first: it is seldom the data, whose lengths change from run to run.
      def settle(inputs)
        earlier_guards = guards.size
        EARLY_ATTEMPTS.each do |first, fact|
          return yield with_known(fact, inputs, first)
        rescue Undetermined
          guards.pop(guards.size - earlier_guards)
        end
        yield with_known(:elements, inputs, 0)
      end

      private

      def with_known(fact, inputs, first)
        inputs.each_with_index.map do |input, position|
          next input unless position >= first && input.is_a?(Value)

          (fact == :shape) ? with_shape(input) : with_elements(input)
        end
      end

      def with_shape(value)
        value.dims&.all? ? value : guarded(value.with_checked_shape(shape_of(value)))
      end

      def with_elements(value)
        return value if value.constant
        return with_shape(value) unless setting?(value)

        elements = Value.constant(run(value.node))
        guards << TensorStream.assert_equal(with_shape(value).node, elements.node)
        elements
      end

      def setting?(value)
        return false if value.float? || value.is_a?(Onnx::Encoded)

        shape = shape_of(value)
        shape.size <= 1 && shape.sum <= MAX_SETTING_SIZE
      end

      # A later node may use the rank without the value, so the check must run in any case.
      def guarded(checked)
        guards << TensorStream._op(:shape, checked.node)
        checked
      end

      def shape_of(value) = run(value.shape.node).to_a

      def run(node)
        @session.run(node, feed_dict: @feed_dict, as: :tensor)
      rescue *Variant::RUN_ERRORS
        raise Failure
      end
    end
  end
end
