# frozen_string_literal: true

module TensorStreamRs
  # The parts of {Trainer} and {TensorBoard}.
  # @api private
  module Training
    TF = TensorStream
    private_constant :TF

    # Spaces the seeds that are derived from neighbouring ones. Resuming a checkpoint exactly depends on it.
    SEED_STRIDE = 1_000_003

    def self.refuse(problem) = raise(TensorStream::ValueError, problem)

    def self.count(value, role)
      (value.is_a?(Integer) && value.positive?) ? value : refuse("#{role} must be a positive Integer, not #{value.inspect}")
    end

    # Maps one tensor, or those of an Array or a Hash.
    def self.each_part(value, &block)
      case value
      when Hash then value.transform_values(&block)
      when Array then value.map(&block)
      else yield value
      end
    end
  end
end
