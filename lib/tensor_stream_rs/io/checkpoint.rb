# frozen_string_literal: true

module TensorStreamRs
  # The save and restore ops of both evaluators. A path that ends in .safetensors has that format, and any other
  # has TensorStream's.
  # @api private
  module Checkpoint
    class << self
      # @param names [Array<String>] the variables to save
      def save(graph, path, names)
        store, declared = Variables.of(graph), Variables.declared(graph)
        tensors = names.to_h do |name|
          [name, store.tensor(name) || raise(TensorStream::ValueError, "cannot save variable #{name}, which is not initialized")]
        end
        if safetensors?(path)
          SafetensorsFile.write(path, tensors)
        else
          YamlFile.write(path, tensors.to_h { |name, tensor| [name, tensor.cast(type_of(declared[name], tensor))] })
        end
        nil
      end

      # Variables that the file lacks keep their values. Nothing is stored until all has been read.
      # @param names [Array<String>] the variables to restore
      # @param strict [Boolean] whether to raise if the file lacks any of them
      def restore(graph, path, names, strict: false)
        store, declared = Variables.of(graph), Variables.declared(graph).slice(*names)
        types = declared.to_h { |name, variable| [name, type_of(variable, store.tensor(name))] }
        saved = read(graph, path, types, strict)
        restored = saved.to_h do |name, tensor|
          shape = store.tensor(name)&.shape || declared.fetch(name).shape&.shape
          [name, shaped(graph, tensor.cast(stored_type(graph, types.fetch(name))), shape)]
        rescue TensorStream::ValueError => error
          raise error.exception("cannot restore variable #{name} from #{path}: #{error.message}"), cause: nil
        end
        store.replace(restored)
        restored.each { |name, tensor| adopt_shape(declared.fetch(name), tensor.shape) }
        nil
      end

      # The variables that a save op reads.
      def saved_by(node)
        node.inputs.filter_map { |input| Bridge::Translation.variable_behind(input) }.map { |read| read.options[:var_name] || read.name }
      end

      def report_nothing_restored(reason, strict:)
        raise TensorStream::ValueError, "cannot restore: #{reason}" if strict

        warn "tensor_stream_rs: nothing was restored: #{reason}."
      end

      private

      def read(graph, path, types, strict)
        choose = lambda do |saved, marked|
          SavedNames.match(graph, types.keys, saved, marked:).tap { |matched| check_matches(path, types.keys, saved, matched, strict) }
        end
        Files.reading(path) { |file| safetensors?(file) ? SafetensorsFile.read(file, &choose) : YamlFile.read(file, types, &choose) }
      end

      def check_matches(path, names, saved, matched, strict)
        missing = names - matched.keys
        if matched.empty? && (names.any? || saved.any?)
          report_nothing_restored("#{path} matches no variable; it holds #{some(saved)}, and the saver has #{some(names)}", strict:)
        elsif strict && missing.any?
          raise TensorStream::ValueError, "cannot restore: #{path} has no value for #{some(missing)}"
        end
      end

      def some(names) = names.empty? ? "none" : [*names.first(10), *("#{names.size - 10} more" if names.size > 10)].join(", ")

      # Under :ruby numerics a checkpoint may give a variable another shape, which what is built afterwards must see.
      def adopt_shape(variable, held)
        return if variable.shape.shape.nil? || variable.shape.shape == held

        [variable, *variable.graph.variable_names.copies(variable.name)].each do |read|
          read.shape = TensorStream::TensorShape.new(held)
          read.rank = held.size
          Inference.declare(read.op, held)
        end
      end

      def safetensors?(path) = Files.path(path).end_with?(".safetensors")

      # TensorStream declares a variable float32 unless it is told otherwise, even one that holds strings or booleans.
      def type_of(variable, value)
        return value.dtype if value && (variable.nil? || %i[string boolean].include?(value.dtype))

        Inference::Types.canonical(variable.data_type)
      end

      def stored_type(graph, dtype) = (graph.numerics == :ruby && Inference::Types.float?(dtype)) ? :float64 : dtype

      def shaped(graph, tensor, wanted)
        given = tensor.shape
        return tensor if wanted.nil? || Inference::Dims.agree?(wanted, given)
        # Nested Arrays, and so TensorStream's files, lose the axes after an empty one.
        return tensor.reshape(wanted) if given.last == 0 && wanted.all? && wanted.first(given.size) == given
        raise TensorStream::ValueError, "its shape is #{wanted}, but the checkpoint's is #{given}" unless graph.numerics == :ruby

        Differences.warn_once(:restored_shape)
        tensor
      end
    end

    # Both ops take the path first. A restore's further inputs are the variables' names.
    saving = ->(node, path) { save(node.graph, path, saved_by(node)) }
    restoring = ->(node, values) { restore(node.graph, values.first, values.drop(1).flatten.reject(&:empty?)) }
    RubyOps.define(:save_ts, :save_v2) { |node, arguments| saving.call(node, Fetches.plain(arguments.first)) }
    RubyOps.define(:restore_ts, :restore_v2) { |node, arguments| restoring.call(node, Fetches.plain(arguments)) }
    TensorStream::Evaluator::RubyEvaluator.register_op(:save_ts) { |_context, node, values| saving.call(node, values.first) }
    TensorStream::Evaluator::RubyEvaluator.register_op(:restore_ts) { |_context, node, values| restoring.call(node, values) }
  end
end
