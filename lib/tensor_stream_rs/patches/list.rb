# frozen_string_literal: true

module TensorStreamRs
  # Every change that this gem makes to TensorStream's classes.
  module Patches
    # Checkpoints and graph files.
    TensorStream::Train::Saver.prepend(Saver)
    TensorStream::Trainer.extend(LatestCheckpoint)
    TensorStream::YamlLoader.prepend(YamlReading)
    TensorStream::Operation.prepend(YamlWriting)
    TensorStream::Freezer.prepend(Freezer)
    TensorStream::Pbtext.prepend(PbtxtWriting)
    TensorStream::GraphBuilder.prepend(PbtxtImport)
    TensorStream::Protobuf.prepend(PbtxtEval)
    TensorStream::Packer.singleton_class.prepend(Packer)
    TensorStream::Evaluator::RubyEvaluator.register_op(:save_ts) { |_, node, (path)| Checkpoint.run_save(node, path) }
    TensorStream::Evaluator::RubyEvaluator.register_op(:restore_ts) { |_, node, values| Checkpoint.run_restore(node, values) }
  end
end
