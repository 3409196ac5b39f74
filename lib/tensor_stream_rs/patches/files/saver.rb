# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # `Saver` points the meta file at a checkpoint before that exists, overwrites files in place, raises on a tensor as
    # the step, and writes the default graph instead of its own. It returns quietly when it restores nothing, and lacks
    # the safetensors format and `max_to_keep:`. The files themselves are handled in io/checkpoint.
    module Saver
      attr_reader :variable_names

      # @return [Array<String>] the data files that it has saved and kept, oldest first
      attr_reader :last_checkpoints

      # @param max_to_keep [Integer, nil] how many of its own checkpoints it keeps; nil and 0 keep all
      def initialize(var_list = nil, max_to_keep: nil)
        unless (max_to_keep in nil | Integer) && max_to_keep.to_i >= 0
          raise TensorStream::ValueError, "Saver: max_to_keep must be a count, not #{max_to_keep.inspect}"
        end

        graph = var_list.nil? ? TensorStream.get_default_graph : Saver.graph_of(var_list)
        graph.as_default { super(var_list) }

        variables = var_list || graph.get_collection(TensorStream::GraphKeys::GLOBAL_VARIABLES)
        @variable_names = variables.filter_map { |variable| Checkpoint.variable_name(variable) }
        @max_to_keep = max_to_keep&.nonzero?
        @last_checkpoints = []
        @graph_file = Checkpoint::GraphFile.new(@save_op.graph)
      end

      # The one graph that has all of `var_list`.
      def self.graph_of(var_list)
        unless var_list.is_a?(Array) && var_list.all? { |item| variable?(item) }
          raise TensorStream::ValueError,
            "Saver: var_list must be an Array of variables, not #{var_list.inspect[0, 80]}"
        end

        graphs = var_list.map(&:graph).uniq
        raise TensorStream::ValueError, "Saver: var_list has variables of several graphs" if graphs.size > 1

        graphs.first || TensorStream.get_default_graph
      end

      def self.variable?(item) = item.is_a?(TensorStream::Tensor) && Checkpoint.variable_name(item)
      private_class_method :variable?

      # Takes over checkpoints that an earlier process saved, so that `max_to_keep` applies to them too.
      # @param checkpoint_paths [Array<String>] data files, oldest first
      def recover_last_checkpoints(checkpoint_paths)
        paths = checkpoint_paths.map { |path| File.expand_path(Files.path(path)) }
        @last_checkpoints = paths.select { |path| File.file?(path) }
      end

      # @param format [Symbol] `:yaml`, which TensorStream alone can read, or the much quicker `:safetensors`
      # @return [String] `outputdir`
      def save(session, outputdir, format: :yaml, global_step: nil, write_meta_graph: true)
        known_format = Checkpoint::Folder::ENDINGS.keys.find { |known| known.name == format.to_s }
        unless known_format
          raise TensorStream::ValueError, "format must be :yaml or :safetensors, not #{format.inspect}"
        end

        step = eval_global_step(session, global_step)
        graph_file = @graph_file if write_meta_graph
        data_file = Checkpoint::Folder.new(outputdir).commit(step, known_format, graph_file) do |path|
          session.run(@save_op, feed_dict: {@filename => path})
        end
        keep_newest(data_file)
        outputdir
      end

      # A restore that raises changes nothing.
      # @param modelpath [String] a folder, for its latest save, or the file of one step
      # @param step [Integer, nil] the step to restore from the folder
      # @param strict [Boolean] false asks for a partial restore: variables that the checkpoint lacks are left alone
      # @raise [TensorStream::ValueError] if there is no checkpoint, or it does not suit the variables
      def restore(session, modelpath, step: nil, strict: true)
        unless step in Integer | nil
          raise TensorStream::ValueError, "step must be an Integer, not #{step.inspect[0, 80]}"
        end

        data_file = Checkpoint::Folder.locate!(modelpath, step)
        Checkpoint.restore(@restore_op.graph, data_file, @variable_names, strict:)
      end

      private

      # Records a new checkpoint, and deletes the oldest beyond `max_to_keep`.
      def keep_newest(data_file)
        newest = File.expand_path(data_file)
        @last_checkpoints = @last_checkpoints - [newest] + [newest]
        kept = @last_checkpoints.last(@max_to_keep || @last_checkpoints.size)
        (@last_checkpoints - kept).each { |path| Checkpoint::Folder.discard(path) }
        @last_checkpoints = kept
      end

      # @param global_step [Numeric, TensorStream::Tensor, String, Symbol, nil] a number, a tensor or its name
      def eval_global_step(session, global_step)
        step = (global_step in String | Symbol) ? step_named(global_step.to_s) : global_step
        step = session.run(step) if step.is_a?(TensorStream::Tensor)
        return if step.nil?
        return step.truncate if step.is_a?(Numeric) && step.real? && step.finite?

        raise TensorStream::ValueError, "global_step must be one number, not #{step.inspect[0, 80]}"
      end

      def step_named(name)
        graph = @save_op.graph
        variables = Variables.declared(graph)
        step = variables[name] || graph.get_node(name)
        # 0.1.0 left the outer scopes out of a variable's name.
        step ||= variables.values.find { |variable| graph.variable_names.former(variable.name) == name }
        step || graph.get_tensor_by_name(name)
      end
    end

    # TensorStream lacks `train.latest_checkpoint`.
    module LatestCheckpoint
      # TensorFlow's programs save to a prefix inside the folder, which here is a folder of its own.
      # @return [String, nil] the data file that was saved last, in this folder or one directly inside it
      def latest_checkpoint(checkpoint_dir)
        folder = Files.path(checkpoint_dir)
        names = Dir.glob(["model.meta", "*/model.meta"], base: folder)
        meta_files = names.map { |name| File.join(folder, name) }
        newest = meta_files.max_by { |path| File.mtime(path) }
        Checkpoint::Folder.locate(newest, nil) if newest
      end
    end
  end
end
