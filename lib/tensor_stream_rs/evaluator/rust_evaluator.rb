# frozen_string_literal: true

# The glue between TensorStream and the engine. In the order of a run:
#
# 1. This file registers the evaluator, and so the ops that the engine has.
# 2. `Session#run` (patches/session/running.rb) flattens its fetches with fetches.rb, and hands them to a runner.
# 3. native_runner.rb makes the one native call of the run.
# 4. bridge.rb sends the engine each node that it has not seen. bridge/translation.rb puts the node into the engine's
#    form, and placement.rb says whether Rust or Ruby runs it.
# 5. run_callbacks.rb answers the engine when it needs Ruby: for a node, an op written in Ruby, or an exception.
module TensorStream
  module Evaluator
    # The evaluator named "rust". A session that lists it plans all of its fetches together, and runs them in one
    # native call.
    class RustEvaluator < BaseEvaluator
      @ops = TensorStreamRs::Native.op_names.sort.to_h { |name| [name.to_sym, {options: {}, block: nil}] }.freeze

      # @return [Object] the store of variables, which it shares with the Ruby evaluator
      def self.get_storage_manager = RubyEvaluator.get_storage_manager

      # Ops that are written in Ruby belong to the Ruby evaluator, and run between the native ones.
      # @raise [TensorStream::NotImplementedError] always
      def self.register_op(*_arguments)
        raise TensorStream::NotImplementedError,
          "register an op that is written in Ruby on RubyEvaluator: the default session runs it there"
      end

      # TensorStream's protocol for one fetch, for code that drives an evaluator by hand.
      # @return [TensorStream::Buffer]
      def run_with_buffer(tensor, context, _execution_context)
        value = @session.run(tensor, feed_dict: context.dig(:_options, :feed_dict))
        TensorStream::Buffer.new(data_type: tensor.data_type, buffer: value)
      end
    end

    register_evaluator(RustEvaluator, "rust", 1)
  end
end
