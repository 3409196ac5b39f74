# frozen_string_literal: true

require "tensor_stream_rs"

module Bench
  Error = Class.new(StandardError)
  Tensor = TensorStreamRs::Tensor

  # A named thing to measure, at some sizes. Subclasses declare theirs with {Row.row}.
  class Row
    Definition = Struct.new(:name, :title, :sizes, :options, :row_class, :file) do
      def instantiate(changed_sizes = {}) = row_class.new(self, sizes.merge(changed_sizes))
    end

    DEFINITIONS = {}

    # @param sizes [Hash] the defaults of what may be changed on the command line
    def self.row(name, title, sizes: {}, **options)
      DEFINITIONS[name] = Definition.new(name, title, sizes, options, self, caller_locations(1, 1).first.absolute_path)
    end

    attr_reader :definition, :sizes

    def initialize(definition, sizes)
      @definition = definition
      @sizes = sizes
      @random = Random.new(1)
    end

    def name = definition.name

    def options = definition.options

    def dtype = options.fetch(:dtype, :float32)

    def default_sizes? = sizes == definition.sizes

    def title
      changes = (sizes.to_a - definition.sizes.to_a).map { |pair| pair.join("=") }
      changes.empty? ? definition.title : "#{definition.title} (#{changes.join(", ")})"
    end

    private

    def ts = TensorStream

    def scaled(size) = [(size * sizes.fetch(:scale)).round, 1].max

    def uniform(shape, limit = 1.0) = Tensor.new(shape:, dtype:) { @random.rand(-limit..limit) }

    def indices(shape, count) = Tensor.new(shape:, dtype: :int32) { @random.rand(count) }

    def one_hot(rows, classes)
      labels = Array.new(rows) { @random.rand(classes) }
      Tensor.new(shape: [rows, classes], dtype:) { |place| (labels[place / classes] == place % classes) ? 1.0 : 0.0 }
    end

    def placeholder_for(tensor) = ts.placeholder(tensor.dtype, shape: tensor.shape)
  end
end
