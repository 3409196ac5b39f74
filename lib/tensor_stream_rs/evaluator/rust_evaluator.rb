# frozen_string_literal: true

# The glue between TensorStream and the Rust engine. Start here, and follow one call of `session.run(y, feed_dict:)`:
#
# 1. This file registers the evaluator, which tells TensorStream what ops the engine has.
# 2. `Session#run` (patches/session/running.rb) flattens its fetches with fetches.rb, and hands them to a runner.
# 3. native_runner.rb makes the run's one native call.
# 4. The engine knows nodes by number. It asks run_callbacks.rb for the number of any tensor that is new to it.
# 5. bridge.rb then sends that node and everything upstream. bridge/translation.rb puts each into the engine's form,
#    and placement.rb says whether Rust or Ruby runs it.
# 6. The engine compiles a plan, caches it and executes it. It calls run_callbacks.rb again only for an op that is
#    written in Ruby, a breakpoint, timings or an exception.
#
# Later runs of the same fetches skip steps 4 and 5.
module TensorStream
  module Evaluator
    # The evaluator named "rust". A session that lists it plans all of its fetches together, and runs them in one
    # native call.
    class RustEvaluator < BaseEvaluator
      # TensorStream's table of an evaluator's ops. Only its keys are used, as the ops themselves are in Rust.
      @ops = TensorStreamRs::Native.op_names.sort.to_h { |name| [name.to_sym, {options: {}, block: nil}] }.freeze

      # @return [Object] the store of variables, which it shares with the Ruby evaluator
      def self.get_storage_manager = RubyEvaluator.get_storage_manager

      # Ops that are written in Ruby belong to the Ruby evaluator, and run between the native ones.
      # @raise [TensorStream::NotImplementedError] always
      def self.register_op(*_arguments)
        raise TensorStream::NotImplementedError,
          "register an op that is written in Ruby on RubyEvaluator: the default session runs it there"
      end

      # TensorStream's protocol for one fetch. Sessions do not use it; it is for code that drives an evaluator by hand.
      # @return [TensorStream::Buffer]
      def run_with_buffer(tensor, context, _execution_context)
        value = @session.run(tensor, feed_dict: context.dig(:_options, :feed_dict))
        TensorStream::Buffer.new(data_type: tensor.data_type, buffer: value)
      end
    end

    # Priority 1 puts it ahead of the Ruby evaluator, so it is the default.
    register_evaluator(RustEvaluator, "rust", 1)
  end
end
