# frozen_string_literal: true

module TensorStreamRs
  module Training
    # One saved state of a fit. On disk it is a Saver's safetensors checkpoint, with a record in JSON in the variable `trainer/progress`.
    class Checkpoint
      RECORD = "trainer/progress"
      FORMAT = 2
      BEST = "best/"

      # Raised for a file that a later version wrote, which is not damaged and must not be passed over.
      class TooNew < FormatError; end

      attr_reader :path

      # @return [Hash{Symbol => Object}] the fields of {Progress}, and what {Checkpoints} adds
      attr_reader :record

      class << self
        # @raise [FormatError] if the file is damaged
        def read(path)
          record = JSON.parse(read_record(path), symbolize_names: true, allow_nan: true)
          kind = {1 => FirstCheckpoint, FORMAT => Checkpoint}[record[:version]] or raise TooNew, "a later version of this gem wrote #{path}"
          kind.new(path, record, TensorStreamRs.load_tensors(path))
        rescue JSON::ParserError
          raise FormatError, "#{path} is damaged: its record is not JSON"
        end

        # @param names [Hash{String => String}] the name of each weight's variable, by its path
        def write(folder, record, names:, weights:, best_weights:, optimizer_state:)
          tensors = {
            **weights.transform_keys { |path| names.fetch(path) }, **best_weights.transform_keys { |path| BEST + names.fetch(path) }, **optimizer_state,
            RECORD => Tensor.new(JSON.generate({version: FORMAT, names: names.to_a, **record}, allow_nan: true))
          }
          Training.in_new_graph do
            variables = tensors.map { |name, tensor| TF.variable(tensor, name:, dtype: tensor.dtype).tap { |variable| variable.load(tensor) } }
            TensorStream::Train::Saver.new(variables).save(Training.new_session, folder, record.fetch(:step), format: :safetensors, write_meta_graph: false)
          end
        end

        private

        # Restoring also checks the whole file against its checksum.
        def read_record(path)
          Training.in_new_graph do
            holder = TF.variable("", name: RECORD)
            session = Training.new_session
            TensorStream::Train::Saver.new([holder]).restore(session, path, strict: true)
            session.run(holder)
          end
        rescue FormatError
          raise
        rescue TensorStream::ValueError
          Training.refuse("#{File.dirname(path)} holds a checkpoint that no Trainer saved, so use another folder")
        end
      end

      def initialize(path, record, tensors)
        @path = path
        @record = record
        @tensors = tensors
      end

      def progress(_accumulate = 1) = Progress.parse(record)

      # @return [Hash{String => Tensor}] by path
      def weights(network) = names(network).transform_values { |name| @tensors.fetch(name) }

      # @return [Hash{String => Tensor}] by path; empty unless the fit had early stopping
      def best_weights(network)
        progress.best ? names(network).transform_values { |name| @tensors[BEST + name] }.compact : {}
      end

      def optimizer_state(network)
        @tensors.except(*names(network).values.flat_map { |name| [name, BEST + name] })
      end

      # What this epoch's batches had added up to, but for the rows of ranked scores that a {Journal} has.
      def totals(_tally) = record.fetch(:totals)

      # @return [Array<String>] how the run that saved it differs from one with this description
      def differences(_network, description, _data)
        found = record.fetch(:descriptions).map { |pairs| Run.differences(pairs.to_h, description) }
        found.any?(&:empty?) ? [] : found.first
      end

      private

      def names(_network) = record.fetch(:names).to_h
    end
  end
end
