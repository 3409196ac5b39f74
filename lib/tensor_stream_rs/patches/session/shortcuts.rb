# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # `TensorStream.session` takes no graph.
    module SessionOpening
      def session(evaluator = nil, graph: nil, **options)
        # In TensorFlow this argument is the target, and "" means this process.
        evaluator = nil if evaluator.eql?("")
        super(evaluator, **options) do |session|
          session.graph = graph
          yield session if block_given?
        end
      end
    end

    # `Tensor#eval` ignores `session:`, and `Operation#run` takes no feeds. This method serves as both.
    module TensorEvaluation
      def eval(feed_dict: nil, session: nil, **options)
        # TensorFlow's variables take the session first, where tensors take the feeds.
        if feed_dict.is_a?(TensorStream::Session)
          session = feed_dict
          feed_dict = nil
        end
        session ||= TensorStream::Session.default_session
        unless session.respond_to?(:run)
          raise TensorStream::ValueError, "eval takes a Session as its session, not #{session.class}"
        end

        session.run(self, feed_dict:, **options)
      end
    end
  end
end
