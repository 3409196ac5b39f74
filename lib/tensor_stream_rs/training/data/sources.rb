# frozen_string_literal: true

module TensorStreamRs
  module Training
    # Makes {Rows} or a {Stream} of the arguments of `fit`, `evaluate` and `predict`.
    class Sources
      TRAINING_BATCH = 32
      SCORING_BATCH = 256

      def initialize(intake, schema, team)
        @intake = intake
        @schema = schema
        @team = team
      end

      def training(x, y, sample_weights, batch_size:, shuffle:, endless:)
        if y.nil?
          learn = ->(table) { @schema.learn(table, complete: false) }
          return labelled_stream(x, sample_weights, batch_size, endless:, &learn)
        end

        table = @intake.table(x, y, sample_weights)
        @schema.learn(table, complete: true)
        Rows.new(@schema.conform(table), @team, batch_size: batch_size || TRAINING_BATCH, shuffle:)
      end

      # @return [Array] what is left to train on, and the data to validate on
      def with_validation(data, given, batch_size)
        return [data, given && validation(given, batch_size)] unless given.is_a?(Numeric)

        share = Float(given) #: Float
        Training.refuse("validation: must be a share between 0 and 1, not #{given}") unless share > 0 && share < 1
        Training.refuse("validation: #{given} needs x and y whole, not in batches") unless data.is_a?(Rows)

        data.split(share)
      end

      def scoring(x, y, sample_weights, batch_size:)
        return labelled_stream(x, sample_weights, batch_size) if y.nil?

        table = @schema.conform(@intake.table(x, y, sample_weights))
        Rows.new(table, @team, batch_size: batch_size || SCORING_BATCH)
      end

      # Predicting is local to a rank.
      # @param lengths [Boolean] as for {Intake#table}
      def unlabelled(x, batch_size:, lengths: false)
        unless Stream.source?(x)
          return Rows.new(inputs(x, lengths:), Team::SOLO, batch_size: batch_size || SCORING_BATCH)
        end

        check_unbatched(batch_size)
        Stream.new(x, Team::SOLO) { |batch| inputs(batch, lengths:) }
      end

      def inputs(x, lengths: false) = @schema.conform(@intake.table(x, lengths:))

      private

      def validation(given, batch_size)
        return scoring(given, nil, nil, batch_size: nil) unless given.is_a?(Array)

        Training.refuse("it must be [x, y] or [x, y, sample_weights]") unless labelled?(given)
        x, y, sample_weights = given
        scoring(x, y, sample_weights, batch_size: batch_size || TRAINING_BATCH)
      rescue TensorStream::ValueError => error
        looks_batched = given.is_a?(Array) && given.all? { |item| labelled?(item) }
        hint = "; for an Array of batches, give its each" if looks_batched
        raise error.exception("validation: #{error.message}#{hint}"), cause: nil
      end

      def labelled_stream(x, sample_weights, batch_size, endless: false, &learn)
        unless x.is_a?(Array) || Stream.source?(x)
          Training.refuse("y is missing; without it, x must be an Enumerable of [x, y] batches")
        end
        Training.refuse("batches carry their own weights, as [x, y, sample_weights]") if sample_weights
        check_unbatched(batch_size)

        Stream.new(x, @team, endless:) do |batch|
          table = labelled_table(batch)
          learn&.call(table)
          @schema.conform(table)
        end
      end

      def labelled_table(batch)
        Training.refuse("y is missing, so each item of x must be a batch, [x, y]") unless labelled?(batch)

        x, y, sample_weights = batch
        @intake.table(x, y, sample_weights)
      end

      # Whether it is `[x, y]` or `[x, y, sample_weights]`, and not a row of two or three numbers.
      def labelled?(batch)
        return false unless batch.is_a?(Array) && batch.size.between?(2, 3)

        batch.none?(Numeric) && !batch[1].nil?
      end

      def check_unbatched(batch_size)
        Training.refuse("batch_size cannot change batches that are already made") if batch_size
      end
    end
  end
end
