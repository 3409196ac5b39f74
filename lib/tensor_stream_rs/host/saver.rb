# frozen_string_literal: true

require_relative "../checkpoint"
require_relative "../checkpoint/folder"
require_relative "../checkpoint/lean_graph"

module TensorStreamRs
  module Host
    # `Saver` points the meta file at a checkpoint before that exists, overwrites files in place, raises on a tensor
    # as the step, and writes the default graph instead of its own. It also gains the quick format.
    module Saver
      # @param format [Symbol] `:yaml`, which TensorStream alone can read, or the much quicker `:safetensors`
      # @return [String] `outputdir`
      def save(session, outputdir, format: :yaml, global_step: nil, write_meta_graph: true,
        latest_filename: nil, meta_graph_suffix: "meta", write_state: true, strip_default_attrs: false)
        chosen = Checkpoint::Folder::ENDINGS.keys.find { |known| known.name == format.to_s }
        raise TensorStream::ValueError, "format must be :yaml or :safetensors, not #{format.inspect}" unless chosen

        step = eval_global_step(session, global_step)
        graph = graph_text(chosen) if write_meta_graph
        Checkpoint::Folder.new(outputdir).commit(step, chosen, graph) { |path| session.run(@save_op, feed_dict: {@filename => path}) }
        outputdir
      end

      # Does nothing if the folder has no checkpoint, because programs restore on their first start too.
      def restore(session, modelpath)
        path = Checkpoint::Folder.new(modelpath).current
        session.run(@restore_op, feed_dict: {@filename => path}) if path
        nil
      end

      private

      def graph_text(format)
        (format == :yaml) ? TensorStream::Yaml.new.get_string(@save_op.graph) : Checkpoint::LeanGraph.to_yaml(@save_op.graph)
      end

      def eval_global_step(session, global_step)
        step = (global_step in String | Symbol) ? step_named(global_step.to_s) : global_step
        step = session.run(step) if step.is_a?(TensorStream::Tensor)
        return if step.nil?
        return step.truncate if step.is_a?(Numeric) && step.real? && step.finite?

        raise TensorStream::ValueError, "global_step must be one number, not #{step.inspect[0, 80]}"
      end

      def step_named(name)
        graph = @save_op.graph
        Variables.declared(graph)[name] || graph.get_tensor_by_name(name)
      end

      TensorStream::Train::Saver.prepend(self)
    end
  end
end
