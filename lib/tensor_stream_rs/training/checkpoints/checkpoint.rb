# frozen_string_literal: true

module TensorStreamRs
  module Training
    # One saved state of a fit. On disk it is a Saver's safetensors checkpoint, with a record in JSON in the variable
    # `trainer/progress`.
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
          kind = {1 => FirstCheckpoint, FORMAT => Checkpoint}[record[:version]]
          raise TooNew, "a later version of this gem wrote #{path}" unless kind

          kind.new(path, record, TensorStreamRs.load_tensors(path))
        rescue JSON::ParserError
          raise FormatError, "#{path} is damaged: its record is not JSON"
        end

        # @param names [Hash{String => String}] the name of each weight's variable, by its path
        def write(folder, record, names:, weights:, best_weights:, optimizer_state:)
          json = JSON.generate({version: FORMAT, names: names.to_a, **record}, allow_nan: true)
          tensors = {
            **weights.transform_keys { |weight_path| names.fetch(weight_path) },
            **best_weights.transform_keys { |weight_path| BEST + names.fetch(weight_path) },
            **optimizer_state,
            RECORD => Tensor.new(json)
          }
          save(tensors, folder, record.fetch(:step))
        end

        private

        # A Saver saves only variables, so each tensor is put in one.
        def save(tensors, folder, step)
          Training.in_new_graph do
            variables = tensors.map do |name, tensor|
              variable = TF.variable(tensor, name:, dtype: tensor.dtype)
              variable.load(tensor)
              variable
            end
            saver = TensorStream::Train::Saver.new(variables)
            saver.save(Training.new_session, folder, step, format: :safetensors, write_meta_graph: false)
          end
        end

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

      # Here and below, the parameters that go unused are for {FirstCheckpoint}, whose files record less.
      def progress(_accumulate = 1) = Progress.parse(record)

      # @return [Hash{String => Tensor}] by path
      def weights(network) = names(network).transform_values { |name| @tensors.fetch(name) }

      # @return [Hash{String => Tensor}] by path; empty unless the fit had early stopping or validation
      def best_weights(network)
        return {} unless progress.best

        names(network).transform_values { |name| @tensors[BEST + name] }.compact
      end

      # Every tensor that is not a weight, the record's included.
      def optimizer_state(network)
        weight_names = names(network).values.flat_map { |name| [name, BEST + name] }
        @tensors.except(*weight_names)
      end

      # This epoch's running sums. The rows of ranked scores are in the {Journal} instead.
      def totals(_tally) = record.fetch(:totals)

      # @return [Array<String>] how the run that saved it differs from one with this description
      def differences(_network, description, _data)
        # The run as it began, and as its block had changed it. Either may be resumed.
        saved_descriptions = record.fetch(:descriptions).map(&:to_h)
        found = saved_descriptions.map { |saved| Run.differences(saved, description) }
        found.any?(&:empty?) ? [] : found.first
      end

      private

      # The name of each weight's tensor in the file, by its path.
      def names(_network) = record.fetch(:names).to_h
    end
  end
end
